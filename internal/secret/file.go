package secret

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteFile replaces the file at path with one that only its owner can read.
// A reader, also after a crash, finds the old content or the new, never a part.
func WriteFile(path string, content []byte) error { return publish(path, content, os.Rename) }

func publish(path string, content []byte, move func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return move(draft.Name(), path)
}
