// Package file keeps files, by default in PostgreSQL, so that one backup holds them and any replica can serve them.
// An attachment belongs to one record and commits with it. The Store holds what is streamed in, ingests it and expires it.
package file

import (
	"cmp"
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
	"github.com/jackc/pgx/v5/pgtype"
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
	return File{ID: postgres.NewID(), Name: cleanName(name), MediaType: http.DetectContentType(data), Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}
}

func cleanName(name string) string {
	name = oneLine(name[strings.LastIndexAny(name, `/\`)+1:])
	return cmp.Or(fmt.Sprintf("%.200s", strings.Trim(name, ". ")), "file")
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, fault.Storable(text))
}

// Put stores a file within tx.
func Put(ctx context.Context, tx *postgres.Tx, f File, data []byte) error {
	if _, err := tx.NewInsert().Model(&f).Exec(ctx); err != nil {
		return fmt.Errorf("store a file: %w", err)
	}
	_, err := (&chunkWriter{ctx: ctx, db: tx, id: f.ID}).Write(data)
	return err
}

// chunkWriter appends rows to a file.
type chunkWriter struct {
	ctx      context.Context //nolint:containedctx // io.Writer takes none
	db       bun.IDB
	id       uuid.UUID
	position int
}

func (w *chunkWriter) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, chunkSize) {
		if _, err := postgres.Exec(w.ctx, w.db, "INSERT INTO file_chunks VALUES ($1, $2, $3)", w.id, w.position, chunk); err != nil {
			return n, fmt.Errorf("store a file: %w", err)
		}
		w.position++
		n += len(chunk)
	}
	return n, nil
}

// Owned returns the files of some records, oldest first.
func Owned(ctx context.Context, db bun.IDB, owners []uuid.UUID) (files []File, err error) {
	err = db.NewSelect().Model(&files).Where("owner_id = ANY(?)", pgdialect.Array(owners)).Order("id").Scan(ctx)
	return files, err
}

// Copy writes a file's content to w, and holds no connection while w is slow.
func Copy(ctx context.Context, db *postgres.DB, w io.Writer, f File) error {
	buffer := make([]byte, min(f.Size, chunkSize))
	for position, left := 0, f.Size; left > 0; position++ {
		chunk := pgtype.PreallocBytes(buffer)
		if err := db.Pool.QueryRow(ctx, "SELECT data FROM file_chunks WHERE file_id = $1 AND position = $2", f.ID, position).Scan(&chunk); err != nil {
			return postgres.Found(err, "file")
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
	}
	return nil
}
