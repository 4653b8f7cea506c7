package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/backup"
	"github.com/busbar-energy/busbar/internal/secret"
	"github.com/busbar-energy/busbar/migrations"
)

const lostWithoutKey = "Without that key, the connections' credentials and the customers' tokens are lost: " +
	"credentials have to be entered again, and customers asked again."

// keyedCommand is the base of the commands that need the encryption key.
type keyedCommand struct {
	storeCommand
	EncryptionKey string `placeholder:"BASE64" help:"The present key, if it is not encryption.key in the data folder."`
}

// keyAtHand returns the key that serve would use, or nil if it would make one, and where that is.
func (c *keyedCommand) keyAtHand() (*secret.Key, string, error) {
	place := keyPath(c.DataDir)
	if c.EncryptionKey != "" {
		place = "--encryption-key or BUSBAR_ENCRYPTION_KEY"
	} else if _, err := os.Stat(place); errors.Is(err, fs.ErrNotExist) {
		return nil, place, nil
	}
	key, err := loadKey(c.EncryptionKey, place)
	return key, place, err
}

type backupCommand struct {
	keyedCommand
	File string `arg:"" help:"The file to write. It may replace an earlier backup, and nothing else."`
}

// Run does not migrate, so that a new Busbar can take the backup before an upgrade.
func (c *backupCommand) Run(ctx context.Context) error {
	owner, err := c.checkFile()
	if err := errors.Join(c.locate(), err); err != nil {
		return err
	}
	key, place, err := c.keyAtHand()
	if err != nil {
		return err
	}
	var m backup.Manifest
	err = app.WithDatabase(ctx, c.Storage, warningLog(), func(store app.Store) error {
		return secret.StreamFile(c.File, func(w io.Writer) (err error) {
			// A server that has lost its database starts afresh, and its next backup must not replace the one that can save it.
			if m, err = backup.Write(ctx, store.DB, w); err == nil && owner != "" && owner != m.Installation {
				return fmt.Errorf("%s is the backup of another installation, so it stays; restore it, or choose another name", c.File)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	fmt.Printf("Wrote %s to %s.\n\nThe encryption key is not in the backup. ", summary(m), c.File)
	if m.KeyCheck.Accepts(key) {
		fmt.Printf("Keep a copy of it apart from the backup; it is in %s.\n", place)
	} else {
		fmt.Printf("WARNING: it is not in %s either. Find the one that serve uses, and keep a copy.\n", place)
	}
	fmt.Println(lostWithoutKey)
	printBuckets(m, "Back the bucket up too.")
	return nil
}

// checkFile returns the installation whose backup the file is, if it is one.
func (c *backupCommand) checkFile() (string, error) {
	if c.File == "-" {
		return "", errors.New("a backup goes to a file, not to standard output")
	}
	if info, err := os.Stat(c.File); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return "", nil
	}
	earlier, err := backup.Open(c.File)
	if err != nil {
		return "", fmt.Errorf("only an earlier backup is replaced, so choose another name: %w", err)
	}
	earlier.Close()
	return earlier.Installation, nil
}

type restoreCommand struct {
	keyedCommand
	File    string `arg:"" help:"A file that backup wrote."`
	Check   bool   `env:"-" help:"Only check the file and the key. No database is touched."`
	LostKey bool   `env:"-" help:"Restore although the backup's key is lost: all credentials are dropped, and all connections disabled."`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	if err := c.UseDefaultDir("busbar"); err != nil {
		return err
	}
	archive, err := backup.Open(c.File)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := archive.CheckSchema(migrations.Files); err != nil {
		return err
	}
	key, place, err := c.keyAtHand()
	if err != nil {
		return err
	}
	keyNote, lost := "The encryption key is not in the backup. The one in "+place+" fits it.", !archive.KeyCheck.Accepts(key)
	if lost {
		keyNote = "The backup's encryption key is not in " + place + ". " + lostWithoutKey
	}
	if lost && !c.LostKey {
		return fmt.Errorf("nothing was restored.\n%s\nPut the key there, or give --lost-key to restore everything else", keyNote)
	}
	if err := archive.Verify(); err != nil {
		return err
	}
	if c.Check {
		fmt.Printf("%s is whole: %s.\n\n%s\n", c.File, summary(archive.Manifest), keyNote)
	} else if err := c.restore(ctx, archive, lost, keyNote); err != nil {
		return err
	}
	printBuckets(archive.Manifest, "To open them, serve needs --bucket-credentials, and the bucket must still hold them.")
	return nil
}

func (c *restoreCommand) restore(ctx context.Context, archive *backup.Archive, lost bool, keyNote string) (err error) {
	var newKey *secret.Key
	if lost {
		if newKey, err = loadKey(c.EncryptionKey, keyPath(c.DataDir)); err != nil {
			return err
		}
		keyNote += "\nAll connections are disabled. The key that is there now takes the lost one's place: keep a copy."
	}
	return app.WithDatabase(ctx, c.Storage, warningLog(), func(store app.Store) error {
		foreign, err := archive.Restore(ctx, store.DB, migrations.Files, newKey)
		if err != nil {
			return err
		}
		fmt.Printf("Restored %s.\n\n%s\n", summary(archive.Manifest), keyNote)
		for _, table := range foreign {
			fmt.Printf("\nTable %s is not Busbar's and was left out. Its rows are in the backup, which is a ZIP file.\n", table)
		}
		return nil
	})
}

func summary(m backup.Manifest) string {
	return fmt.Sprintf("%d rows of %d tables as of %s", m.Rows(), len(m.Tables), m.TakenAt.UTC().Format(time.RFC3339))
}

func printBuckets(m backup.Manifest, advice string) {
	for _, name := range slices.Sorted(maps.Keys(m.BucketFiles)) {
		fmt.Printf("\nFiles in the bucket %s (%d) are not in the backup. %s\n", name, m.BucketFiles[name], advice)
	}
}
