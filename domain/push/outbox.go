package push

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// parcelValues bounds a row of the outbox. No definition's maxValues is lower, so a row is never split.
const parcelValues = 500

// parcel is a row of the outbox: some of one source's trends in one request.
type parcel struct {
	ID      int64
	Request string
	Total   int
	Data    []byte

	source uuid.UUID
}

// queueForwarding puts the stored trends of sources with a MAC into the outbox, if the tenant has a readings service.
func (p *pass) queueForwarding(ctx context.Context, batches []storedBatch) error {
	wanted := false
	for _, source := range p.sources {
		wanted = wanted || (source.Source != nil && source.MAC != "")
	}
	if !wanted {
		return nil
	}
	if id, err := p.destination(ctx, p.tx, p.tenant); err != nil || id == uuid.Nil {
		return err
	}
	parcels := p.parcels(batches)
	sources, requests, totals, data := make([][16]byte, len(parcels)), make([]string, len(parcels)), make([]int, len(parcels)), make([][]byte, len(parcels))
	for i, each := range parcels {
		sources[i], requests[i], totals[i], data[i] = each.source, each.Request, each.Total, appendBytes(nil, each.Data)
	}
	p.tx.AfterCommit(p.signalOutbox)
	return p.tx.WithConn(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `
			WITH queued AS (
				INSERT INTO push_outbox (source_id, request, total, data)
				SELECT source, request, total, data FROM unnest($1::uuid[], $2::text[], $3::int[], $4::bytea[]) WITH ORDINALITY AS w(source, request, total, data, n)
				ORDER BY n RETURNING source_id, total)
			INSERT INTO push_forwarding AS f (source_id, tenant_id, backlog, due_at) SELECT source_id, $5, sum(total), $6 FROM queued GROUP BY source_id
			ON CONFLICT (source_id) DO UPDATE SET backlog = f.backlog + excluded.backlog, due_at = coalesce(f.due_at, excluded.due_at)`,
			sources, requests, totals, data, p.tenant, p.Now())
		return err
	})
}

// jammed returns the keys of the sources with values in the outbox, or none if nothing new is queued anyway.
func (s *Service) jammed(ctx context.Context, t tenant.ID) (map[string]bool, error) {
	if id, err := s.destination(ctx, s.DB, t); err != nil || id == uuid.Nil {
		return nil, err
	}
	return postgres.Pairs[string, bool](ctx, s.DB.NewRaw(
		"SELECT match_key, true FROM push_forwarding f JOIN data_sources ON id = source_id WHERE f.tenant_id = ? AND due_at IS NOT NULL", t))
}

func (p *pass) parcels(batches []storedBatch) (all []*parcel) {
	open := map[*seenSource]*parcel{}
	for o := range p.verdicts(batches) {
		if o.source.MAC == "" || o.refusal != nil {
			continue
		}
		request := receiptID(o.batch.ID, o.request)
		for values := range slices.Chunk(o.values, parcelValues) {
			into := open[o.source]
			if into == nil || into.Request != request || into.Total+len(values) > parcelValues {
				into = &parcel{source: o.source.ID, Request: request}
				open[o.source], all = into, append(all, into)
			}
			into.Data, into.Total = (&trend{device: o.device, format: o.format, values: values}).appendTo(into.Data), into.Total+len(values)
		}
	}
	return all
}

// Outgoing is one value as a readings service takes it.
type Outgoing struct {
	Device    string
	At        time.Time
	Parameter int
	Value     decimal.Decimal
}

// translate returns the parcels' values in the service's terms, oldest first, and counts in unsent those that it has no id for.
func translate(parcels []parcel, parameters []connection.Parameter, unsent map[string]int) (all []Outgoing, err error) {
	places := map[Outgoing]int{}
	for _, each := range parcels {
		for _, t := range trendsOf(each.Data) {
			f, err := formatOf(string(t.format))
			if err != nil {
				return nil, err
			}
			kind, resolution := "interval", string(f.kind.Resolution)
			if f.kind.Counter {
				kind, resolution = "counter", ""
			}
			i := slices.IndexFunc(parameters, func(p connection.Parameter) bool {
				return p.Quantity == f.quantity && p.Kind == kind && (p.Resolution == "" || p.Resolution == resolution)
			})
			if i < 0 {
				unsent[strings.TrimSpace(f.quantity+" "+kind+" "+resolution)] += len(t.values)
				continue
			}
			to, known := quantities[f.quantity].units[strings.ToLower(parameters[i].Unit)]
			if !known {
				return nil, &connection.Failure{Message: fmt.Sprintf("the provider's definition gives parameter %d a unit that %s does not have", parameters[i].ID, f.quantity)}
			}
			for _, v := range t.values {
				out := Outgoing{Device: string(t.device), At: time.Unix(v.At, 0).UTC(), Parameter: parameters[i].ID}
				place, repeated := places[out]
				if !repeated {
					place, places[out], all = len(all), len(all), append(all, out)
				}
				value := decimal.New(v.Units, int32(f.unit.shift-to.shift-v.Places)) //nolint:gosec // a few places
				if f.unit.divisor != to.divisor {
					value = value.Mul(decimal.NewFromInt(max(to.divisor, 1))).DivRound(decimal.NewFromInt(max(f.unit.divisor, 1)), convertedPlaces)
				}
				all[place].Value = value // the later one wins, as in the store
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Outgoing) int { return a.At.Compare(b.At) })
	return all, nil
}
