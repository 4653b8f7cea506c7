// Package journal keeps a stand-in's state as an append-only file of JSON lines.
//
// A record survives the death of the process once Append returns. The file is not synced,
// so a power cut can lose the last records. One process at a time may use a file.
package journal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Journal appends records of type T. It is not safe for concurrent use.
type Journal[T any] struct {
	file *os.File // nil when nothing is kept
	end  int64    // just past the last whole line, so that a torn one is overwritten
}

// Open passes the records of dir/name.jsonl to replay, oldest first, and returns the journal
// for appending. With an empty dir the journal keeps nothing.
func Open[T any](dir, name string, replay func(T)) (*Journal[T], error) {
	if dir == "" {
		return &Journal[T]{}, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create state folder: %w", err)
	}
	file, err := os.OpenFile(filepath.Clean(filepath.Join(dir, name+".jsonl")), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open journal: %w", err)
	}
	j := &Journal[T]{file: file}
	if err := j.read(replay); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("read %s at byte %d: %w", file.Name(), j.end, err)
	}
	return j, nil
}

func (j *Journal[T]) read(replay func(T)) error {
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var record T
		if err := json.Unmarshal(line, &record); err != nil {
			return err
		}
		replay(record)
		j.end += int64(len(line))
	}
	return nil
}

// Append writes one record. A later Open replays it whole or not at all.
func (j *Journal[T]) Append(record T) error {
	if j.file == nil {
		return nil
	}
	line, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("encode journal record: %w", err)
	}
	n, err := j.file.WriteAt(append(line, '\n'), j.end)
	if err != nil {
		return fmt.Errorf("append to journal: %w", err)
	}
	j.end += int64(n)
	return nil
}

// Close releases the file.
func (j *Journal[T]) Close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}
