package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	// downloadedMajor is the version that a new cluster gets when none is installed.
	downloadedMajor = "17"
	// publicMode lets the account that runs PostgreSQL use what root downloaded.
	publicMode fs.FileMode = 0o755
)

var releases = map[string]embedded.PostgresVersion{
	"15": embedded.V15, "16": embedded.V16, "17": embedded.V17, "18": embedded.V18,
}

// download unpacks a PostgreSQL release as the folder target, whole or not at all.
func (m machine) download(ctx context.Context, major, target string, opts Options) error {
	release, known := releases[major]
	switch {
	case opts.Mirror == NoMirror:
		return errors.New("downloads are turned off")
	case !known:
		return fmt.Errorf("there is none for version %s", major)
	}
	cache := filepath.Dir(target)
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	turn, err := waitForLock(ctx, target+".lock", exclusive)
	if err != nil {
		return err
	}
	defer turn.release()
	if _, err := os.Stat(target); err == nil {
		return nil // another process got it meanwhile
	}
	work, err := os.MkdirTemp(cache, "download-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	opts.Log.InfoContext(ctx, "downloading PostgreSQL", "version", release, "into", target)
	// The library's own client would give up on a slow line.
	provider := cmp.Or[embedded.BinaryProvider](m.provider, embedded.DownloadProvider{CacheDir: work, BaseURL: opts.Mirror, Client: http.DefaultClient})
	fetched, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: release, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return err
	}
	if err := errors.Join(fetched.Release(), publish(fetched.Dir), os.Chmod(cache, publicMode)); err != nil { //nolint:gosec // programs, not secrets
		return err
	}
	return os.Rename(fetched.Dir, target)
}

// publish lets every account read and run what is in dir, whatever the umask.
func publish(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		return root.Chmod(name, publicMode)
	})
}
