package price

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Native asks for the intervals as the source gave them.
const Native meter.Resolution = "native"

// Resolutions are those that prices can be asked in.
var Resolutions = []meter.Resolution{meter.PT15M, meter.PT30M, meter.PT1H, meter.P1D, meter.P1M, Native}

// ResolutionOf is meter.ResolutionOf, but also names steps of less than a minute, such as PT12S.
func ResolutionOf(length time.Duration) meter.Resolution {
	if length < time.Minute {
		return meter.Resolution(fmt.Sprintf("PT%.0fS", length.Seconds()))
	}
	return meter.ResolutionOf(length)
}

// meanPlaces is the precision of a mean. A price that is not averaged is never rounded.
const meanPlaces = 4

// Price is the price of one interval.
type Price struct {
	calendar.Span
	Value decimal.Decimal
	// Native is the resolution at which the source gave it.
	Native meter.Resolution
	// Provisional says that the price, or the exchange rate in it, may still change.
	Provisional bool
	// Partial says that it is the mean of an interval of which some part has no price.
	Partial bool

	valued time.Duration // if only so much of the span has this value
}

// Query selects prices. A price belongs to the span in which it starts.
type Query struct {
	Span       calendar.Span
	Resolution meter.Resolution // PT15M if empty
	Currency   string           // the series' own if empty
	// Touching also selects a price that began before the span, as a chart needs it.
	Touching bool
}

// Prices is the answer to a Query.
type Prices struct {
	Series   Series
	Currency string
	Items    []Price
	// Unpriced is the time for which the source will never have a price.
	Unpriced calendar.Spans
}

// Unit returns the unit of the prices, such as EUR/MWh.
func (p Prices) Unit() string { return p.Series.UnitIn(p.Currency) }

// Prices reads a series. A coarser price is repeated, and finer ones are averaged by time; of states, the one that
// held longest stands. In another currency, each price takes the rate of its own day, and one for which no rate is known is left out.
func (s *Service) Prices(ctx context.Context, t tenant.ID, series Series, q Query) (Prices, error) {
	out := Prices{Series: series, Currency: cmp.Or(strings.ToUpper(q.Currency), series.Currency)}
	resolution := cmp.Or(q.Resolution, meter.PT15M)
	if !slices.Contains(Resolutions, resolution) {
		return out, fault.OnField(fault.Invalid, "resolution", "resolution must be one of %v", Resolutions)
	}
	days, read := series.Days(), q.Span
	if resolution != Native && !read.Empty() {
		read = calendar.Span{From: days.bucket(read.From, resolution).From, To: days.bucket(read.To.Add(-time.Nanosecond), resolution).To}
	}
	stored, err := s.pieces(ctx, series, read, resolution)
	if err != nil {
		return out, err
	}
	convert, err := s.converter(ctx, t, series, out.Currency, read)
	if err != nil {
		return out, err
	}

	var unpriced []calendar.Span
	var current mean
	for _, r := range stored {
		if r.Void {
			unpriced = append(unpriced, r.span().Within(q.Span))
			continue
		}
		p, known := convert(Price{Span: r.span(), Value: r.Value, Native: r.native, Provisional: r.Provisional, valued: r.valued})
		for at := calendar.Latest(p.From, read.From); known && at.Before(calendar.Earliest(p.To, read.To)); at = current.To {
			if !at.Before(current.To) {
				out.Items = current.appendTo(out.Items, q)
				if current = (mean{Span: p.Span}); resolution != Native {
					current.Span = days.bucket(at, resolution)
				}
				if series.Unit == State {
					current.held = map[string]time.Duration{}
				}
			}
			current.add(p)
		}
	}
	out.Items, out.Unpriced = current.appendTo(out.Items, q), out.Unpriced.With(unpriced...)
	return out, nil
}

// bucket returns the interval of a resolution that holds an instant.
func (d Days) bucket(t time.Time, r meter.Resolution) calendar.Span {
	if length := r.Nominal(); length <= time.Hour {
		_, offset := t.In(d.Zone).Zone()
		shift := time.Duration(offset) * time.Second
		from := t.Add(shift).Truncate(length).Add(-shift)
		return calendar.Span{From: from, To: from.Add(length)}
	}
	day := d.Of(t)
	if r == meter.P1D {
		return d.Span(day, day)
	}
	first := day[:8] + "01"
	return d.Span(first, first.Add(calendar.Period{Months: 1, Days: -1}))
}

// mean gathers the prices that overlap one interval.
type mean struct {
	Price
	parts    int
	covered  time.Duration
	sum      decimal.Decimal          // of price times seconds, from the second part on
	averaged bool                     // a part is itself a mean
	held     map[string]time.Duration // by value, for states
}

func (m *mean) add(p Price) {
	part := p.Within(m.Span)
	length := cmp.Or(p.valued, part.To.Sub(part.From))
	weigh := func(value decimal.Decimal, d time.Duration) decimal.Decimal {
		return value.Mul(decimal.NewFromInt(int64(d / time.Second)))
	}
	if m.parts++; m.parts == 1 {
		m.Value, m.Native = p.Value, p.Native
	} else {
		if m.parts == 2 {
			m.sum = weigh(m.Value, m.covered)
		}
		m.sum = m.sum.Add(weigh(p.Value, length))
	}
	if m.held != nil {
		if m.held[p.Value.String()] += length; m.held[p.Value.String()] > m.held[m.Value.String()] {
			m.Value = p.Value
		}
	}
	m.covered, m.averaged = m.covered+length, p.valued > 0
	m.Provisional = m.Provisional || p.Provisional
}

func (m *mean) result() Price {
	if m.parts == 1 && m.averaged {
		m.Value = m.Value.Round(meanPlaces)
	} else if m.parts > 1 && m.held == nil {
		m.Value = m.sum.DivRound(decimal.NewFromInt(int64(m.covered/time.Second)), meanPlaces)
	}
	m.Partial = m.covered < m.To.Sub(m.From)
	return m.Price
}

func (m *mean) appendTo(items []Price, q Query) []Price {
	if m.parts == 0 || (m.From.Before(q.Span.From) && !q.Touching) || !m.From.Before(q.Span.To) {
		return items
	}
	return append(items, m.result())
}
