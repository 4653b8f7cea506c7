package espi

import (
	"cmp"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
)

const (
	day             = 24 * 60 * 60
	earliest        = 631152000  // 1990
	latest          = 4102444800 // 2100
	longestDuration = 2 * 366 * day
	maxValueDigits  = 15 // as many as the schema's 48 bits can have
	maxAmountDigits = 12
)

// amount is a reading in its series' unit, with its interval in Unix seconds.
type amount struct {
	start, end int64
	value      decimal.Decimal
	quality    quality
	method     method
	split      split

	reading  *reading
	baseline *amount // the register reading that was subtracted
	addend   *amount // the next share that was added
}

func (a *amount) point() meter.Point {
	return meter.Point{Start: time.Unix(a.start, 0).UTC(), End: time.Unix(a.end, 0).UTC(), Value: a.value, Quality: qualities[a.quality]}
}

func (a *amount) position() int { return a.reading.whole.from }

// resolution forgives a length that is a second off, and counts billing periods of any usual length as months.
func (a *amount) resolution() meter.Resolution {
	length := a.end - a.start
	if rounded := (length + 1) / 60 * 60; length-rounded <= 1 {
		length = rounded
	}
	resolution := resolutionOf(length)
	if days := (length + day/2) / day; resolution == meter.Irregular && 2 <= days && days <= 100 && days != 7 {
		return meter.P1M
	}
	return resolution
}

func resolutionOf(seconds int64) meter.Resolution {
	return meter.ResolutionOf(time.Duration(min(seconds, longestDuration)) * time.Second)
}

// amounts converts the readings of a block that have a value and an interval.
func (f *feed) amounts(b *block, how method) ([]amount, error) {
	t, u := b.readingType, b.readingType.scaled()
	step := cmp.Or(b.step, t.intervalLength, absent)
	if step == absent && len(b.readings) == 1 {
		step = b.duration
	}
	amounts := make([]amount, 0, len(b.readings))
	next := b.start
	for i := range b.readings {
		r := &b.readings[i]
		start, duration := inSeconds(or(r.start, next), or(r.duration, step))
		if next = absent; start != absent && duration != absent {
			next = start + duration
		}
		switch {
		case r.value == nil:
			f.omit(r, 1, "no value is given")
			continue
		case start != absent && (start < earliest || start > latest):
			return nil, f.invalid(r.whole.from, "the start %d is not a Unix time between 1990 and 2100", start)
		case duration != absent && (duration < 0 || duration > longestDuration):
			return nil, f.invalid(r.whole.from, "the duration %d is not between 0 seconds and two years", duration)
		case next == absent || duration == 0 && how != fromRegister:
			f.omit(r, 1, "no start or no duration is given")
			continue
		}
		value, fits := r.value.over(duration, t, u)
		if !fits {
			return nil, f.invalid(r.whole.from, "the value %s with powerOfTenMultiplier %d is more than a meter can measure", r.value.stated, t.power)
		}
		a := amount{start: start, end: next, value: value, quality: cmp.Or(r.quality, t.quality), method: how, reading: r}
		for by := range a.split {
			a.split[by] = cmp.Or(r.split[by], t.split[by])
		}
		amounts = append(amounts, a)
	}
	return amounts, nil
}

func or(n, otherwise int64) int64 {
	if n == absent {
		return otherwise
	}
	return n
}

// inSeconds undoes milliseconds. Beside a start in milliseconds, hosts give the duration in either unit.
func inSeconds(start, duration int64) (int64, int64) {
	if start < earliest*1000 || start > latest*1000 {
		return start, duration
	}
	if duration > longestDuration || duration > 0 && duration%1000 == 0 && resolutionOf(duration/1000) != meter.Irregular {
		duration /= 1000
	}
	return start / 1000, duration
}

// differences replaces register readings, each the count at its interval's
// end, with the rise since the reading that ends where it starts.
func (f *feed) differences(all []*amount) []*amount {
	type moment struct {
		split split
		time  int64
	}
	counts := map[moment]*amount{}
	var registers, rises []*amount
	result := all[:0]
	for _, a := range all {
		if a.method == fromRegister {
			counts[moment{a.split, a.end}], registers = a, append(registers, a)
		} else {
			result = append(result, a)
		}
	}
	var unmatched []*amount
	for _, a := range registers {
		rise := *a
		if rise.baseline = counts[moment{a.split, a.start}]; rise.baseline == nil || a.start == a.end {
			unmatched = append(unmatched, a)
			continue
		}
		rise.value, rise.quality = a.value.Sub(rise.baseline.value), max(a.quality, rise.baseline.quality)
		if rise.value.IsNegative() {
			f.omit(a.reading, len(registers), "the values are marked as a running total, but they fall")
			return result
		}
		rises = append(rises, &rise)
	}
	if len(unmatched) > 0 {
		f.omit(unmatched[0].reading, len(unmatched), "a running total needs a duration and a reading just before it to give an amount")
	}
	return append(result, rises...)
}
