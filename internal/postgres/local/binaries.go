package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const oldestMajor = 14

// machine says where PostgreSQL's programs are looked for.
type machine struct {
	installed []string // folders that may hold them
	cache     string   // the folder for downloads
	// provider stands in for the download in tests, which cannot match the checksums that it has pinned.
	provider embedded.BinaryProvider
}

func thisMachine() machine {
	m := machine{installed: filepath.SplitList(os.Getenv("PATH"))}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin", // Debian
		"/usr/pgsql-*/bin",          // Red Hat
		"/usr/libexec/postgresql*",  // Alpine
		"/usr/local/pgsql/bin",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
	} {
		dirs, _ := filepath.Glob(pattern) // the patterns are well-formed
		slices.Reverse(dirs)              // newest first
		m.installed = append(m.installed, dirs...)
	}
	// Root's own cache is closed to the account that runs the programs.
	cache, err := os.UserCacheDir()
	if err != nil || os.Geteuid() == 0 {
		cache = "/var/cache"
		if runtime.GOOS == "darwin" {
			cache = "/Library/Caches"
		}
	}
	m.cache = filepath.Join(cache, "busbar")
	return m
}

// binaries returns a folder with initdb and postgres of the given major
// version, or of any supported one if major is empty.
func (m machine) binaries(ctx context.Context, as account, major string, opts Options) (string, error) {
	cached := func(major string) string { return filepath.Join(m.cache, "postgresql-"+major, "bin") }
	dirs := slices.Clone(m.installed)
	for _, major := range slices.Backward(slices.Sorted(maps.Keys(releases))) {
		dirs = append(dirs, cached(major))
	}
	for _, dir := range dirs {
		if check(ctx, as, dir, major) == nil {
			return dir, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	wanted := cmp.Or(major, downloadedMajor)
	bin := cached(wanted)
	err := m.download(ctx, wanted, filepath.Dir(bin), opts)
	if err == nil {
		err = check(ctx, as, bin, major)
	}
	if err == nil {
		return bin, nil
	}
	need := fmt.Sprintf("PostgreSQL %d or later is not installed", oldestMajor)
	if major != "" {
		need = fmt.Sprintf("its cluster needs PostgreSQL %s, which is not installed", major)
	}
	return "", fmt.Errorf("%s, and no download could be used (%w). Set DATABASE_URL, or install it:\n\n\t%s", need, err, installCommand(major))
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// check says why the account cannot use the programs in dir, if it cannot.
func check(ctx context.Context, as account, dir, major string) error {
	if !filepath.IsAbs(dir) {
		return errors.New("a relative folder on PATH is not trusted")
	}
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return err
	}
	program := filepath.Join(dir, "postgres")
	out, err := as.command(ctx, program, "--version").CombinedOutput()
	match := versionPattern.FindSubmatch(out)
	if err != nil || match == nil {
		return errors.Join(fmt.Errorf("%s does not run: %s", program, out), err)
	}
	found := string(match[1])
	if number, _ := strconv.Atoi(found); number < oldestMajor || found != cmp.Or(major, found) {
		return fmt.Errorf("%s is version %s", program, found)
	}
	return nil
}

// installCommand returns the command that installs PostgreSQL here, in the given major version if any.
func installCommand(major string) string {
	has := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	switch {
	case runtime.GOOS == "darwin":
		return "brew install postgresql@" + cmp.Or(major, downloadedMajor)
	case has("dnf"):
		return "sudo dnf install postgresql" + major + "-server"
	case has("zypper"):
		return "sudo zypper install postgresql" + major + "-server"
	case has("apk"):
		return "sudo apk add postgresql" + major
	case has("pacman"):
		return "sudo pacman -S postgresql"
	case major != "":
		return "sudo apt-get install postgresql-" + major
	}
	return "sudo apt-get install postgresql"
}
