package market

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/mapping"
)

// mapped is one result of a mapping: an interval, or a note on the whole reply.
type mapped struct {
	Start, End, Price scalar
	Note              string
}

// scalar is the text of a JSON string or number; empty for null.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) == nil {
		return nil
	}
	return json.Unmarshal(data, (*json.Number)(s))
}

const longestInterval = 366 * 24 * time.Hour

func mapPrices(ctx context.Context, program string, zone *time.Location, body []byte) (payload price.Payload, err error) {
	results, err := mapping.Run[mapped](ctx, program, body)
	if err != nil {
		return payload, err
	}
	var points []price.Point
	for i, r := range results {
		if r.Note != "" && r == (mapped{Note: r.Note}) {
			payload.Note = fault.Storable(r.Note[:min(len(r.Note), 500)])
			continue
		}
		point, err := r.point(zone)
		if err != nil {
			return payload, fault.New(fault.Invalid, "result %d of the mapping: %v", i+1, err)
		}
		points = append(points, point)
	}
	slices.SortStableFunc(points, func(a, b price.Point) int { return a.Start.Compare(b.Start) })
	points = slices.CompactFunc(points, func(a, b price.Point) bool {
		return a.Start.Equal(b.Start) && a.End.Equal(b.End) && a.Void == b.Void && a.Value.Equal(b.Value)
	})
	if err := inferEnds(points, zone); err != nil {
		return payload, err
	}
	// A null is a gap that may yet fill.
	payload.Curves = []price.Curve{{Points: slices.DeleteFunc(points, func(p price.Point) bool { return p.Void })}}
	return payload, nil
}

func (m mapped) point(zone *time.Location) (p price.Point, err error) {
	if p.Start, err = instant("start", string(m.Start), zone); err == nil && m.End != "" {
		p.End, err = instant("end", string(m.End), zone)
	}
	if p.Void = m.Price == ""; err == nil && !p.Void {
		p.Value, err = reply.Decimal("price", string(m.Price))
	}
	return p, err
}

// instant reads Unix seconds or milliseconds, RFC 3339, or a time or date without an offset, which is in zone.
func instant(name, text string, zone *time.Location) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if number, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
		if t, err = time.Unix(int64(number), 0), nil; number > 1e11 { // as seconds, that would be the year 5138
			t = time.UnixMilli(int64(number))
		}
	}
	local := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if err != nil {
			t, err = time.ParseInLocation(layout, local, zone)
		}
	}
	if err != nil || t.Year() < 1990 || t.Year() > 2100 {
		return t, fault.New(fault.Invalid, "%s %.40q is no time between 1990 and 2100", name, text)
	}
	return t.UTC().Truncate(time.Second), nil
}

// step returns the length of the interval at i: the shortest distance between starts up to two points
// away on the side where it has a neighbour, so that neither a gap beside it nor the list's end stretches it.
func step(points []price.Point, i int) time.Duration {
	length := 2 * longestInterval
	first := max(min(i-1, len(points)-3), 0)
	for j := first; j < first+2 && j+1 < len(points); j++ {
		length = min(length, points[j+1].Start.Sub(points[j].Start))
	}
	return length
}

// inferEnds gives each point without an end its step. Days, months and years follow the calendar of zone.
func inferEnds(points []price.Point, zone *time.Location) error {
	for i := range points {
		p := &points[i]
		if p.End.IsZero() {
			length := step(points, i)
			p.End = p.Start.Add(length)
			if by, ok := map[meter.Resolution][3]int{meter.P1Y: {1, 0, 0}, meter.P1M: {0, 1, 0}, meter.P1D: {0, 0, 1}}[meter.ResolutionOf(length)]; ok {
				p.End = p.Start.In(zone).AddDate(by[0], by[1], by[2]).UTC()
			}
			if i+1 < len(points) {
				p.End = calendar.Earliest(p.End, points[i+1].Start)
			}
		}
		at := p.Start.Format(time.RFC3339)
		if i+1 < len(points) && (p.End.After(points[i+1].Start) || p.Start.Equal(points[i+1].Start)) {
			return fault.New(fault.Invalid, "two values overlap at %s; in the hour that repeats in autumn, times need an offset", at)
		}
		if length := p.End.Sub(p.Start); length <= 0 || length > longestInterval {
			return fault.New(fault.Invalid, "the interval from %s needs an end that is after its start, by at most a year", at)
		}
	}
	return nil
}
