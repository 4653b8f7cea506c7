package push

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type parkKey struct {
	batch  int64
	source string
}

// parkedTrends are the trends of one unknown source in one batch, by the position of their request.
type parkedTrends struct {
	spelled    string
	receivedAt time.Time
	requests   [][]byte
	counts     []int
	total      int
}

func (p *pass) park(b storedBatch, request int, source *seenSource, t *trend) {
	if len(t.values) == 0 {
		return
	}
	key := parkKey{b.ID, source.key}
	if p.parked[key] == nil {
		p.parked[key] = &parkedTrends{spelled: string(t.source), receivedAt: b.ReceivedAt}
	}
	parked := p.parked[key]
	for len(parked.requests) <= request {
		parked.requests, parked.counts = append(parked.requests, nil), append(parked.counts, 0)
	}
	parked.requests[request] = t.appendTo(parked.requests[request])
	parked.counts[request] += len(t.values)
	parked.total += len(t.values)
}

func (p *pass) saveParked(ctx context.Context) error {
	var statements pgx.Batch
	warned := map[string]bool{}
	for key, parked := range p.parked {
		var data []byte
		for _, request := range parked.requests {
			data = appendBytes(data, request)
		}
		statements.Queue(`
			WITH row AS (INSERT INTO push_parked VALUES ($1, $2, $3, $4, $5, $6, $7))
			INSERT INTO push_parked_totals AS t VALUES ($1, $2, $8, $5, $4, $4) ON CONFLICT (tenant_id, match_key) DO UPDATE
			SET total = t.total + $5, first_seen_at = least(t.first_seen_at, $4), last_seen_at = greatest(t.last_seen_at, $4)`,
			p.tenant, key.source, key.batch, parked.receivedAt, parked.total, parked.counts, data, parked.spelled)
		if !warned[key.source] && len(warned) < 10 {
			warned[key.source] = true
			p.Log.WarnContext(ctx, "an incoming reading could not be matched to any meter, and is parked", "tenant", p.tenant, "source", parked.spelled)
		}
	}
	if statements.Len() == 0 {
		return nil
	}
	return p.tx.WithConn(ctx, func(conn *pgx.Conn) error { return conn.SendBatch(ctx, &statements).Close() })
}

// unpark removes the oldest parked trends of one source that has been registered.
func (p *pass) unpark(ctx context.Context) ([]storedBatch, error) {
	batches, err := p.query(ctx, `
		WITH source AS (SELECT match_key FROM push_parked_totals JOIN data_sources USING (tenant_id, match_key) WHERE tenant_id = $1 AND $4::timestamptz IS NOT NULL LIMIT 1),
		oldest AS (
			SELECT id, sum(total) OVER (ORDER BY id) - total AS before FROM push_parked
			WHERE tenant_id = $1 AND match_key = (SELECT * FROM source) ORDER BY id LIMIT $2),
		taken AS (
			DELETE FROM push_parked WHERE tenant_id = $1 AND match_key = (SELECT * FROM source)
			AND id = ANY(ARRAY(SELECT id FROM oldest WHERE before < $3)) RETURNING *),
		counted AS (UPDATE push_parked_totals SET total = total - (SELECT sum(total) FROM taken) WHERE tenant_id = $1 AND match_key = (SELECT * FROM source))
		SELECT id, received_at, data, total FROM taken ORDER BY id`)
	if p.unparking = len(batches) > 0; p.unparking && err == nil {
		_, err = p.tx.ExecContext(ctx, "DELETE FROM push_parked_totals WHERE tenant_id = ? AND total = 0", p.tenant)
	}
	if err != nil {
		return nil, fmt.Errorf("take parked readings: %w", err)
	}
	return batches, nil
}

// Parked is what has come from a source that is not registered.
type Parked struct {
	Key         string    `json:"key"`
	Total       int       `json:"values"`
	FirstSeenAt time.Time `json:"firstSeenAt"`
	LastSeenAt  time.Time `json:"lastSeenAt"`
}

// Parked returns the tenant's thousand most recent unknown sources.
func (s *Service) Parked(ctx context.Context, t tenant.ID) (all []Parked, err error) {
	err = s.DB.NewRaw("SELECT key, total, first_seen_at, last_seen_at FROM push_parked_totals WHERE tenant_id = ? ORDER BY last_seen_at DESC LIMIT 1000", t).Scan(ctx, &all)
	return all, err
}

// Discard deletes the parked values of a source. Their receipts then count them as rejected.
func (s *Service) Discard(ctx context.Context, t tenant.ID, key string) error {
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+lockKey+")", t); err != nil {
			return err
		}
		return postgres.Found(postgres.Touched(tx.ExecContext(ctx, `
			WITH rows AS (DELETE FROM push_parked WHERE tenant_id = ?0 AND match_key = ?1 RETURNING id, received_at, counts),
			noted AS (
				INSERT INTO push_rejects SELECT gen_random_uuid(), ?0, NULL, id, request - 1, '', '', n, ?2, received_at
				FROM rows, unnest(counts) WITH ORDINALITY AS c(n, request) WHERE n > 0 AND received_at > ?3)
			DELETE FROM push_parked_totals WHERE tenant_id = ?0 AND match_key = ?1`,
			t, meter.Key(fault.Storable(key)), "the source was unknown, and its parked values were discarded", s.Now().Add(-receiptsFor))), "parked source")
	})
}
