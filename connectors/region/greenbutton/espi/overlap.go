package espi

import (
	"cmp"
	"slices"

	"github.com/busbar-energy/busbar/domain/meter"
)

// combined sorts amounts and leaves one for each interval.
func (f *feed) combined(amounts []*amount) []*amount {
	slices.SortFunc(amounts, func(a, b *amount) int {
		if a.start != b.start || a.end != b.end {
			return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
		}
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), slices.Compare(a.split[:], b.split[:]), cmp.Compare(b.position(), a.position()))
	})
	all, from := amounts[:0], 0
	for i, a := range amounts {
		if next := i + 1; next == len(amounts) || amounts[next].start != a.start || amounts[next].end != a.end {
			all, from = append(all, f.combine(amounts[from:next])), next
		}
	}
	return all
}

// byResolution groups sorted amounts by their length. One of an odd length
// joins its neighbours, but only if it overlaps nothing, so that Clip cannot
// bring overlapping amounts into one series by removing those neighbours.
func byResolution(amounts []*amount) (runs groups[meter.Resolution, *amount]) {
	var reached int64
	var run meter.Resolution // of the amounts since from
	from := 0
	for i, a := range amounts {
		before, after := amounts[max(i-1, 0)], amounts[min(i+1, len(amounts)-1)]
		resolution := a.resolution()
		if (resolution == meter.Irregular || resolution == meter.P1D) && reached <= a.start && (after == a || a.end <= after.start) {
			if before == a {
				before = after
			} else if after == a {
				after = before
			}
			around := before.resolution()
			fits := resolution == meter.Irregular || around == meter.P1M
			if fits && around == after.resolution() && a.end-a.start <= 3*int64(around.Nominal().Seconds()) {
				resolution = around
			}
		}
		reached = max(reached, a.end)
		if i > 0 && resolution != run {
			runs.add(run, amounts[from:i]...)
			from = i
		}
		run = resolution
	}
	if len(amounts) > 0 {
		runs.add(run, amounts[from:]...)
	}
	return runs
}

// settle removes the overlaps between sorted amounts.
func (f *feed) settle(amounts []*amount) []*amount {
	settled := amounts[:1]
	for _, a := range amounts[1:] {
		switch last := settled[len(settled)-1]; {
		case last.end <= a.start:
			settled = append(settled, a)
		case last.method == asWritten && last.end-a.start <= (last.end-last.start)/20 && a.end > last.end:
			// Hosts overstate lengths by a second, by the hour of a clock change or by a bill's last day.
			last.end, settled = a.start, append(settled, a)
		default:
			if a.position() > last.position() {
				settled[len(settled)-1], a = a, last
			}
			f.omit(a.reading, 1, "a reading later in the file overlaps the same time")
		}
	}
	return settled
}

// rank orders the ways in which one interval can be reported: the whole before any set of shares.
func (a *amount) rank() int {
	rank := int(a.method) << len(a.split)
	for by, share := range a.split {
		if share != 0 {
			rank |= 1 << by
		}
	}
	return rank
}

// combine returns the amount of one interval: the sum of the best-ranked set of shares, each in its latest version.
func (f *feed) combine(same []*amount) *amount {
	total, share, value := same[0], same[0], same[0].value
	for _, a := range same[1:] {
		switch {
		case a.rank() != total.rank():
			f.omit(a.reading, 1, "the same interval is also given as a whole or in another form")
		case a.split != share.split:
			total.value, total.quality = total.value.Add(a.value), max(total.quality, a.quality)
			share.addend, share, value = a, a, a.value
		case !a.value.Equal(value):
			f.omit(a.reading, 1, "a reading later in the file gives another value for the same interval")
		}
	}
	return total
}
