package enedis

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const maxWarnings = 20

var (
	units = map[string]struct {
		power  bool
		perKWh int64
	}{"w": {true, 1000}, "kw": {true, 1}, "wh": {false, 1000}, "kwh": {false, 1}}
	steps = map[text]time.Duration{
		"PT5M": 5 * time.Minute, "PT10M": 10 * time.Minute, "PT15M": 15 * time.Minute, "PT30M": 30 * time.Minute, "PT60M": time.Hour, "PT1H": time.Hour,
	}
	valuePattern = regexp.MustCompile(`^\d{1,9}(\.\d{1,18})?$`)
)

// row is a point as either generation writes it.
type row struct {
	V, D, P, N  text
	Value, Date text
	Length      text `json:"interval_length"`
	Nature      text `json:"measure_type"`
}

type reading struct {
	meter.Point
	row row
	raw json.RawMessage
}

func (r *reply) warn(format string, args ...any) {
	if n := len(r.payload.Warnings); n < maxWarnings {
		r.payload.Warnings = append(r.payload.Warnings, fmt.Sprintf(format, args...))
	} else if n == maxWarnings {
		r.payload.Warnings = append(r.payload.Warnings, "more was left out")
	}
}

// readings returns the sound rows of a measure in order of time, and warns of the others.
func (r *reply) readings(m measure) (sound []reading) {
	all := r.placed(m)
	for i, each := range all {
		err := each.measure(m, nearest(all, i))
		if last := len(sound) - 1; err == nil && last >= 0 && each.Start.Before(sound[last].End) {
			err = errors.New("it overlaps the row before")
		}
		if err != nil {
			r.warn("the row of %.30q was left out: %v", each.row.D, err)
			continue
		}
		switch each.Quality = meter.Measured; {
		case each.row.N != "" && each.row.N != "B":
			each.Quality = meter.Estimated
		case each.row.N == "" && r.Stage == "BEST":
			each.Quality = meter.Adjusted
		}
		sound = append(sound, each)
	}
	return sound
}

// placed gives each row its end, and a daily one its start too, and sorts them.
func (r *reply) placed(m measure) (placed []reading) {
	var all []reading
	for i, raw := range m.Rows {
		var in row
		if json.Unmarshal(raw, &in) != nil {
			r.warn("row %d was left out: it is not an object", i+1)
			continue
		}
		all = append(all, reading{raw: raw, row: row{V: cmp.Or(in.V, in.Value), D: cmp.Or(in.D, in.Date), P: cmp.Or(in.P, in.Length, r.Step), N: cmp.Or(in.N, in.Nature)}})
	}
	falling := 0
	for i := 1; i < len(all); i++ {
		falling += cmp.Compare(all[i-1].row.D, all[i].row.D)
	}
	if falling > 0 {
		slices.Reverse(all)
	}
	var previous time.Time
	for _, each := range all {
		label := string(each.row.D)
		day := calendar.Date(label[:min(len(label), len(time.DateOnly))])
		if day.Valid() && (each.row.P == "P1D" || (each.row.P == "" && label == string(day))) {
			span := day.Through(day, paris)
			each.Start, each.End = span.From.UTC(), span.To.UTC()
		} else if each.End = instant(label, previous); each.End.IsZero() {
			r.warn("the row of %.30q was left out: that is not a time", label)
			continue
		}
		previous, placed = each.End, append(placed, each)
	}
	slices.SortStableFunc(placed, func(a, b reading) int { return a.End.Compare(b.End) })
	return placed
}

// instant reads a label in Paris time, or returns zero. One that the clocks repeat is summer time unless the row before is that late already.
func instant(label string, previous time.Time) time.Time {
	label = strings.Replace(label, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05-0700"} {
		if t, err := time.Parse(layout, label); err == nil {
			return t.UTC().Truncate(time.Second)
		}
	}
	wall, err := time.Parse("2006-01-02T15:04:05", label)
	if err != nil {
		return time.Time{}
	}
	wall = wall.Truncate(time.Second)
	summer, winter := wall.Add(-2*time.Hour), wall.Add(-time.Hour)
	if summer.In(paris).IsDST() && (winter.In(paris).IsDST() || previous.Before(summer)) {
		return summer
	}
	return winter
}

// nearest returns the distance from a row to its closest neighbour, which is its step if it names none.
func nearest(all []reading, i int) time.Duration {
	distance := 24 * time.Hour
	for _, j := range []int{i - 1, i + 1} {
		if j >= 0 && j < len(all) && !all[j].End.Equal(all[i].End) {
			distance = min(distance, all[j].End.Sub(all[i].End).Abs())
		}
	}
	return distance
}

// measure sets the start and the kWh.
func (r *reading) measure(m measure, nearest time.Duration) error {
	unit := units[m.unit()]
	if r.Start.IsZero() {
		step := steps[cmp.Or(r.row.P, text(fmt.Sprintf("PT%gM", nearest.Minutes())))]
		if step == 0 {
			return fmt.Errorf("its step %.20q is missing or unknown", r.row.P)
		}
		r.Start = r.End.Add(-step)
	} else if unit.power {
		return errors.New("a day's power is no energy")
	}
	if !valuePattern.MatchString(string(r.row.V)) {
		return fmt.Errorf("its value %.20q is not an amount", r.row.V)
	}
	value, err := decimal.NewFromString(string(r.row.V))
	divisor := unit.perKWh
	if unit.power {
		value, divisor = value.Mul(decimal.NewFromInt(int64(r.End.Sub(r.Start)/time.Minute))), divisor*60
	}
	r.Value = value.DivRound(decimal.NewFromInt(divisor), 9)
	return cmp.Or(err, r.Check())
}
