package push

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	// A pass ends with the batch that brings it to so many values or batches.
	passValues, passBatches = 400_000, 5000
	// workers is how many tenants one process drains at a time.
	workers = 2
	// gather lets more requests share a pass, in which a day's row is written once however many values it gains.
	gather = 100 * time.Millisecond
)

// Due is an SQL condition on tenants: it has values that can be stored.
const Due = `(EXISTS (SELECT FROM push_inbox WHERE tenant_id = tenants.id) OR EXISTS (
	SELECT FROM push_parked_totals JOIN data_sources USING (tenant_id, match_key) WHERE tenant_id = tenants.id))`

// Run drains the inboxes until ctx ends, a pass for each tenant in turn. Any number of processes may run it.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map
	slots := make(chan struct{}, workers)
	gathered := make(chan struct{}, 1) // a pass has taken so long that the next one need not wait
	for {
		var due []tenant.ID
		if err := s.DB.NewRaw("SELECT id FROM tenants WHERE "+Due+" ORDER BY random()").Scan(ctx, &due); err != nil && ctx.Err() == nil {
			s.Log.ErrorContext(ctx, "looking for pushed readings failed", "error", err)
		}
		for _, t := range due {
			if _, taken := busy.LoadOrStore(t, true); taken {
				continue
			}
			slots <- struct{}{}
			running.Go(func() {
				began := time.Now()
				worked, err := s.drain(ctx, t)
				if err != nil && ctx.Err() == nil {
					s.Log.ErrorContext(ctx, "storing pushed readings failed and will be tried again", "tenant", t, "error", err)
				}
				<-slots
				if busy.Delete(t); !worked || err != nil {
					return
				}
				if s.signal(); time.Since(began) >= gather {
					nudge(gathered)
				}
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			select {
			case <-gathered:
			case <-time.After(gather):
			}
		case <-time.After(time.Second):
		}
	}
}

// pass is one transaction's work on one tenant's inbox.
type pass struct {
	*Service
	tx     *postgres.Tx
	tenant tenant.ID

	sources   map[string]*seenSource // by their spelling in a trend
	formats   []format
	spellings map[string]int // of formats
	refused   map[int]error  // by the number of a trend
	parked    map[parkKey]*parkedTrends
	unparking bool
}

type seenSource struct {
	*Source // nil if it is not registered
	key     string
	gateway *meter.Gateway
	values  int
	last    time.Time
}

// pendingTrend is where a pass finds a trend's values again. They stay in their compact form until they are stored.
type pendingTrend struct{ batch, offset, format int32 }

// storedBatch is a row of the inbox, or the part of one that was parked.
type storedBatch struct {
	ID         int64
	ReceivedAt time.Time
	Data       []byte
	Total      int
}

// drain makes one pass, unless another worker is at it. Parked values whose source has come go first, as they are older.
func (s *Service) drain(ctx context.Context, t tenant.ID) (worked bool, err error) {
	defer fault.Recover(&err)
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		var held bool
		if err := tx.NewRaw("SELECT pg_try_advisory_xact_lock("+lockKey+")", t).Scan(ctx, &held); err != nil || !held {
			return err
		}
		p := &pass{
			Service: s, tx: tx, tenant: t, sources: map[string]*seenSource{}, spellings: map[string]int{}, parked: map[parkKey]*parkedTrends{},
		}
		batches, err := p.unpark(ctx)
		if err == nil && len(batches) == 0 {
			batches, err = p.take(ctx)
		}
		if worked = len(batches) > 0; err != nil || !worked {
			return err
		}
		return p.store(ctx, batches)
	})
	return worked, err
}

// lockKey is the advisory lock on the inbox and the parked values of the tenant that is its argument.
const lockKey = "hashtextextended('busbar.push ' || ?, 0)"

func (p *pass) query(ctx context.Context, sql string) (batches []storedBatch, err error) {
	err = p.tx.WithConn(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, sql, p.tenant, passBatches, passValues, p.Now())
		batches, err = pgx.CollectRows(rows, pgx.RowToStructByPos[storedBatch])
		return err
	})
	return batches, err
}

// take removes the oldest batches from the inbox, and leaves their receipts. A batch that commits late with a lower
// id was under way together with those that overtake it, so neither is the later. Bytes count too, as trends may be empty.
func (p *pass) take(ctx context.Context) ([]storedBatch, error) {
	return p.query(ctx, `
		WITH oldest AS (
			SELECT id, sum(weight) OVER (ORDER BY id) - weight AS before
			FROM push_inbox, greatest(total, octet_length(data) / 64) AS weight WHERE tenant_id = $1 ORDER BY id LIMIT $2),
		taken AS (DELETE FROM push_inbox WHERE tenant_id = $1 AND id = ANY(ARRAY(SELECT id FROM oldest WHERE before < $3)) RETURNING *),
		receipts AS (INSERT INTO push_receipts SELECT tenant_id, id, received_at, $4, counts FROM taken)
		SELECT id, received_at, data, total FROM taken ORDER BY id`)
}

