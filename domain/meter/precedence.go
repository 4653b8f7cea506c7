package meter

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/shopspring/decimal"
)

// storedSeries is a row of meter_series.
type storedSeries struct {
	ID         int64
	Origin     Origin
	Quantity   Quantity
	Direction  Direction
	Resolution Resolution
}

func (s storedSeries) reading(p Point) Reading {
	return Reading{Point: p, Quantity: s.Quantity, Direction: s.Direction, Resolution: s.Resolution}
}

// coarseness orders lengths. All lengths that count as one resolution tie, and
// so do all that lie between the same two resolutions.
func coarseness(length time.Duration) int {
	for i, l := range lengths {
		switch {
		case length < l.shortest:
			return 2 * i
		case length <= l.longest:
			return 2*i + 1
		}
	}
	return 2 * len(lengths)
}

// layer is readings of one series that share a place in the precedence.
type layer struct {
	series     storedSeries
	coarseness int
}

// stack holds the competing readings of one quantity and direction, each layer in order of time.
type stack map[layer][]sample

func (st stack) add(series storedSeries, row dayRow) {
	for _, s := range row.appendSamples(nil) {
		l := layer{series, coarseness(s.length())}
		st[l] = append(st[l], s)
	}
}

// layers returns the layers in order of precedence: the finer first, and then by origin.
func (st stack) layers() []layer {
	return slices.SortedFunc(maps.Keys(st), func(a, b layer) int {
		return cmp.Or(
			cmp.Compare(a.coarseness, b.coarseness),
			cmp.Compare(slices.Index(origins, a.series.Origin), slices.Index(origins, b.series.Origin)),
			cmp.Compare(a.series.Resolution, b.series.Resolution))
	})
}

// needs returns the span that must be loaded to resolve the window as if all
// time were: what is left of a reading depends on all better ones that it overlaps.
func (st stack) needs(window span) span {
	for _, l := range slices.Backward(st.layers()) {
		reach := window
		for _, s := range st[l] {
			if s.overlaps(window) {
				reach = reach.union(s.span)
			}
		}
		window = reach
	}
	return window
}

// resolve returns readings in order and without overlap: the best layer whole,
// and of each further one only what the better ones leave uncovered.
func (st stack) resolve() []Reading {
	var taken []Reading
	for _, l := range st.layers() {
		better := taken
		for _, s := range st[l] {
			from := sort.Search(len(better), func(i int) bool { return better[i].End.Unix() > s.start })
			to := sort.Search(len(better), func(i int) bool { return better[i].Start.Unix() >= s.end })
			if from == to {
				taken = append(taken, l.series.reading(s.point()))
			} else {
				taken = append(taken, remainder(l.series, s, better[from:to])...)
			}
		}
		slices.SortFunc(taken, compareReadings)
	}
	return taken
}

// sharePlaces is how finely a value is divided, unless it has more places itself.
const sharePlaces = 6

// share returns what falls on part of whole seconds, at an even rate.
func share(value decimal.Decimal, part, whole int64) decimal.Decimal {
	if part == whole {
		return value
	}
	places := int32(sharePlaces)
	for !value.Truncate(places).Equal(value) {
		places++
	}
	quotient, _ := value.Mul(decimal.NewFromInt(part)).QuoRem(decimal.NewFromInt(whole), places)
	return quotient
}

// remainder returns estimates for the parts of s that the better readings leave
// uncovered. They carry what s counted beyond those, so the period adds up to s.
func remainder(series storedSeries, s sample, better []Reading) []Reading {
	var gaps []span
	at, uncovered := s.start, s.seconds()
	for _, b := range better {
		covered := b.span().within(s.span)
		if at < covered.start {
			gaps = append(gaps, span{at, covered.start})
		}
		at, uncovered = covered.end, uncovered-covered.seconds()
	}
	if uncovered == 0 {
		return nil
	}
	if at < s.end {
		gaps = append(gaps, span{at, s.end})
	}
	left := s.value.decimal()
	for _, b := range better {
		left = left.Sub(share(b.Value, b.span().within(s.span).seconds(), b.span().seconds()))
	}
	if left.IsNegative() && s.value.units >= 0 && series.Direction != Net {
		return nil // the sources disagree, and the better ones already count more than s
	}
	quality := worse(qualities[s.quality], Estimated)
	estimates := make([]Reading, len(gaps))
	for i, gap := range gaps {
		value := share(left, gap.seconds(), uncovered)
		left, uncovered = left.Sub(value), uncovered-gap.seconds()
		estimates[i] = series.reading(Point{Start: instant(gap.start), End: instant(gap.end), Value: value, Quality: quality})
		estimates[i].Resolution = ResolutionOf(gap.length())
	}
	return estimates
}

func worse(a, b Quality) Quality {
	return qualities[max(slices.Index(qualities, a), slices.Index(qualities, b))]
}
