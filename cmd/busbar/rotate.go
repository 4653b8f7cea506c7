package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

type rotateKeyCommand struct {
	keyedCommand
	NewKey string `placeholder:"BASE64" help:"The key to change to. Needed with --encryption-key; otherwise encryption.key is replaced."`
}

func (c *rotateKeyCommand) Validate() error {
	if (c.EncryptionKey == "") != (c.NewKey == "") {
		return errors.New("--encryption-key and --new-key go together; make a key with: openssl rand -base64 32")
	}
	return nil
}

// Run keeps the new key in a file of its own until the database has it, so that running it again finishes an interrupted rotation.
func (c *rotateKeyCommand) Run(ctx context.Context) error {
	return c.withDB(ctx, func(db *postgres.DB) error {
		path := keyPath(c.DataDir)
		old, err := loadKey(c.EncryptionKey, path)
		if err != nil {
			return err
		}
		next, err := loadKey(c.NewKey, path+".next")
		if err != nil {
			return err
		}
		count := 0
		vault, err := connection.OpenVault(ctx, db, old)
		if errors.Is(err, connection.ErrWrongKey) {
			_, err = connection.OpenVault(ctx, db, next)
		} else if err == nil {
			count, err = vault.Rotate(ctx, db, next)
		}
		if err == nil && c.NewKey == "" {
			err = os.Rename(path+".next", path)
		}
		if err == nil {
			fmt.Printf("Encrypted %d credentials with the new key. Restart every Busbar process with it, and back it up.\n", count)
			err = recordCommand(ctx, db, activity.Entry{Action: "Rotate the encryption key"}, tenant.Installation)
		}
		return err
	})
}

func keyPath(dataDir string) string { return filepath.Join(dataDir, "encryption.key") }

// loadKey reads the key that was given, or else the file, which it makes if there is none.
func loadKey(text, path string) (*secret.Key, error) {
	if text != "" {
		return secret.ParseKey(text)
	}
	return secret.KeyFile(path)
}
