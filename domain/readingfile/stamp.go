package readingfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// A stamp is a row's time or times in Unix seconds. While it is local, they are a wall clock's, as if that showed UTC.
type stamp struct {
	at, until int64
	kind      stampKind
	local     bool
	overnight bool // until has no date of its own, and may be on the next day
}

type stampKind uint8

const (
	eitherEnd stampKind = iota
	startOnly
	endOnly
	bothEnds
)

// stampOf joins a row's columns of dates and times. It also returns the zone that their headings name.
func (d *decoder) stampOf(row sheet.Row) (s stamp, zone *time.Location, err error) {
	var plain, start, end spelled.Moment
	for _, c := range d.times {
		text := row.Cell(c.index)
		switch zone = cmp.Or(zone, c.zone); {
		case text == "":
			err = errors.New("it is empty")
		case c.ranges:
			if first, last, is := cutRange(text); is {
				err = cmp.Or(d.join(&start, first), d.join(&end, last))
			} else {
				err = fmt.Errorf("%.40q is not a range such as 14:00-14:15", text)
			}
		case c.role == roleStart:
			err = d.join(&start, text)
		case c.role == roleEnd:
			err = d.join(&end, text)
		default:
			err = d.join(&plain, text)
		}
		if err != nil {
			return s, nil, fmt.Errorf("%.40s: %w", c.heading, err)
		}
	}
	var none spelled.Moment
	first := fill(start, plain)
	switch {
	case start == none && end == none:
		s.kind = eitherEnd
	case end == none:
		s.kind = startOnly
	case start == none && (!plain.HasDay || !plain.HasClock && !end.HasDay):
		s.kind, first = endOnly, fill(end, plain)
	default:
		s.kind, s.overnight = bothEnds, !end.HasDay
		if !end.HasDay {
			end.Day = first.Day
		}
		if !end.HasOffset {
			end.Offset = first.Offset
		} else if !first.HasOffset {
			return s, nil, errors.New("the end has an offset and the start has none")
		}
		s.until = end.Day + end.Clock - end.Offset
	}
	if !first.HasDay {
		return s, nil, errors.New("it has a time but no date")
	}
	d.hasClock = d.hasClock || first.HasClock || end.HasClock
	s.at, s.local = first.Day+first.Clock-first.Offset, !first.HasOffset
	return s, zone, nil
}

// fill returns m with what it lacks from other.
func fill(m, other spelled.Moment) spelled.Moment {
	if !m.HasDay {
		m.Day, m.HasDay = other.Day, other.HasDay
	}
	if !m.HasClock || m.Clock == 0 && !m.HasOffset && other.HasClock && !other.HasDay { // a date may be written with its midnight
		m.Clock, m.HasClock, m.Offset, m.HasOffset = other.Clock, other.HasClock, other.Offset, other.HasOffset
	}
	return m
}

func (d *decoder) join(into *spelled.Moment, text string) error {
	m, err := d.table.Moment(text, &d.moments)
	if err != nil {
		var other error
		if m, other = d.table.Moment(text, &d.anyOrder); other != nil {
			return err
		}
		d.ask("dateOrder", "does the day or the month come first in %q?", text)
	}
	*into = fill(*into, m)
	if m.HasDay && m.Day != into.Day || m.HasClock && m.Clock != into.Clock {
		return fmt.Errorf("%.40q is not the time that another column has; ignore one of them", text)
	}
	return nil
}

// instants returns, in order, those at which a zone's clocks show wall: none in the hour that spring skips, and two in the one that
// autumn repeats. An interval may also end at what the clocks showed just as they were changed.
func instants(wall int64, zone *time.Location, isEnd bool) []int64 {
	offset := func(at int64) int64 {
		_, seconds := time.Unix(at, 0).In(zone).Zone()
		return int64(seconds)
	}
	before, after := offset(wall-day), offset(wall+day)
	if before == after {
		return []int64{wall - before}
	}
	return slices.DeleteFunc([]int64{wall - max(before, after), wall - min(before, after)}, func(at int64) bool {
		return at+offset(at) != wall && (!isEnd || at+offset(at-1) != wall)
	})
}

