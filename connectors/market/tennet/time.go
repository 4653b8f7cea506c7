package tennet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// The steps that follow the calendar rather than elapsed time.
const (
	day   = 24 * time.Hour
	month = 30 * day
)

var (
	amsterdam = calendar.ZoneOrUTC("Europe/Amsterdam")
	// clockLayouts are TenneT's own, and then what a Dutch or German spreadsheet makes of them.
	clockLayouts = []string{
		"2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02 15:04:05",
		"2-1-2006 15:04", "2-1-2006 15:04:05", "2.1.2006 15:04", "2.1.2006 15:04:05",
	}
)

// label is a time as a reply spells it: an instant, or else what Amsterdam's clocks showed, held as if in UTC.
type label struct {
	time.Time
	local bool
}

func readLabel(name, text string, utc bool) (label, error) {
	if t, err := reply.Time(name, text, time.RFC3339, "2006-01-02T15:04Z07:00"); err == nil {
		return label{Time: t.Truncate(time.Second)}, nil
	}
	t, err := reply.Time(name, text, clockLayouts...)
	return label{t.Truncate(time.Second), !utc}, err
}

// place returns each row's interval and their common length. An end label cannot be trusted
// across a clock change, so the length is the one that most rows have.
func place(rows []row) (intervals []calendar.Span, step time.Duration, err error) {
	starts, lengths, votes := make([]label, len(rows)), make([]time.Duration, len(rows)), map[time.Duration]int{}
	for i, r := range rows {
		var end label
		if starts[i], err = readLabel("the start", r.start, r.utc); err == nil {
			end, err = readLabel("the end", r.end, r.utc)
		}
		if err != nil {
			return nil, 0, reply.At(err, "%s", r.place)
		}
		lengths[i] = nominal(end.Sub(starts[i].Time))
		votes[lengths[i]]++
	}
	step = slices.MaxFunc(slices.Collect(maps.Keys(votes)), func(a, b time.Duration) int {
		return cmp.Or(cmp.Compare(min(max(a, 0), 1), min(max(b, 0), 1)), cmp.Compare(votes[a], votes[b]), cmp.Compare(b, a))
	})
	if step <= 0 || (step > day && step != month) {
		return nil, 0, reply.Invalid("%s: %s to %s is not a month, a day or a part of one", rows[0].place, reply.Quote(rows[0].start), reply.Quote(rows[0].end))
	}
	intervals = make([]calendar.Span, len(rows))
	for i, r := range rows {
		from, err := starts[i].instant(r.index, step)
		if err != nil {
			return nil, 0, reply.At(err, "%s", r.place)
		}
		to := from.Add(step)
		switch step {
		case day:
			to = from.In(amsterdam).AddDate(0, 0, 1).UTC()
		case month:
			to = from.In(amsterdam).AddDate(0, 1, 0).UTC()
		}
		if lengths[i] != step && offset(from.Add(-time.Hour)) == offset(to.Add(time.Hour)) {
			return nil, 0, reply.Invalid("%s: %s to %s is not as long as the other intervals", r.place, reply.Quote(r.start), reply.Quote(r.end))
		}
		intervals[i] = calendar.Span{From: from, To: to}
	}
	return intervals, step, nil
}

func nominal(length time.Duration) time.Duration {
	switch {
	case (length - day).Abs() <= time.Hour:
		return day
	case length >= 28*day-time.Hour && length <= 31*day+time.Hour:
		return month
	}
	return length
}

func offset(t time.Time) time.Duration {
	_, seconds := t.In(amsterdam).Zone()
	return time.Duration(seconds) * time.Second
}

// instant returns the label's moment. In the hour that autumn repeats, the row's number in its day tells which.
func (l label) instant(index string, step time.Duration) (time.Time, error) {
	if !l.local {
		return l.Time, nil
	}
	candidates := slices.DeleteFunc([]time.Time{l.Add(-2 * time.Hour), l.Add(-time.Hour)}, func(t time.Time) bool { return !t.Add(offset(t)).Equal(l.Time) })
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	clock := l.Format("2006-01-02 15:04:05")
	if len(candidates) == 0 {
		return time.Time{}, reply.Invalid("%s does not exist in Amsterdam, where the clocks skip that hour", clock)
	}
	number, _ := strconv.ParseInt(index, 10, 32) // 0 fits neither
	counted := time.Date(l.Year(), l.Month(), l.Day(), 0, 0, 0, 0, amsterdam).Add(time.Duration(number-1) * step).UTC()
	if !slices.ContainsFunc(candidates, counted.Equal) {
		return time.Time{}, reply.Invalid("%s comes twice in Amsterdam, and the isp or sequence %s does not tell which is meant", clock, reply.Quote(index))
	}
	return counted, nil
}
