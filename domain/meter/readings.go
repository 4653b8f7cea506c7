package meter

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// MaxLimit is the longest page of readings.
const MaxLimit = 100_000

// Query selects readings of one meter.
type Query struct {
	// From and To are open when zero, and To is exclusive. A reading belongs to the range in which it starts.
	From, To time.Time
	// Direction and Quantity match all when empty.
	Direction Direction
	Quantity  Quantity
	// Resolution asks for sums per period of the meter's zone; empty, for the readings as they are.
	Resolution Resolution

	// origin and native narrow the query to one stored series.
	origin Origin
	native Resolution
}

// Reading is the amount of one quantity and direction in one interval.
type Reading struct {
	Point
	Quantity   Quantity
	Direction  Direction
	Resolution Resolution
}

func (r Reading) span() span { return span{r.Start.Unix(), r.End.Unix()} }

func compareReadings(a, b Reading) int {
	if order := a.Start.Compare(b.Start); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Quantity, b.Quantity), cmp.Compare(a.Direction, b.Direction))
}

// Readings returns a page of a meter's readings, ordered by start, quantity and direction.
//
// Where series overlap, the finer reading wins, and among equally fine ones
// consent beats file beats push. A reading that is beaten only in part fills the
// rest of its interval with an estimate: its value less the winners'. Neither
// the range nor the paging changes that outcome.
//
// A sum has the worst quality of its readings, is absent if there are none, and
// is clipped to the range, so the range's total is the same at every resolution.
// Readings coarser than the resolution come at their own length.
func (s *Service) Readings(ctx context.Context, t tenant.ID, meterID uuid.UUID, q Query, p postgres.Paging) (postgres.Page[Reading], error) {
	var page postgres.Page[Reading]
	if p.Limit <= 0 {
		p.Limit = postgres.DefaultLimit
	}
	if err := q.check(p.Limit); err != nil {
		return page, err
	}
	after, err := parseCursor(p.After)
	if err != nil {
		return page, err
	}
	// One snapshot, so that a page never mixes the rows from before and after a write.
	snapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	err = pgx.BeginTxFunc(ctx, s.db.Pool, snapshot, func(tx pgx.Tx) error {
		r, err := newReader(ctx, tx, t, meterID, q)
		if err == nil {
			page.Items, err = r.read(ctx, after, p.Limit+1)
		}
		return err
	})
	if err != nil {
		return postgres.Page[Reading]{}, err
	}
	if len(page.Items) > p.Limit {
		page.Items = page.Items[:p.Limit]
		page.Next = cursorOf(page.Items[p.Limit-1])
	}
	return page, nil
}

func (q Query) check(limit int) error {
	var c fault.Checks
	c.Require(limit <= MaxLimit, "limit", "must be at most %d", MaxLimit)
	c.Require(q.To.IsZero() || !q.To.Before(q.From), "to", "must not be before from")
	requireOneOf(&c, "direction", cmp.Or(q.Direction, Consumption), directions)
	requireOneOf(&c, "quantity", cmp.Or(q.Quantity, ActiveEnergy), quantities)
	requireOneOf(&c, "resolution", cmp.Or(q.Resolution, P1D), regular)
	return c.Err()
}

// span returns the whole seconds at which the query's readings may start.
func (q Query) span() span {
	roundUp := func(t time.Time) int64 { return t.Add(time.Second - 1).Unix() }
	s := span{roundUp(q.From), allTime.end}
	if !q.To.IsZero() {
		s.end = roundUp(q.To)
	}
	return s.within(allTime)
}

func cursorOf(r Reading) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s %s", r.Start.Unix(), r.Quantity, r.Direction))
}

// parseCursor returns the sort key that a cursor holds. No cursor gives one that precedes all readings.
func parseCursor(cursor string) (Reading, error) {
	var r Reading
	if cursor == "" {
		return r, nil
	}
	var start int64
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if err == nil {
		_, err = fmt.Sscanf(string(text), "%d %s %s", &start, &r.Quantity, &r.Direction)
	}
	if err != nil || !allTime.holds(start) || !slices.Contains(quantities, r.Quantity) || !slices.Contains(directions, r.Direction) {
		return r, postgres.ErrBadCursor
	}
	r.Start = instant(start)
	return r, nil
}
