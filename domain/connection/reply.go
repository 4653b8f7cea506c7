package connection

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"github.com/google/uuid"
)

// replies are compressed, and owned by the key of their allowance. PruneQuotas removes them with its last use.
const replies Slot[[]byte] = "reply"

// StoredReply is the place, in the vault, for the reply to a query that an account may not repeat at once.
type StoredReply struct {
	ID      uuid.UUID
	service *Service
}

// StoredReply returns the place for the reply to the call that an allowance counts.
func (s *Service) StoredReply(target *Target, a Allowance) StoredReply {
	return StoredReply{s.quotaKey(target, a.Key), s}
}

// Get returns the reply's body, or a NotFound fault.
func (r StoredReply) Get(ctx context.Context) ([]byte, error) {
	packed, err := replies.Get(ctx, r.service.Vault, r.service.db, r.ID)
	if err != nil {
		return nil, err
	}
	body, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(body)
}

// Put stores the reply's body.
func (r StoredReply) Put(ctx context.Context, body []byte) error {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(body)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return replies.Put(ctx, r.service.Vault, r.service.db, r.ID, packed.Bytes())
}

// Release forgets the reply, and that the query was made.
func (r StoredReply) Release(ctx context.Context) error {
	_, err := r.service.db.ExecContext(ctx, `
		WITH uses AS (DELETE FROM quota_uses WHERE key = ?0) DELETE FROM credentials WHERE owner_id = ?0 AND kind = ?1`, r.ID, string(replies))
	return err
}
