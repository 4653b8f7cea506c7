package meter

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// A profile counts in slots of a quarter hour, and in units of 10^-ProfilePlaces.
const (
	Slot          = 15 * time.Minute
	ProfilePlaces = 9
	// MaxProfileFlows is the most flows whose sum is sure to fit.
	MaxProfileFlows = 8000

	slotSeconds = int64(Slot / time.Second)
	// largestInSlot is what one flow may have in a slot: a million units, which is 4 GW.
	largestInSlot = 1e15
	flowsPerQuery = 25
)

// Flow is all of a meter's series of one quantity and direction.
type Flow struct {
	MeterID   uuid.UUID
	Quantity  Quantity
	Direction Direction
	// Covers says that the time of its readings counts as the meter's being measured. Only one flow of a meter should.
	Covers bool

	series []int64
	since  time.Time // when its first reading starts
}

// Flows returns those of some meters, by meter.
func (s *Service) Flows(ctx context.Context, t tenant.ID, meters []uuid.UUID) (map[uuid.UUID][]Flow, error) {
	rows, _ := s.db.Pool.Query(ctx, `
		SELECT meter_id, quantity, direction, array_agg(id),
			coalesce(min(CASE direction WHEN 'production' THEN (SELECT first_start FROM meter_days WHERE series_id = id ORDER BY day LIMIT 1) END), '2200-01-01')
		FROM meter_series
		WHERE tenant_id = $1 AND meter_id = ANY($2) AND origin <> 'counter' GROUP BY 1, 2, 3`, t, column(meters, func(id uuid.UUID) [16]byte { return id }))
	flows := map[uuid.UUID][]Flow{}
	var f Flow
	_, err := pgx.ForEachRow(rows, []any{(*[16]byte)(&f.MeterID), &f.Quantity, &f.Direction, &f.series, &f.since}, func() error {
		flows[f.MeterID], f.series = append(flows[f.MeterID], f), nil
		return nil
	})
	return flows, err
}

// Profile is the sum of some flows in each slot of a span. A reading that is longer than
// a slot, or lies across two, is spread evenly over its time, and its parts add up to it exactly.
type Profile struct {
	// In is consumption, and Out production. A net reading is the one or the other by its sign.
	In, Out []int64
	// Measured is how long the covering flows have readings. Unexported is how long the others
	// lack them, from their first reading on.
	Measured, Unexported Seconds
	// Longest is the length of the longest reading that was spread; zero if none was.
	Longest time.Duration

	span
}

// Seconds is a length of time for each slot. While it is added up, each holds how it differs from the one before.
type Seconds []int64

func (s Seconds) add(first, last, seconds int64) {
	s[first], s[last] = s[first]+seconds, s[last]-seconds
}

func newProfile(s span) *Profile {
	n := s.seconds() / slotSeconds
	return &Profile{In: make([]int64, n), Out: make([]int64, n), Measured: make(Seconds, n+1), Unexported: make(Seconds, n+1), span: s}
}

// note counts that a flow has readings for so many seconds of each slot from first up to last.
func (p *Profile) note(f *Flow, first, last, seconds int64) {
	if f.Covers {
		p.Measured.add(first, last, seconds)
	} else {
		p.Unexported.add(first, last, -seconds)
	}
}