// placeLocal turns a track's local times, which are oldest first, into instants. It drops those that it cannot place.
func (d *decoder) placeLocal(t *track, isEnd bool) {
	placed := make([]int64, len(t.entries))
	for i := 0; i < len(t.entries); {
		n := 0
		for i+n < len(t.entries) && t.entries[i+n].local && max(t.entries[i+n].at-t.entries[i].at, t.entries[i].at-t.entries[i+n].at) < day &&
			len(instants(t.entries[i+n].at, t.zone, isEnd)) == 2 {
			n++
		}
		if e := &t.entries[i]; n > 0 {
			d.placeRepeated(t, i, i+n, isEnd, placed)
		} else if !e.local {
			placed[i] = e.at
		} else if found := instants(e.at, t.zone, isEnd); len(found) == 1 {
			placed[i] = found[0]
		} else if !d.hasClock { // a day whose midnight is skipped
			placed[i] = instants(e.at, t.zone, true)[0]
		} else if e.unit != nil && e.value.IsZero() { // a filler
			e.row = 0
		} else {
			d.drop(e, "%s does not exist in %s, where the clocks go forward", wallText(e.at), t.zone)
		}
		i += max(n, 1)
	}
	for i := range t.entries {
		e := &t.entries[i]
		if e.kind == bothEnds && e.row > 0 {
			d.placeEnd(t, e, placed[i])
		}
		e.at = placed[i]
	}
	t.sweep()
}

// placeRepeated places the rows of a repeated hour by their order: the first of two is summer's, and so is all before the clock turns back.
func (d *decoder) placeRepeated(t *track, from, to int, isEnd bool, placed []int64) {
	run := t.entries[from:to]
	turn, count, seen := -1, map[int64]int{}, map[int64]int{}
	for i, e := range run {
		if count[e.at]++; turn < 0 && i > 0 && e.at <= run[i-1].at {
			turn = i
		}
	}
	switch last := len(t.entries); {
	case turn >= 0:
	case to == last && from > 0: // the file ends before the clock turns back
		turn = len(run)
	case from == 0 && to < last:
		turn = 0
	}
	for i := range run {
		e, pass := &run[i], 0
		switch {
		case turn < 0 || count[e.at] > 2:
			d.drop(e, "%s happens twice in %s, and the order of the rows does not tell which this is; add its offset", wallText(e.at), t.zone)
		case count[e.at] == 2:
			pass = seen[e.at]
		case i >= turn:
			pass = 1
		}
		seen[e.at]++
		placed[from+i] = instants(e.at, t.zone, isEnd)[pass]
	}
}

// placeEnd takes the first instant after the start that an entry's end can mean.
func (d *decoder) placeEnd(t *track, e *entry, start int64) {
	if !e.local {
		if e.overnight && e.until <= start {
			e.until += day
		}
		return
	}
	if short := -e.until%300 + 300; e.at%300 == 0 && (short == 1 || short == 60) && e.until-e.at > 60 { // 00:00 to 00:14
		e.until += short
	}
	ends := instants(e.until, t.zone, true)
	if e.overnight && e.until <= e.at {
		ends = append(ends, instants(e.until+day, t.zone, true)...)
	}
	if i := slices.IndexFunc(ends, func(at int64) bool { return at > start }); i >= 0 {
		e.until = ends[i]
	} else {
		d.drop(e, "its end, %s, is not after its start, or does not exist in %s", wallText(e.until), t.zone)
	}
}

func wallText(wall int64) string { return time.Unix(wall, 0).UTC().Format("2006-01-02 15:04") }

// drop marks an entry for the next sweep, and refuses its row if it has a value.
func (d *decoder) drop(e *entry, format string, args ...any) {
	if e.unit != nil && e.row > 0 {
		d.refuse(e.row, format, args...)
	}
	e.row = 0
}

func (t *track) sweep() {
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool { return e.row == 0 })
}
