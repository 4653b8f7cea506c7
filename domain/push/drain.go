package push

import (
	"cmp"
	"context"
	"fmt"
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
	passValues, passBatches = 300_000, 5000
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
				worked, err := s.drain(ctx, t)
				if err != nil && ctx.Err() == nil {
					s.Log.ErrorContext(ctx, "storing pushed readings failed and will be tried again", "tenant", t, "error", err)
				}
				<-slots
				if busy.Delete(t); worked && err == nil {
					s.signal()
				}
			})
		}
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
			time.Sleep(gather)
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
	formats   map[string]format
	series    map[seriesKey]*meter.Pushed
	order     []*meter.Pushed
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

type seriesKey struct {
	gateway *meter.Gateway
	device  string
	kind    *meter.Kind
}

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
			Service: s, tx: tx, tenant: t, sources: map[string]*seenSource{}, formats: map[string]format{},
			series: map[seriesKey]*meter.Pushed{}, parked: map[parkKey]*parkedTrends{},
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
	err = p.tx.WithConn(func(conn *pgx.Conn) error {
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
	if err := p.findSources(ctx, batches); err != nil {
		return fmt.Errorf("find data sources: %w", err)
	}
	for _, b := range batches {
		for request, t := range trendsOf(b.Data) {
			if source := p.sources[string(t.source)]; source.Source == nil {
				p.park(b, request, source, t)
			} else {
				p.add(source, t)
				source.values, source.last = source.values+len(t.values), b.ReceivedAt
			}
		}
	}
	p.series = nil // it is large, and storing takes long
	if err := p.Meters.StorePushed(ctx, p.tx, p.tenant, p.order); err != nil {
		return err
	}
	return cmp.Or(p.saveRejects(ctx, batches), p.saveParked(ctx), p.saveActivity(ctx), p.queueForwarding(ctx, batches))
}

func (p *pass) findSources(ctx context.Context, batches []storedBatch) error {
	byKey := map[string]*seenSource{}
	for _, b := range batches {
		for _, t := range trendsOf(b.Data) {
			if p.sources[string(t.source)] == nil {
				key := meter.Key(string(t.source))
				byKey[key] = cmp.Or(byKey[key], &seenSource{key: key})
				p.sources[string(t.source)] = byKey[key]
			}
		}
	}
	var found []*Source
	// One that was registered after this pass began may have parked values, which must go first.
	err := p.tx.NewSelect().Model(&found).Where("tenant_id = ? AND match_key = ANY(?)", p.tenant, pgdialect.Array(slices.Collect(maps.Keys(byKey)))).
		Where("? OR NOT EXISTS (SELECT FROM push_parked_totals t WHERE (t.tenant_id, t.match_key) = (source.tenant_id, source.match_key))", p.unparking).Scan(ctx)
	for _, source := range found {
		byKey[source.MatchKey].Source, byKey[source.MatchKey].gateway = source, &meter.Gateway{Key: source.Key, TimeZone: source.TimeZone}
	}
	return err
}

// seriesOf returns where the pass gathers a trend's values, and their format.
func (p *pass) seriesOf(source *seenSource, t *trend) (*meter.Pushed, format) {
	f, known := p.formats[string(t.format)]
	if !known {
		var err error
		if f, err = formatOf(string(t.format)); err != nil {
			panic(err) // it was checked before it was accepted
		}
		p.formats[f.spelled] = f
	}
	if p.series == nil { // it was let go of while storing
		p.series = map[seriesKey]*meter.Pushed{}
		for _, s := range p.order {
			p.series[seriesKey{s.Gateway, meter.Key(s.Device), s.Kind}] = s
		}
	}
	device := string(t.device)
	key := seriesKey{source.gateway, meter.Key(device), f.kind} // all spellings of a device share one order of arrival
	series := p.series[key]
	if series == nil {
		series = &meter.Pushed{Gateway: source.gateway, Device: device, Kind: f.kind}
		p.series[key], p.order = series, append(p.order, series)
	}
	return series, f
}

func (p *pass) add(source *seenSource, t *trend) {
	if len(t.values) == 0 {
		return
	}
	series, f := p.seriesOf(source, t)
	if n := len(series.Values) + len(t.values); n < 8 { // the slack that append leaves would add up over a wide pass
		series.Values = append(make([]meter.Value, 0, n), series.Values...)
	} else {
		series.Values = slices.Grow(series.Values, len(t.values))
	}
	length := f.kind.Resolution.Nominal()
	for _, v := range t.values {
		series.Values = append(series.Values, f.unit.convert(v, length))
	}
}

// saveRejects notes each trend whose meter refused it.
func (p *pass) saveRejects(ctx context.Context, batches []storedBatch) error {
	if !slices.ContainsFunc(p.order, func(s *meter.Pushed) bool { return s.Refused != nil }) {
		return nil
	}
	var rejects []Reject
	for _, b := range batches {
		for request, t := range trendsOf(b.Data) {
			if source := p.sources[string(t.source)]; source.Source != nil && len(t.values) > 0 {
				if series, f := p.seriesOf(source, t); series.Refused != nil {
					rejects = append(rejects, Reject{
						ID: postgres.NewID(), TenantID: p.tenant, SourceID: source.ID, BatchID: b.ID, Request: request,
						Device: series.Device, Quantity: f.quantity, Values: len(t.values), Cause: series.Refused.Error(), ReceivedAt: b.ReceivedAt,
					})
					source.values -= len(t.values)
				}
			}
		}
	}
	_, err := p.tx.NewInsert().Model(&rejects).Exec(ctx)
	return err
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
	return p.tx.WithConn(func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `
			WITH seen AS (
				UPDATE data_sources s SET last_seen_at = greatest(last_seen_at, w.at)
				FROM unnest($1::uuid[], $2::timestamptz[], $3::bigint[]) AS w(id, at, total) WHERE s.id = w.id RETURNING w.*)
			INSERT INTO push_activity AS a SELECT id, date_trunc('hour', at), total FROM seen
			ON CONFLICT (source_id, hour) DO UPDATE SET total = a.total + excluded.total`, ids, times, values)
		return err
	})
}
