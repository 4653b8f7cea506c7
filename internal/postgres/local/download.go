package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	embedded "github.com/fergusstrange/embedded-postgres"
)

const (
	// downloadedMajor is the version that a new cluster gets when none is installed.
	downloadedMajor = "17"
	unpackedName    = "unpacked"
	// publicMode lets the account that runs PostgreSQL use what root downloaded.
	publicMode fs.FileMode = 0o755
)

var releases = map[string]embedded.PostgresVersion{
	"14": embedded.V14, "15": embedded.V15, "16": embedded.V16, "17": embedded.V17, "18": embedded.V18,
}

// download unpacks a PostgreSQL release as the folder target, whole or not at all.
func download(ctx context.Context, major, target string, opts Options) error {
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
	fetched := make(chan error, 1)
	go func() { fetched <- fetch(release, opts.Mirror, work) }() // the library takes no context
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-fetched:
		if err != nil {
			return err
		}
	}
	unpacked := filepath.Join(work, unpackedName)
	if err := errors.Join(publish(unpacked), os.Chmod(cache, publicMode)); err != nil {
		return err
	}
	return os.Rename(unpacked, target)
}

// fetch leaves the release in the folder unpackedName of work.
//
// The library only fetches as the first step of starting a server of its own,
// on TCP and never as root. Its next step is to clear the data path, and
// os.RemoveAll refuses a path that ends in a dot, so it gets no further.
func fetch(release embedded.PostgresVersion, mirror, work string) error {
	config := embedded.DefaultConfig().Version(release).Port(0).Logger(io.Discard).
		CachePath(work).RuntimePath(filepath.Join(work, unpackedName)).DataPath(work + "/.")
	if mirror != "" {
		config = config.BinaryRepositoryURL(strings.TrimRight(mirror, "/"))
	}
	err := embedded.NewDatabase(config).Start()
	if err != nil && strings.HasPrefix(err.Error(), "unable to clean up data directory") {
		return nil
	}
	return err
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
