package file

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

const (
	// MaxBytes is the size of the largest file that the Store takes.
	MaxBytes = 1 << 30
	// writeTime is how long content may wait for its entry before it counts as abandoned.
	writeTime = 6 * time.Hour
)

// Buckets reaches an object store.
type Buckets interface {
	// Put stores all of r, or nothing.
	Put(ctx context.Context, bucket, key string, r io.Reader) error
	Copy(ctx context.Context, w io.Writer, bucket, key string) error
	// Delete succeeds also if there is no such object.
	Delete(ctx context.Context, bucket, key string) error
}

// Deps are what a Store needs.
type Deps struct {
	DB     *postgres.DB
	Queue  *queue.Queue
	Events *event.Log
	// Bucket, if set, takes new files. Buckets is nil if none can be reached.
	Bucket  string
	Buckets Buckets
	// Ingesters are by payload type, in lower case.
	Ingesters map[string]Ingester
	Log       *slog.Logger
	Now       func() time.Time
}

// Store holds the files of the file manager. Write takes a file's bytes, and Add then makes it visible.
type Store struct{ Deps }

// NewStore returns a Store.
func NewStore(deps Deps) *Store { return &Store{deps} }

// Content is bytes that are written, but not yet a file that anyone sees. If Add never commits, Prune removes them.
type Content struct {
	ID       uuid.UUID
	TenantID tenant.ID
	Size     int64
	SHA256   string
}

// Write streams r into the Store, and holds no connection while it reads. An error of r is in the chain of the one it returns.
func (s *Store) Write(ctx context.Context, t tenant.ID, r io.Reader) (Content, error) {
	c, now := Content{ID: postgres.NewID(), TenantID: t}, s.Now()
	_, err := s.DB.ExecContext(ctx, `
		INSERT INTO files (id, tenant_id, owner_id, name, media_type, size, sha256, created_at, bucket, discard_at)
		VALUES (?0, ?1, ?0, '', '', 0, '', ?2, ?3, ?4)`, c.ID, t, now, s.Bucket, now.Add(writeTime))
	if err != nil {
		return Content{}, fmt.Errorf("begin a file: %w", err)
	}
	hash := sha256.New()
	source := &io.LimitedReader{R: io.TeeReader(r, hash), N: MaxBytes + 1}
	if s.Bucket != "" {
		err = s.Buckets.Put(ctx, s.Bucket, objectKey(t, c.ID), source)
	} else {
		chunks := bufio.NewWriterSize(&chunkWriter{ctx: ctx, db: s.DB, id: c.ID}, chunkSize)
		if _, err = chunks.ReadFrom(source); err == nil {
			err = chunks.Flush()
		}
	}
	if c.Size, c.SHA256 = MaxBytes+1-source.N, hex.EncodeToString(hash.Sum(nil)); err == nil && c.Size > MaxBytes {
		err = fault.New(fault.TooLarge, "the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	if err != nil {
		s.Discard(ctx, c)
		return Content{}, err
	}
	return c, nil
}

// Discard removes content that will not be added. What it cannot remove now is left to Prune.
func (s *Store) Discard(ctx context.Context, c Content) {
	if _, err := s.purge(ctx, "id = ?", c.ID); err != nil && !errors.Is(err, context.Canceled) {
		s.Log.WarnContext(ctx, "a file's content will be removed later", "file", c.ID, "error", err)
	}
}

// Copy writes a file's bytes to w, from wherever they are.
func (s *Store) Copy(ctx context.Context, w io.Writer, r Record) error {
	if r.Bucket == "" {
		return Copy(ctx, s.DB, w, r.File)
	}
	if err := s.reach(r.Bucket); err != nil {
		return err
	}
	return s.Buckets.Copy(ctx, w, r.Bucket, objectKey(r.TenantID, r.ID))
}

func (s *Store) reach(bucket string) error {
	if s.Buckets == nil {
		return fault.New(fault.Unavailable, "the file is in the bucket %s, and Busbar was started without --bucket-credentials", bucket)
	}
	return nil
}

func objectKey(t tenant.ID, id uuid.UUID) string { return fmt.Sprintf("%s/%s", t, id) }
