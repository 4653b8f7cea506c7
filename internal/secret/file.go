package secret

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// WriteFile replaces the file at path with one that only its owner can read.
// A reader, also after a crash, finds the old content or the new, never a part.
func WriteFile(path string, content []byte) error { return StreamFile(path, writing(content)) }

// StreamFile is WriteFile for what write produces. If that fails, the old file stays.
func StreamFile(path string, write func(io.Writer) error) error {
	return publish(path, write, os.Rename)
}

func writing(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

func publish(path string, write func(io.Writer) error, move func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := move(draft.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
