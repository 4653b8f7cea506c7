package espi

import (
	"cmp"
	"slices"

	"github.com/busbar-energy/busbar/domain/meter"
)

// series is a meter.Series whose points still know their readings.
type series struct {
	meter.Series
	amounts []*amount
}

// groups collects values by key, in the order in which the keys first come.
type groups[K comparable, V any] struct {
	keys   []K
	values map[K][]V
}

func (g *groups[K, V]) add(key K, values ...V) {
	if g.values == nil {
		g.values = map[K][]V{}
	}
	known, ok := g.values[key]
	if !ok {
		g.keys = append(g.keys, key)
	}
	g.values[key] = append(known, values...)
}

// channel is what the series of one flow share, whatever their resolution.
type channel struct {
	identifier string
	quantity   meter.Quantity
	direction  meter.Direction
}

func (f *feed) series() ([]*series, error) {
	points, err := f.deliveryPoints()
	if err != nil {
		return nil, err
	}
	var channels groups[channel, *amount]
	meters := map[string]meter.Identity{}
	for _, p := range points.keys {
		id, stable := p.identity(points.values[p])
		meters[id.Identifier] = cmp.Or(meters[id.Identifier], id)
		if !stable {
			f.omit(&points.values[p][0].readings[0], 0, "nothing in the file tells its meter from other customers' meters, so a file with other readings will be taken for another meter")
		}
		for _, b := range points.values[p] {
			how, _ := b.readingType.method()
			amounts, err := f.amounts(b, how)
			if err != nil {
				return nil, err
			}
			pointers := make([]*amount, len(amounts))
			for i := range amounts {
				pointers[i] = &amounts[i]
			}
			channels.add(channel{id.Identifier, units[b.readingType.uom].quantity, directions[b.readingType.flow]}, pointers...)
		}
	}

	var all []*series
	for _, c := range channels.keys {
		runs := byResolution(f.differences(channels.values[c]))
		for _, resolution := range runs.keys {
			amounts := runs.values[resolution]
			owner := amounts[0].reading.block.owner
			s := &series{Series: meter.Series{
				ID:    shorten(cmp.Or(owner.above("IntervalBlock"), owner.self, owner.id, c.identifier), 500),
				Meter: meters[c.identifier], Quantity: c.quantity, Direction: c.direction, Resolution: resolution,
			}}
			s.amounts = f.settle(amounts)
			all = append(all, s)
		}
	}
	return all, nil
}

// deliveryPoints groups the usable blocks by meter. If there are none because
// links are broken it fails, as an empty payload would pass for "no data yet".
func (f *feed) deliveryPoints() (points groups[deliveryPoint, *block], err error) {
	described := slices.ContainsFunc(f.entries, func(e *entry) bool { return e.point != nil })
	for _, e := range f.entries {
		for _, b := range e.blocks {
			var why string
			switch {
			case b.readingType == nil:
				why = "the unit is unknown, because the ReadingType is missing or ambiguous"
			case b.point == nil && described && b.servicePoint == "" && b.owner.above("MeterReading") == "":
				why = "the meter is unknown, because the link to the UsagePoint is missing or ambiguous"
			}
			if why == "" {
				_, why = b.readingType.method()
			} else if err == nil {
				err = f.invalid(b.open.from, "%s", why)
			}
			if why == "" {
				points.add(b.deliveryPoint(), b)
			} else {
				f.omit(&b.readings[0], len(b.readings), why)
			}
		}
	}
	if len(points.keys) > 0 {
		err = nil
	}
	return points, err
}

// byResolution groups amounts by their length. An odd one, such as a short
// first billing period, stays with the others of its MeterReading or meter.
func byResolution(amounts []*amount) (runs groups[meter.Resolution, *amount]) {
	type kind struct {
		owner      *entry
		resolution meter.Resolution
	}
	counts, usual, billed := map[kind]int{}, map[*entry]meter.Resolution{}, false
	for _, a := range amounts {
		k := kind{a.reading.block.owner, resolutionOf(a.end - a.start)}
		counts[k]++
		best := kind{k.owner, usual[k.owner]}
		if k != best && cmp.Or(cmp.Compare(counts[k], counts[best]), cmp.Compare(k.resolution.Nominal(), best.resolution.Nominal())) > 0 {
			usual[k.owner] = k.resolution
		}
		billed = billed || k.resolution == meter.P1M
	}
	for _, a := range amounts {
		length, common := a.end-a.start, usual[a.reading.block.owner]
		resolution := resolutionOf(length)
		switch odd := resolution == meter.Irregular; {
		case odd && length <= 3*int64(common.Nominal().Seconds()), resolution == meter.P1D && common == meter.P1M:
			resolution = common
		case odd && billed && length > day:
			resolution = meter.P1M
		}
		runs.add(resolution, a)
	}
	return runs
}

// settle puts amounts in order and leaves one for each moment.
func (f *feed) settle(amounts []*amount) []*amount {
	slices.SortFunc(amounts, func(a, b *amount) int {
		if a.start != b.start || a.end != b.end {
			return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
		}
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), slices.Compare(a.split[:], b.split[:]), cmp.Compare(b.position(), a.position()))
	})
	settled := make([]*amount, 0, len(amounts))
	for len(amounts) > 0 {
		n := 1
		for n < len(amounts) && amounts[n].start == amounts[0].start && amounts[n].end == amounts[0].end {
			n++
		}
		a := f.combine(amounts[:n])
		amounts = amounts[n:]
		if len(settled) > 0 {
			switch last := settled[len(settled)-1]; {
			case last.end <= a.start:
			case last.method == asWritten && last.end-a.start <= (last.end-last.start)/20 && a.end > last.end:
				// Hosts overstate lengths by a second, by the hour of a clock change or by a bill's last day.
				last.end = a.start
			default:
				if a.position() > last.position() {
					settled[len(settled)-1], a = a, last
				}
				f.omit(a.reading, 1, "a reading later in the file overlaps the same time")
				continue
			}
		}
		settled = append(settled, a)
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
