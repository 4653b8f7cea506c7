package event

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/minio/minlz"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// packSize is how many events share a pack: a compressed copy of a run. PostgreSQL needs longer to hand out
// a backlog row by row than a broker needs to take it. Whatever changes or removes an event drops its pack.
const packSize = 1000

// packsAtOnce bounds how long packing holds up the numbering of events.
const packsAtOnce = 200

// Pack packs each tenant's newest events, as far as they fill packs.
func (l *Log) Pack(ctx context.Context) error {
	rows, _ := l.db.Pool.Query(ctx, `
		SELECT id FROM tenants, LATERAL (SELECT coalesce(max(last), 0) AS last FROM event_packs WHERE tenant_id = id) AS packed
		WHERE (SELECT number FROM events WHERE tenant_id = id AND number > last ORDER BY number OFFSET $1 LIMIT 1) IS NOT NULL
		ORDER BY last DESC`, packSize-1)
	tenants, err := pgx.CollectRows(rows, pgx.RowTo[tenant.ID])
	left := packsAtOnce
	for _, t := range tenants {
		for more := true; more && left > 0 && err == nil; left-- {
			err = pgx.BeginFunc(ctx, l.db.Pool, func(tx pgx.Tx) (err error) {
				more, err = packNext(ctx, tx, t)
				return err
			})
		}
	}
	if err != nil {
		return fmt.Errorf("pack events: %w", err)
	}
	return nil
}

func packNext(ctx context.Context, tx pgx.Tx, t tenant.ID) (packed bool, err error) {
	// An erasure shares this lock, so what it erases is either not read here, or its pack is there to be dropped.
	var locked bool
	if err = tx.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock(hashtext('busbar.packs'))").Scan(&locked); err != nil || !locked {
		return false, err
	}
	var after int64
	if err = tx.QueryRow(ctx, "SELECT coalesce(max(last), 0) FROM event_packs WHERE tenant_id = $1", t).Scan(&after); err != nil {
		return false, err
	}
	run, count, last, err := readRun(ctx, tx, t, after, packSize)
	if err != nil || (count < packSize && len(run) < pageBytes) {
		return false, err
	}
	if run, err = compress(run, minlz.LevelBalanced); err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO event_packs VALUES ($1, $2, $3, $4)", t, after, last, run)
	}
	return err == nil, err
}

// unpack fills a page from the packs that follow on from it without a gap.
func (l *Log) unpack(ctx context.Context, b *Backlog) error {
	packs := (b.limit + packSize - 1) / packSize
	rows, _ := l.db.Pool.Query(ctx, "SELECT after, run FROM event_packs WHERE tenant_id = $1 AND last > $2 ORDER BY last LIMIT $3",
		pgx.QueryResultFormats{pgx.BinaryFormatCode}, b.tenant, b.after, packs)
	defer rows.Close()
	for i := 0; !b.full() && rows.Next(); i++ {
		pack := rows.RawValues()
		if postgres.RawInt(pack[0]) > b.after {
			break
		}
		if i == len(b.runs) {
			b.runs = append(b.runs, nil)
		}
		var err error
		if b.runs[i], err = decompress(b.runs[i][:0], pack[1]); err == nil {
			err = b.add(b.runs[i])
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}