func (p *pass) store(ctx context.Context, batches []storedBatch) error {
	trends, err := p.findSources(ctx, batches)
	if err != nil {
		return fmt.Errorf("find data sources: %w", err)
	}
	pushes, err := p.Meters.BeginPushes(ctx, p.tx, p.tenant, trends)
	if err != nil {
		return err
	}
	pending := make([]pendingTrend, 0, trends)
	for i, b := range batches {
		for request, t := range trendsOf(b.Data) {
			source := p.sources[string(t.source)]
			if source.Source == nil {
				p.park(b, request, source, t)
				continue
			}
			if source.values, source.last = source.values+len(t.values), b.ReceivedAt; len(t.values) == 0 {
				continue
			}
			f := p.formatOf(t)
			if err := pushes.Add(ctx, source.gateway, t.device, p.formats[f].kind); err != nil {
				return err
			}
			pending = append(pending, pendingTrend{int32(i), int32(t.offset), int32(f)}) //nolint:gosec // a pass is far smaller
		}
	}
	p.refused, err = pushes.Store(ctx, func(trend int, values []meter.Value) []meter.Value {
		at, before := pending[trend], len(values)
		f, c := &p.formats[at.format], cursor(batches[at.batch].Data[at.offset:])
		values = c.values(values)
		for i, length := before, f.kind.Resolution.Nominal(); i < len(values); i++ {
			values[i] = f.unit.convert(values[i], length)
		}
		return values
	})
	if err != nil {
		return err
	}
	return cmp.Or(p.saveRejects(ctx, batches), p.saveParked(ctx), p.saveActivity(ctx), p.queueForwarding(ctx, batches))
}

// findSources looks up the batches' sources, and counts their trends that have values.
func (p *pass) findSources(ctx context.Context, batches []storedBatch) (trends int, err error) {
	byKey := map[string]*seenSource{}
	for _, b := range batches {
		for _, t := range trendsOf(b.Data) {
			if trends += min(len(t.values), 1); p.sources[string(t.source)] == nil {
				key := meter.Key(string(t.source))
				byKey[key] = cmp.Or(byKey[key], &seenSource{key: key})
				p.sources[string(t.source)] = byKey[key]
			}
		}
	}
	var found []*Source
	// One that was registered after this pass began may have parked values, which must go first.
	err = p.tx.NewSelect().Model(&found).Where("tenant_id = ? AND match_key = ANY(?)", p.tenant, pgdialect.Array(slices.Collect(maps.Keys(byKey)))).
		Where("? OR NOT EXISTS (SELECT FROM push_parked_totals t WHERE (t.tenant_id, t.match_key) = (source.tenant_id, source.match_key))", p.unparking).Scan(ctx)
	for _, source := range found {
		byKey[source.MatchKey].Source, byKey[source.MatchKey].gateway = source, &meter.Gateway{Key: source.Key, TimeZone: source.TimeZone}
	}
	return trends, err
}

// formatOf returns the index of a trend's format.
func (p *pass) formatOf(t *trend) int {
	i, known := p.spellings[string(t.format)]
	if !known {
		f, err := formatOf(string(t.format))
		if err != nil {
			panic(err) // it was checked before it was accepted
		}
		i, p.formats = len(p.formats), append(p.formats, f)
		p.spellings[f.spelled] = i
	}
	return i
}

// verdict is what became of a trend that was given to its meter.
type verdict struct {
	*trend
	batch   storedBatch
	request int
	source  *seenSource
	refusal error
}

func (p *pass) verdicts(batches []storedBatch) iter.Seq[verdict] {
	return func(yield func(verdict) bool) {
		number := 0
		for _, b := range batches {
			for request, t := range trendsOf(b.Data) {
				if source := p.sources[string(t.source)]; source.Source != nil && len(t.values) > 0 {
					if !yield(verdict{t, b, request, source, p.refused[number]}) {
						return
					}
					number++
				}
			}
		}
	}
}

// saveRejects notes each trend whose meter refused it.
func (p *pass) saveRejects(ctx context.Context, batches []storedBatch) error {
	if len(p.refused) == 0 {
		return nil
	}
	var rejects []Reject
	left := len(p.refused)
	for o := range p.verdicts(batches) {
		if o.refusal == nil {
			continue
		}
		format := p.formatOf(o.trend)
		rejects = append(rejects, Reject{
			ID: postgres.NewID(), TenantID: p.tenant, SourceID: o.source.ID, BatchID: o.batch.ID, Request: o.request,
			Device: string(o.device), Quantity: p.formats[format].quantity, Values: len(o.values), Cause: o.refusal.Error(), ReceivedAt: o.batch.ReceivedAt,
		})
		o.source.values -= len(o.values)
		if left--; left == 0 || len(rejects) == 5000 {
			if _, err := p.tx.NewInsert().Model(&rejects).Exec(ctx); err != nil {
				return err
			}
			rejects = rejects[:0]
		}
	}
	return nil
}

func (p *pass) saveActivity(ctx context.Context) error {
	var active []*seenSource
	for _, source := range p.sources {
		if source.Source != nil && !source.last.IsZero() {
			active = append(active, new(*source))
			source.last = time.Time{} // it may be there under several spellings
		}
	}
	ids, times, values := make([][16]byte, len(active)), make([]time.Time, len(active)), make([]int, len(active))
	for i, source := range active {
		ids[i], times[i], values[i] = source.ID, source.last, source.values
	}
	return p.tx.WithConn(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `
			WITH seen AS (
				UPDATE data_sources s SET last_seen_at = greatest(last_seen_at, w.at)
				FROM unnest($1::uuid[], $2::timestamptz[], $3::bigint[]) AS w(id, at, total) WHERE s.id = w.id RETURNING w.*)
			INSERT INTO push_activity AS a SELECT id, date_trunc('hour', at), total FROM seen
			ON CONFLICT (source_id, hour) DO UPDATE SET total = a.total + excluded.total`, ids, times, values)
		return err
	})
}
