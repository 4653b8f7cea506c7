// Package backup writes a database to a file and reads it back, with no PostgreSQL client program.
//
// The file is a ZIP of a manifest and each table's rows in COPY's text format. It holds no schema:
// a restore applies the migrations that the manifest names, so any later Busbar can open it.
package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/zip"

	"github.com/busbar-energy/busbar/domain/connection"
)

const (
	format       = 1
	manifestName = "busbar-backup.json"
	maxManifest  = 16 << 20
)

// Manifest describes a backup.
type Manifest struct {
	Format       int                 `json:"format"`
	Installation string              `json:"installation"` // its id; empty before its first start
	TakenAt      time.Time           `json:"takenAt"`
	Migrations   []string            `json:"migrations"`
	Tables       []Table             `json:"tables"`
	Sequences    []Sequence          `json:"sequences"`
	KeyCheck     connection.KeyCheck `json:"keyCheck"`
	BucketFiles  map[string]int      `json:"bucketFiles"` // by bucket, how many files have their bytes there
}

// Table describes one table's rows.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns" bun:",array"`
	Rows    int64    `json:"rows"`
}

func (t Table) entry() string { return "tables/" + t.Name + ".tsv" }

// Sequence is where one sequence stands.
type Sequence struct {
	Name      string `json:"name"`
	LastValue int64  `json:"lastValue"`
	IsCalled  bool   `json:"isCalled"`
}

// Rows returns the number of rows in all tables.
func (m Manifest) Rows() (rows int64) {
	for _, t := range m.Tables {
		rows += t.Rows
	}
	return rows
}

// Archive is an open backup.
type Archive struct {
	Manifest
	zip *zip.ReadCloser
}

// Open reads a backup's manifest. Damage to the rows shows only in Verify and Restore.
func Open(path string) (*Archive, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	reader, err := zip.OpenReader(path)
	if errors.Is(err, os.ErrPermission) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is cut off, damaged or not a Busbar backup: %w", path, err)
	}
	a := &Archive{zip: reader}
	err = a.read(manifestName, func(r io.Reader) error { return json.NewDecoder(io.LimitReader(r, maxManifest)).Decode(&a.Manifest) })
	if err != nil {
		err = fmt.Errorf("%s is damaged or not a Busbar backup: %w", path, err)
	} else if a.Format != format {
		err = fmt.Errorf("%s has format %d, which this Busbar does not know: run a newer Busbar", path, a.Format)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Close closes the file.
func (a *Archive) Close() { _ = a.zip.Close() } // it was only read

// Verify reads all rows, and compares them with their checksums.
func (a *Archive) Verify() error {
	for _, t := range a.Tables {
		if err := a.read(t.entry(), func(io.Reader) error { return nil }); err != nil {
			return fmt.Errorf("the backup is damaged in table %s: %w", t.Name, err)
		}
	}
	return nil
}

// read hands an entry to use, and then reads on to its end, where the checksum is compared.
func (a *Archive) read(name string, use func(io.Reader) error) error {
	entry, err := a.zip.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = entry.Close() }()
	if err := use(entry); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, entry)
	return err
}
