// Package activity keeps the log of who changed what, and who signed in. Entries are only ever added, and pruned by age.
package activity

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// ActorKind is how someone reached Busbar.
type ActorKind string

// The kinds of actor.
const (
	ByUser    ActorKind = "user"
	ByKey     ActorKind = "key"
	ByCommand ActorKind = "command"
	ByVisitor ActorKind = "visitor" // who failed to sign in
)

// Entry is one thing that was done. It holds no secret and nothing of a customer's.
type Entry struct {
	bun.BaseModel `bun:"table:activity"`

	TenantID  tenant.ID `bun:",pk"`
	ID        uuid.UUID `bun:",pk"`
	At        time.Time
	ActorKind ActorKind
	ActorID   uuid.UUID `bun:",nullzero"` // of the user or key
	Actor     string    // its name at the time
	Address   string    // in the network
	Action    string
	Route     string   // the pattern, as a path can hold a token
	Record    string   // the id of what was changed
	Detail    string   // which user or key, or why a sign-in failed
	Fields    []string `bun:",array"`

	// What the record is called now, and its page. List sets them while it exists.
	RecordName, RecordPath string `bun:"-"`
}

// Log is the way to the entries.
type Log struct {
	DB    *postgres.DB
	Now   func() time.Time
	Days  int    // how long entries are kept
	Kinds []Kind // of the records that List names
}

// firstID returns the least id of an instant. Ids are version 7 UUIDs on the Log's clock, so the primary key serves ranges of time too.
func firstID(at time.Time) (id uuid.UUID) {
	fraction := int64(at.Nanosecond()%1e6) * 4096 / 1e6
	binary.BigEndian.PutUint64(id[:], uint64(max(at.UnixMilli(), 0)<<16|0x7000|fraction)) //nolint:gosec // not negative
	return id
}

// Record adds an entry to the log of each tenant.
func (l *Log) Record(ctx context.Context, e Entry, tenants ...tenant.ID) error {
	e.At, e.ID, e.Fields = l.Now(), uuid.New(), append([]string{}, e.Fields...)
	first := firstID(e.At)
	copy(e.ID[:8], first[:])
	rows := make([]Entry, len(tenants))
	for i, t := range tenants {
		e.TenantID = t
		rows[i] = e
	}
	if err := postgres.InsertRows(ctx, l.DB, rows); err != nil {
		return fmt.Errorf("add %q to the activity log: %w", e.Action, err)
	}
	return nil
}

const pruneBatch = 10_000

// Prune removes the entries that are past the retention, a batch at a time.
func (l *Log) Prune(ctx context.Context) error {
	for removed := int64(pruneBatch); removed >= pruneBatch; {
		err := l.DB.InTx(ctx, func(tx *postgres.Tx) error {
			if _, err := tx.ExecContext(ctx, "SET LOCAL busbar.pruning = 'on'"); err != nil {
				return err
			}
			res, err := tx.ExecContext(ctx, `
				DELETE FROM activity WHERE ctid = ANY(ARRAY(
					SELECT old.ctid FROM tenants t, LATERAL (SELECT ctid FROM activity WHERE tenant_id = t.id AND id < ? ORDER BY id LIMIT ?) AS old))`,
				firstID(l.Now().AddDate(0, 0, -l.Days)), pruneBatch)
			if err == nil {
				removed, err = res.RowsAffected()
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("prune the activity log: %w", err)
		}
	}
	return nil
}
