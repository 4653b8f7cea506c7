package espi

import (
	"cmp"
	"slices"
	"strings"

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

func (f *feed) series(source string) ([]*series, error) {
	points, err := f.deliveryPoints()
	if err != nil {
		return nil, err
	}
	var channels groups[channel, *amount]
	meters := map[string]meter.Identity{}
	for _, p := range points.keys {
		id, stable := p.identity(points.values[p], source)
		meters[id.Identifier] = cmp.Or(meters[id.Identifier], id)
		if !stable {
			f.omit(&points.values[p][0].readings[0], 0, "nothing in the file tells its meter from other customers' meters, so a file with other readings will be taken for another meter")
		}
		for _, b := range points.values[p] {
			if t := b.readingType; t.uom == 72 && t.power == 3 && strings.HasPrefix(f.title, "Opower") {
				f.omit(&b.readings[0], 0, "some Opower exports label watt-hours as kWh; compare the total with a bill, as it may be 1000 times too high")
			}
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
		runs := byResolution(f.combined(f.differences(channels.values[c])))
		for _, resolution := range runs.keys {
			amounts := runs.values[resolution]
			owner := slices.MinFunc(amounts, func(a, b *amount) int { return a.position() - b.position() }).reading.block.owner
			all = append(all, &series{amounts: f.settle(amounts),
				ID:    shorten(cmp.Or(owner.above("IntervalBlock"), owner.self, owner.id, c.identifier), 500),
				Meter: meters[c.identifier], Quantity: c.quantity, Direction: c.direction, Resolution: resolution})
		}
	}
	return all, nil
}

// deliveryPoints groups the usable blocks by meter. If there are none because
// links are broken it fails, as an empty payload would pass for "no data yet".
func (f *feed) deliveryPoints() (points groups[deliveryPoint, *block], err error) {
	for _, e := range f.entries {
		for _, b := range e.blocks {
			var why string
			switch {
			case b.readingType == nil:
				why = "the unit is unknown, because the ReadingType is missing or ambiguous"
			case b.point == nil:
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
