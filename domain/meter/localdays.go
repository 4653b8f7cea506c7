package meter

import "time"

const daySeconds = 24 * 60 * 60

// span is the Unix seconds from start up to, but without, end.
type span struct{ start, end int64 }

func (s span) seconds() int64        { return s.end - s.start }
func (s span) overlaps(o span) bool  { return s.start < o.end && o.start < s.end }
func (s span) holds(at int64) bool   { return s.start <= at && at < s.end }
func (s span) union(o span) span     { return span{min(s.start, o.start), max(s.end, o.end)} }
func (s span) within(o span) span    { return span{max(s.start, o.start), min(s.end, o.end)} }
func (s span) length() time.Duration { return time.Duration(s.seconds()) * time.Second }

func instant(unix int64) time.Time { return time.Unix(unix, 0).UTC() }

// localDays works out the days of one zone. Days are numbered from 1970-01-01.
type localDays struct{ zone *time.Location }

func (c localDays) offset(at int64) int64 {
	_, offset := time.Unix(at, 0).In(c.zone).Zone()
	return int64(offset)
}

// dayStart returns a day's first instant. time.Date would not do: some zones
// skip or repeat midnight, and it then promises neither answer.
func (c localDays) dayStart(day int64) int64 {
	midnight := day * daySeconds
	before, after := c.offset(midnight-daySeconds), c.offset(midnight+daySeconds)
	if before != after && c.offset(midnight-before) != before && c.offset(midnight-after) == after {
		return midnight - after
	}
	return midnight - before
}

func (c localDays) dayOf(at int64) int64 {
	day := at/daySeconds + 1
	for c.dayStart(day) > at {
		day--
	}
	return day
}

// bucket returns the local period of resolution r that holds the instant.
func (c localDays) bucket(r Resolution, at int64) span {
	day := c.dayOf(at)
	year, month, _ := instant(day * daySeconds).Date()
	monthStart := func(m time.Month) int64 {
		return c.dayStart(time.Date(year, m, 1, 0, 0, 0, 0, time.UTC).Unix() / daySeconds)
	}
	switch r {
	case P1Y:
		return span{monthStart(time.January), monthStart(time.December + 1)}
	case P1M:
		return span{monthStart(month), monthStart(month + 1)}
	}
	whole := span{c.dayStart(day), c.dayStart(day + 1)}
	if r == P1D {
		return whole
	}
	step := int64(r.Nominal() / time.Second)
	start := at - (at-whole.start)%step
	return span{start, start + step}.within(whole)
}
