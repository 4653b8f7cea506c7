package readingfile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
)

// addSeries gives a track's entries their intervals, and adds a series for each resolution among them.
func (d *decoder) addSeries(t *track) {
	if !slices.ContainsFunc(t.entries, func(e entry) bool { return e.unit != nil }) {
		return
	}
	t.orient()
	kind := d.kindOf(t)
	if !d.hasClock && (kind == bothEnds || kind == endOnly) {
		d.settleEndDates(t)
	}
	if kind == endOnly {
		t.closeDays()
	}
	if t.zone == nil {
		if slices.ContainsFunc(t.entries, func(e entry) bool { return e.local }) {
			d.ask("timeZone", "in which zone are the times, such as Europe/Prague or UTC?")
		}
		t.zone = time.UTC
	}
	d.placeLocal(t, kind == endOnly)
	slices.SortStableFunc(t.entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
	switch {
	case d.answers.Values == counter:
		d.subtract(t, kind)
	case kind != bothEnds:
		d.measure(t, kind == endOnly)
	}
	if t.sweep(); len(d.Questions) == 0 {
		d.emit(t)
	}
}

// orient puts a track that runs from newest to oldest the other way round.
func (t *track) orient() {
	rising := 0
	for i := 1; i < len(t.entries); i++ {
		rising += cmp.Compare(t.entries[i].at, t.entries[i-1].at)
	}
	if rising < 0 {
		slices.Reverse(t.entries)
	}
}

func (d *decoder) kindOf(t *track) stampKind {
	switch kind := t.entries[0].kind; {
	case kind != eitherEnd:
		return kind
	case d.answers.Values == counter:
		return startOnly
	case !d.hasClock && (d.answers.Interval == string(meter.P1D) || t.shortestGap() == day): // a date stands for its day
		return startOnly
	case d.answers.Stamps == roleEnd:
		return endOnly
	case d.answers.Stamps == "":
		d.ask("stamps", "is each time the start or the end of its interval?")
	}
	return startOnly
}

// shortestGap is 0 if there are no two times.
func (t *track) shortestGap() (shortest int64) {
	for i := 1; i < len(t.entries); i++ {
		if gap := t.entries[i].at - t.entries[i-1].at; gap > 0 && (shortest == 0 || gap < shortest) {
			shortest = gap
		}
	}
	return shortest
}

// settleEndDates moves an end date that is the period's last day to the midnight after it.
func (d *decoder) settleEndDates(t *track) {
	var last, next bool
	for i, e := range t.entries {
		if e.kind == bothEnds {
			follows := func(gap int64) bool { return i > 0 && e.at == t.entries[i-1].until+gap }
			last, next = last || e.until == e.at || follows(day), next || follows(0)
		}
	}
	if last == next {
		if last = d.answers.EndDate == included; d.answers.EndDate == "" {
			d.ask("endDate", "does the end date belong to its period?")
		}
	}
	for i := 0; last && i < len(t.entries); i++ {
		if e := &t.entries[i]; e.kind == bothEnds {
			e.until += day
		} else {
			e.at += day
		}
	}
}

// closeDays reads the 00:00 that follows the other times of its own date as 24:00.
func (t *track) closeDays() {
	for i := 1; i < len(t.entries); i++ {
		if e, before := &t.entries[i], t.entries[i-1].at; e.local && e.at%day == 0 && e.at+day-before <= 3600 && e.at+day > before {
			e.at += day
		}
	}
}

// step returns the one resolution that the gaps between a track's times allow, or "".
func (t *track) step() meter.Resolution {
	shortest := t.shortestGap()
	step := resolutionOf(shortest)
	if step == meter.Irregular {
		return ""
	}
	previous, repeats := step, 0
	for i := 1; i < len(t.entries); i++ {
		gap := t.entries[i].at - t.entries[i-1].at
		if gap == 0 {
			continue
		}
		resolution := resolutionOf(gap)
		if repeats++; resolution != previous {
			previous, repeats = resolution, 1
		}
		// Three equal gaps in a row are rather longer intervals than missing rows.
		if resolution != step && resolution != meter.Irregular && repeats >= 3 || gap%min(shortest, 3600) != 0 {
			return ""
		}
	}
	return step
}

func resolutionOf(seconds int64) meter.Resolution {
	return meter.ResolutionOf(time.Duration(seconds) * time.Second)
}

// measure gives entries that have one time their other one.
func (d *decoder) measure(t *track, isEnd bool) {
	step := cmp.Or(meter.Resolution(d.answers.Interval), t.step())
	if step == "" {
		d.ask("interval", "how long is each interval? The times do not tell")
		return
	}
	sign := 1
	if isEnd {
		sign = -1
		slices.Reverse(t.entries)
	}
	next := 0
	for i := range t.entries {
		e := &t.entries[i]
		for next < len(t.entries) && (next <= i || t.entries[next].at == e.at) {
			next++
		}
		switch {
		case next < len(t.entries) && (step == between || resolutionOf(int64(sign)*(t.entries[next].at-e.at)) == step):
			e.until = t.entries[next].at
		case step == between:
			d.drop(e, "no row beyond it tells how long its interval is")
		default:
			e.until = shift(time.Unix(e.at, 0).In(t.zone), step, sign).Unix()
		}
		if isEnd {
			e.at, e.until = e.until, e.at
		}
	}
	if isEnd {
		slices.Reverse(t.entries)
	}
}

func shift(at time.Time, step meter.Resolution, sign int) time.Time {
	if by, is := map[meter.Resolution][3]int{meter.P1Y: {1, 0, 0}, meter.P1M: {0, 1, 0}, meter.P1D: {0, 0, 1}}[step]; is {
		return at.AddDate(sign*by[0], sign*by[1], sign*by[2])
	}
	return at.Add(time.Duration(sign) * step.Nominal())
}

// subtract turns the states of a counter into the amounts between them.
func (d *decoder) subtract(t *track, kind stampKind) {
	var before entry
	for i := range t.entries {
		e := &t.entries[i]
		if kind == bothEnds {
			e.at = e.until
		}
		state := *e
		switch {
		case e.unit == nil:
			continue
		case e.unit.perHour || before.unit != nil && before.unit != e.unit:
			d.drop(e, "a counter needs one unit of energy or volume, not %s", e.unit.name)
			continue
		case before.unit == nil, e.at == before.at && e.value.Equal(before.value):
			e.row = 0
		case e.value.LessThan(before.value):
			d.drop(e, "the counter falls from %s to %s, so the amount since row %d is unknown", before.value, e.value, before.row)
		default:
			e.at, e.until, e.value = before.at, state.at, state.value.Sub(before.value)
		}
		before = state
	}
}

// emit refuses both of two entries that overlap, unless they are the same.
func (d *decoder) emit(t *track) {
	groups := map[meter.Resolution][]*entry{}
	var order []meter.Resolution
	for i := range t.entries {
		e := &t.entries[i]
		if e.unit == nil {
			continue
		}
		e.value = e.unit.amount(e.value, e.until-e.at)
		if err := e.point().Check(); err != nil {
			d.drop(e, "%v", err)
			continue
		}
		resolution := resolutionOf(e.until - e.at)
		group := groups[resolution]
		if len(group) == 0 {
			order = append(order, resolution)
		} else if last := group[len(group)-1]; e.at < last.until {
			if e.at == last.at && e.until == last.until && e.value.Equal(last.value) && last.row > 0 {
				continue
			}
			const clash = "the file has another value for the time from %s"
			d.drop(last, clash, time.Unix(e.at, 0).In(t.zone).Format(time.RFC3339))
			d.drop(e, clash, time.Unix(e.at, 0).In(t.zone).Format(time.RFC3339))
			e.until = max(e.until, last.until)
		}
		groups[resolution] = append(group, e)
	}
	for _, resolution := range order {
		points := make([]meter.Point, 0, len(groups[resolution]))
		for _, e := range groups[resolution] {
			if e.row > 0 {
				points = append(points, e.point())
			}
		}
		if len(points) > 0 {
			id := fmt.Sprintf("%s/%s/%s/%s", t.meter.Identifier, t.quantity, t.direction, resolution)
			d.Series = append(d.Series, meter.Series{ID: id, Meter: *t.meter, Quantity: t.quantity, Direction: t.direction, Resolution: resolution, Points: points})
		}
	}
}

func (e *entry) point() meter.Point {
	return meter.Point{Start: time.Unix(e.at, 0).UTC(), End: time.Unix(e.until, 0).UTC(), Value: e.value, Quality: e.quality}
}
