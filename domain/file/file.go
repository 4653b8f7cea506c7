// Package file keeps files in PostgreSQL, so that one backup holds them and any replica can serve them.
// Each belongs to one record, and commits with it.
package file

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const chunkSize = 1 << 20

// File describes a stored file.
type File struct {
	ID        uuid.UUID `bun:",pk" json:"id"`
	TenantID  tenant.ID `json:"-"`
	OwnerID   uuid.UUID `json:"-"`
	Name      string    `json:"name"`
	MediaType string    `json:"mediaType"`
	Size      int64     `json:"size"`
	SHA256    string    `bun:"sha256" json:"sha256"`
	CreatedAt time.Time `json:"-"`
}

// Describe returns what data would be stored as. The name loses its folders, and the media type comes from the content.
func Describe(name string, data []byte) File {
	sum := sha256.Sum256(data)
	name = strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, fault.Storable(name[strings.LastIndexAny(name, `/\`)+1:]))
	if name = fmt.Sprintf("%.200s", strings.Trim(name, ". ")); name == "" {
		name = "file"
	}
	return File{ID: postgres.NewID(), Name: name, MediaType: http.DetectContentType(data), Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}
}

// Put stores a file within tx.
func Put(ctx context.Context, tx *postgres.Tx, f File, data []byte) error {
	if _, err := tx.NewInsert().Model(&f).Exec(ctx); err != nil {
		return fmt.Errorf("store a file: %w", err)
	}
	position := 0
	for chunk := range slices.Chunk(data, chunkSize) {
		// Bound parameters, as bun would copy and escape the bytes into the statement.
		if _, err := tx.Tx.Tx.ExecContext(ctx, "INSERT INTO file_chunks VALUES ($1, $2, $3)", f.ID, position, chunk); err != nil {
			return fmt.Errorf("store a file: %w", err)
		}
		position++
	}
	return nil
}

// Owned returns the files of some records, oldest first.
func Owned(ctx context.Context, db bun.IDB, owners []uuid.UUID) (files []File, err error) {
	err = db.NewSelect().Model(&files).Where("owner_id = ANY(?)", pgdialect.Array(owners)).Order("id").Scan(ctx)
	return files, err
}

// Get returns a file's description. Another tenant's is NotFound.
func Get(ctx context.Context, db bun.IDB, t tenant.ID, id uuid.UUID) (f File, err error) {
	err = db.NewSelect().Model(&f).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return f, postgres.Found(err, "file")
}

// Copy writes a file's content to w, and holds no connection while w is slow.
func Copy(ctx context.Context, db bun.IDB, w io.Writer, f File) error {
	for position, left := 0, f.Size; left > 0; position++ {
		var chunk []byte
		if err := db.QueryRowContext(ctx, "SELECT data FROM file_chunks WHERE file_id = ? AND position = ?", f.ID, position).Scan(&chunk); err != nil {
			return postgres.Found(err, "file")
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
	}
	return nil
}