// Profile adds up at most MaxProfileFlows flows of meters in one zone, over whole slots. Each instant comes from one series, as in Readings.
func (s *Service) Profile(ctx context.Context, t tenant.ID, flows []Flow, zone *time.Location, within calendar.Span) (*Profile, error) {
	whole := span{within.From.Unix(), within.To.Unix()}
	chunks := slices.Collect(slices.Chunk(flows, flowsPerQuery))
	parts := make([]*Profile, max(min(len(chunks), runtime.GOMAXPROCS(0)+1, 6), 1))
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for i := range parts {
		parts[i] = newProfile(whole)
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			for n := next.Add(1) - 1; n < int64(len(chunks)) && err == nil && whole.seconds() > 0; n = next.Add(1) - 1 {
				err = s.addFlows(ctx, t, parts[i], chunks[n], localDays{zone})
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("add up readings: %w", err)
	}
	sum := parts[0]
	for _, part := range parts[1:] {
		for i := range sum.In {
			sum.In[i], sum.Out[i], sum.Measured[i] = sum.In[i]+part.In[i], sum.Out[i]+part.Out[i], sum.Measured[i]+part.Measured[i]
			sum.Unexported[i] += part.Unexported[i]
		}
		sum.Longest = max(sum.Longest, part.Longest)
	}
	for _, f := range flows {
		if first := max(f.since.Unix()-whole.start, 0) / slotSeconds; !f.Covers && first < int64(len(sum.In)) {
			sum.Unexported[first] += slotSeconds
		}
	}
	for i := 1; i < len(sum.In); i++ {
		sum.Measured[i], sum.Unexported[i] = sum.Measured[i]+sum.Measured[i-1], sum.Unexported[i]+sum.Unexported[i-1]
	}
	return sum, nil
}

func (s *Service) addFlows(ctx context.Context, t tenant.ID, p *Profile, flows []Flow, cal localDays) error {
	alone := slices.DeleteFunc(slices.Clone(flows), func(f Flow) bool { return len(f.series) > 1 })
	// Only one day before the span can reach into it, as a series' readings never overlap.
	rows, _ := s.db.Pool.Query(ctx, `
		SELECT w.n, d.first_start, d.data FROM unnest($1::bigint[]) WITH ORDINALITY AS w(series, n), LATERAL (
			SELECT first_start, data FROM meter_days WHERE series_id = w.series AND day BETWEEN $2 AND $3
			UNION ALL (SELECT first_start, data FROM meter_days WHERE series_id = w.series AND day < $2 ORDER BY day DESC LIMIT 1)) AS d`,
		pgx.QueryResultFormats{pgx.BinaryFormatCode}, column(alone, func(f Flow) int64 { return f.series[0] }), cal.dayOf(p.start), cal.dayOf(p.end-1))
	defer rows.Close()
	for rows.Next() {
		row := rows.RawValues()
		if err := p.addRow(&alone[postgres.RawInt(row[0])-1], postgres.RawTime(row[1]).Unix(), row[2]); err != nil {
			return err
		}
	}
	err := rows.Err()
	for i := 0; i < len(flows) && err == nil; i++ {
		if len(flows[i].series) > 1 {
			err = s.addRivals(ctx, t, p, &flows[i], cal)
		}
	}
	return err
}

// addRivals adds a flow of several series, by their precedence.
func (s *Service) addRivals(ctx context.Context, t tenant.ID, p *Profile, f *Flow, cal localDays) error {
	q := Query{From: instant(p.start), To: instant(p.end), Quantity: f.Quantity, Direction: f.Direction}
	err := s.db.Pool.QueryRow(ctx, `
		SELECT least($3, min((SELECT first_start FROM (SELECT * FROM meter_days WHERE series_id = series AND day <= $2 AND first_start < $3 ORDER BY day DESC LIMIT 1) AS d WHERE last_end > $3)))
		FROM unnest($1::bigint[]) AS series`, f.series, cal.dayOf(p.start), q.From).Scan(&q.From)
	for paging := (postgres.Paging{Limit: MaxLimit}); err == nil; {
		var page postgres.Page[Reading]
		page, err = s.Readings(ctx, t, f.MeterID, q, paging)
		for i := 0; i < len(page.Items) && err == nil; i++ {
			err = p.add(f, page.Items[i].span(), page.Items[i].Value)
		}
		if paging.After = page.Next; page.Next == "" {
			break
		}
	}
	return err
}

var powersOfTen = [ProfilePlaces + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// addRow adds a day row. Runs of whole slots, which nearly all are, go straight from its bytes into the sums.
func (p *Profile) addRow(f *Flow, at int64, data []byte) error {
	for r := (runReader{data: data, at: at}); r.next(); {
		all := span{r.at, r.at + r.count*r.length}
		if f.Direction == Net || r.places > ProfilePlaces || r.length%slotSeconds != 0 || (r.at-p.start)%slotSeconds != 0 || all.within(p.span) != all {
			for range r.count {
				if err := p.add(f, span{r.at, r.at + r.length}, amount{r.value(), r.places}.decimal()); err != nil {
					return err
				}
				r.at += r.length
			}
			continue
		}
		first, last, width := (all.start-p.start)/slotSeconds, (all.end-p.start)/slotSeconds, r.length/slotSeconds
		slots, scale := p.In[first:last], powersOfTen[ProfilePlaces-r.places]
		if f.Direction == Production {
			slots = p.Out[first:last]
		}
		var bits uint64
		if width == 1 {
			r.data, bits = addVarints(slots, r.data, scale)
		} else {
			p.Longest = max(p.Longest, time.Duration(r.length)*time.Second)
			for part := range slices.Chunk(slots, int(width)) {
				units := r.value()
				bits |= uint64(max(units, -units)/width) << 1 //nolint:gosec // not negative
				for i := range width {
					part[i] += units*scale/width + (units*scale%width)*(i+1)/width - (units*scale%width)*i/width
				}
				if max(units, -units) > (1<<62)/scale {
					return errTooLarge(f)
				}
			}
		}
		if bits>>2 > uint64(largestInSlot/scale) { //nolint:gosec // positive
			return errTooLarge(f)
		}
		p.note(f, first, last, slotSeconds)
		r.at = all.end
	}
	return nil
}

// addVarints adds one signed varint, scaled, to each sum. It returns the rest of data, and all bits that were set before zigzag decoding.
func addVarints(sums []int64, data []byte, scale int64) (rest []byte, bits uint64) {
	at := 0
	for i := range sums {
		u := uint64(data[at])
		if at++; u >= 0x80 {
			if second := uint64(data[at]); second < 0x80 {
				u, at = u&0x7f|second<<7, at+1
			} else {
				var n int
				u, n = binary.Uvarint(data[at-1:])
				at += n - 1
			}
		}
		bits |= u
		sums[i] += (int64(u>>1) ^ -int64(u&1)) * scale
	}
	return data[at:], bits
}

func errTooLarge(f *Flow) error {
	return fault.New(fault.Conflict, "meter %s has a reading of more than a million %s in a quarter hour, which cannot be right", f.MeterID, f.Quantity.Unit())
}

// add adds any reading, as far as it lies within the profile.
func (p *Profile) add(f *Flow, s span, value decimal.Decimal) error {
	if !s.overlaps(p.span) {
		return nil
	}
	slots := p.In
	if f.Direction == Production || (f.Direction == Net && value.IsNegative()) {
		if slots = p.Out; f.Direction == Net {
			value = value.Neg()
		}
	}
	units := value.Shift(ProfilePlaces).Round(0).BigInt()
	if !units.IsInt64() || max(units.Int64(), -units.Int64())/max(s.seconds()/slotSeconds, 1) > largestInSlot {
		return errTooLarge(f)
	}
	rate, rest := units.Int64()/s.seconds(), units.Int64()%s.seconds()
	upTo := func(at int64) int64 { return rate*(at-s.start) + rest*(at-s.start)/s.seconds() }
	inside := s.within(p.span)
	for i := (inside.start - p.start) / slotSeconds; p.start+i*slotSeconds < inside.end; i++ {
		part := inside.within(span{p.start + i*slotSeconds, p.start + (i+1)*slotSeconds})
		slots[i] += upTo(part.end) - upTo(part.start)
		p.note(f, i, i+1, part.seconds())
		if part != s {
			p.Longest = max(p.Longest, s.length())
		}
	}
	return nil
}
