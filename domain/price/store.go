package price

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// row is a stored interval.
type row struct {
	Point
	Provisional bool
}

// Correction is a price that a later one replaced.
type Correction struct {
	bun.BaseModel `bun:"table:price_corrections"`

	ID                 uuid.UUID `bun:",pk"`
	SeriesID           uuid.UUID
	StartsAt, EndsAt   time.Time
	OldValue, NewValue decimal.Decimal
	WasProvisional     bool
	At                 time.Time
}

// Stored is what one reply changed. It is the payload of PricesStored.
type Stored struct {
	Series    string    `json:"series"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Added     int       `json:"added"`
	Corrected int       `json:"corrected"`
}

// PricesStored goes to the series' owner when prices were added or corrected.
var PricesStored = event.Define[Stored]("prices.stored", "prices", "Prices were added or corrected.")

// rows returns the stored intervals that overlap a span, in order.
func rows(ctx context.Context, db bun.IConn, series Series, span calendar.Span) (all []row, err error) {
	found, err := db.QueryContext(ctx, `
		SELECT starts_at, ends_at, value, provisional FROM prices
		WHERE series_id = $1 AND starts_at < $3 AND ends_at > $2
		AND starts_at >= coalesce((SELECT max(starts_at) FROM prices WHERE series_id = $1 AND starts_at <= $2), $2)
		ORDER BY starts_at`, series.ID, span.From, span.To)
	if err != nil {
		return nil, fmt.Errorf("read prices: %w", err)
	}
	defer func() { _ = found.Close() }()
	for found.Next() {
		var r row
		var value decimal.NullDecimal
		if err := found.Scan(&r.Start, &r.End, &value, &r.Provisional); err != nil {
			return nil, err
		}
		r.Value, r.Void = value.Decimal, !value.Valid
		all = append(all, r)
	}
	return all, found.Err()
}

// gaps returns the parts of a span that have neither a final price nor the mark that none will come.
func (s *Service) gaps(ctx context.Context, series Series, span calendar.Span) (calendar.Spans, error) {
	var settled calendar.Spans
	err := s.db.NewRaw(`
		SELECT lower(run) AS "from", upper(run) AS "to" FROM unnest((
			SELECT range_agg(tstzrange(starts_at, ends_at)) FROM prices
			WHERE series_id = ? AND ends_at > ?1 AND starts_at < ?2 AND starts_at > ?1::timestamptz - interval '1 year' AND NOT provisional)) AS run`,
		series.ID, span.From, span.To).Scan(ctx, &settled)
	if err != nil {
		return nil, fmt.Errorf("find gaps in %s: %w", series.Key, err)
	}
	return settled.Gaps(span), nil
}

// merge is how a delivery changes the stored rows.
type merge struct {
	Stored
	written     []row
	removed     []time.Time
	corrections []Correction
}

// mergeRows compares two ordered lists. A new price replaces all that it overlaps; a void never replaces a final price.
func mergeRows(old, fresh []row, correction Correction) (m merge) {
	for _, r := range fresh {
		for len(old) > 0 && !old[0].End.After(r.Start) {
			old = old[1:]
		}
		hit := old[:sort.Search(len(old), func(i int) bool { return !old[i].Start.Before(r.End) })]
		same := len(hit) == 1 && hit[0].span() == r.span() && hit[0].Void == r.Void && hit[0].Value.Equal(r.Value)
		if (same && hit[0].Provisional == r.Provisional) || (r.Void && slices.ContainsFunc(hit, func(o row) bool { return !o.Void && !o.Provisional })) {
			continue
		}
		m.written = append(m.written, r)
		before := len(m.corrections)
		for _, o := range hit {
			if m.removed = append(m.removed, o.Start); !o.Void && !r.Void && !o.Value.Equal(r.Value) {
				overlap := o.span().Within(r.span())
				correction.StartsAt, correction.EndsAt = overlap.From, overlap.To
				correction.OldValue, correction.NewValue, correction.WasProvisional = o.Value, r.Value, o.Provisional
				correction.ID = postgres.NewID()
				m.corrections = append(m.corrections, correction)
			}
		}
		if len(m.corrections) > before {
			m.Corrected++
		} else if !same && !r.Void {
			m.Added++
		}
	}
	return m
}

// store commits a delivery with its corrections, its event and the note on its call. Repeating it adds no row.
func (s *Service) store(ctx context.Context, p plan, series Series, d delivery) (stored Stored, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		result := connection.Result{Summary: d.describe(p)}
		if len(d.rows) > 0 {
			if stored, err = s.write(ctx, tx, series, d); err != nil {
				return fmt.Errorf("store prices of %s: %w", series.Key, err)
			}
			result.Series, result.From, result.To = series.Key, stored.From, stored.To
			result.Summary += fmt.Sprintf(": %d new, %d corrected", stored.Added, stored.Corrected)
		}
		return connection.NoteResult(ctx, tx, d.call, result)
	})
	return stored, err
}

func (s *Service) write(ctx context.Context, tx *postgres.Tx, series Series, d delivery) (Stored, error) {
	// The update also locks the series.
	if _, err := tx.ExecContext(ctx, "UPDATE price_series SET note = coalesce(nullif(?, ''), note) WHERE id = ?", d.note, series.ID); err != nil {
		return Stored{}, err
	}
	span := calendar.Span{From: d.rows[0].Start, To: d.rows[len(d.rows)-1].End}
	old, err := rows(ctx, tx.Tx.Tx, series, span)
	if err != nil {
		return Stored{}, err
	}
	m := mergeRows(old, d.rows, Correction{SeriesID: series.ID, At: s.now()})
	m.Series, m.From, m.To = series.Key, span.From, span.To
	if len(m.written) == 0 {
		return m.Stored, nil
	}
	var starts, ends []time.Time
	var values []string
	var provisional []bool
	for _, r := range m.written {
		value := r.Value.String()
		if r.Void {
			value = ""
		}
		starts, ends, values, provisional = append(starts, r.Start), append(ends, r.End), append(values, value), append(provisional, r.Provisional)
	}
	if _, err = postgres.Exec(ctx, tx, "DELETE FROM prices WHERE series_id = $1 AND starts_at = ANY($2)", series.ID, m.removed); err == nil {
		_, err = postgres.Exec(ctx, tx, `
			INSERT INTO prices SELECT $1, starts_at, ends_at, nullif(value, '')::numeric, provisional
			FROM unnest($2::timestamptz[], $3::timestamptz[], $4::text[], $5::boolean[]) AS new(starts_at, ends_at, value, provisional)`,
			series.ID, starts, ends, values, provisional)
	}
	if err == nil && len(m.corrections) > 0 {
		_, err = tx.NewInsert().Model(&m.corrections).Exec(ctx)
	}
	if err == nil && m.Added+m.Corrected > 0 {
		err = PricesStored.Append(ctx, s.events, tx, series.TenantID, series.ID, m.Stored)
	}
	return m.Stored, err
}

// Corrections returns the corrections of the prices in a span, newest first.
func (s *Service) Corrections(ctx context.Context, series Series, span calendar.Span, p postgres.Paging) (postgres.Page[Correction], error) {
	q := s.db.NewSelect().Where("series_id = ? AND ends_at > ? AND starts_at < ?", series.ID, span.From, span.To)
	return postgres.NewestFirst(ctx, q, p, func(c Correction) uuid.UUID { return c.ID })
}
