package meter

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// So many series, or as many as have so many values, are merged at a time, which bounds the memory of a pass.
const chunkSeries, chunkValues = 1000, 50_000

// Value is the decimal Units × 10^-Places at an instant in Unix seconds. It must pass Fits.
type Value struct{ At, Units, Places int64 }

// Fits reports whether the store can hold the value.
func (v Value) Fits() bool {
	return v.At >= allTime.start && v.At < allTime.end-400*daySeconds && v.Units > -tooBig && v.Units < tooBig && v.Places >= 0 && v.Places <= maxPlaces
}

// Kind is what a device's values are.
type Kind struct {
	EnergyType EnergyType // of a new meter
	Strict     bool       // a meter of another energy type refuses them
	Quantity   Quantity
	Direction  Direction
	Resolution Resolution
	Counter    bool // running totals, and not amounts that start at their instants
}

// Gateway is where pushed values come from.
type Gateway struct {
	Key      string
	TimeZone string // of new meters
}

// Pushes is Store for many devices at once. It gathers trends, each one device's values of one kind, and asks for
// their values only as it stores them. Meters are named gateway/device, and are created on first sight.
type Pushes struct {
	meters *Service
	tx     *postgres.Tx
	tenant tenant.ID
	known

	bundles   []bundle
	next      []int32 // for each trend, the next of its bundle
	strangers []stranger
	refusals  map[int32]refusal // by bundle
	kinds     map[*Kind][]byte  // spelled out
	name      []byte
}

// bundle is the trends that go to one place.
type bundle struct {
	gateway            *Gateway
	kind               *Kind
	place, first, last int32
}

type refusal struct {
	key   placeKey
	cause error
}

// BeginPushes locks the tenant's pushed series, and makes room for a number of trends.
func (s *Service) BeginPushes(ctx context.Context, tx *postgres.Tx, t tenant.ID, trends int) (*Pushes, error) {
	epoch, err := holdPushed(ctx, tx, t, 0)
	if err != nil {
		return nil, fmt.Errorf("lock pushed readings: %w", err)
	}
	own := s.known.take(t, epoch)
	return &Pushes{
		meters: s, tx: tx, tenant: t, known: own, refusals: map[int32]refusal{}, kinds: map[*Kind][]byte{},
		bundles: make([]bundle, 0, min(trends, len(own.places))), next: make([]int32, 0, trends),
	}, nil
}

// Add notes a trend that has values. Trends are numbered from 0, and of two values for one instant, the later wins.
func (p *Pushes) Add(ctx context.Context, gateway *Gateway, device []byte, kind *Kind) error {
	if p.kinds[kind] == nil {
		p.kinds[kind] = fmt.Appendf(nil, "%v\x00", *kind)
	}
	p.name = append(append(append(append(p.name[:0], p.kinds[kind]...), gateway.Key...), '/'), device...)
	key := placeKey{maphash.Bytes(placeSeeds[0], p.name), maphash.Bytes(placeSeeds[1], p.name)}
	trend, fresh := int32(len(p.next)), int32(len(p.bundles)) //nolint:gosec // a pass is far smaller
	p.next = append(p.next, 0)
	at, found := p.index[key]
	if !found {
		at = int32(len(p.places)) //nolint:gosec // likewise
		p.index[key], p.places, p.strangers = at, append(p.places, place{}), append(p.strangers, stranger{key, string(device), fresh})
	}
	if g := p.places[at].bundle; g < fresh && p.bundles[g].place == at {
		p.next[p.bundles[g].last], p.bundles[g].last = trend, trend
		return nil
	}
	p.places[at].bundle, p.bundles = fresh, append(p.bundles, bundle{gateway, kind, at, trend, trend})
	if len(p.strangers) < chunkSeries {
		return nil
	}
	return p.findPlaces(ctx)
}

// member is a trend with its bundle.
type member struct {
	*bundle
	trend int32
}

// trendsOf appends a bundle's trends.
func (p *Pushes) trendsOf(g *bundle, onto []member) []member {
	for trend := g.first; ; trend = p.next[trend] {
		if onto = append(onto, member{g, trend}); trend == g.last {
			return onto
		}
	}
}

// Store stores the trends, and returns why their meters refuse some. values appends those of a trend.
func (p *Pushes) Store(ctx context.Context, values func(trend int, onto []Value) []Value) (refused map[int]error, err error) {
	if err := p.findPlaces(ctx); err != nil {
		return nil, err
	}
	refused = map[int]error{}
	for g, r := range p.refusals {
		delete(p.index, r.key)
		for _, m := range p.trendsOf(&p.bundles[g], nil) {
			refused[int(m.trend)] = r.cause
		}
	}
	own := p.known
	p.tx.AfterCommit(func() { p.meters.known.put(p.tenant, own) })
	bundles := slices.DeleteFunc(p.bundles, func(g bundle) bool { return refused[int(g.first)] != nil })
	// In order of their series, neighbours share pages of the table and its index.
	slices.SortFunc(bundles, func(a, b bundle) int { return cmp.Compare(p.places[a.place].series, p.places[b.place].series) })
	var news announcement
	var trends []member
	var gathered []Value
	var c chunk
	for len(bundles) > 0 {
		// Two spellings or identifiers of a meter, or two names of a quantity, go to one series.
		series := p.places[bundles[0].place].series
		for trends = trends[:0]; len(bundles) > 0 && p.places[bundles[0].place].series == series; bundles = bundles[1:] {
			trends = p.trendsOf(&bundles[0], trends)
		}
		slices.SortFunc(trends, func(a, b member) int { return cmp.Compare(a.trend, b.trend) })
		// If a series gets both amounts and totals, the kind that came last is laid over the other.
		last := trends[len(trends)-1].kind.Counter
		for _, counter := range []bool{!last, last} {
			var g *bundle
			gathered = gathered[:0]
			for _, m := range trends {
				if m.kind.Counter == counter {
					g, gathered = m.bundle, values(int(m.trend), gathered)
				}
			}
			if g != nil {
				c.add(g, p.places[g.place], gathered)
			}
		}
		if len(c.deliveries) >= chunkSeries || c.values >= chunkValues || len(bundles) == 0 {
			if err := p.tx.WithConn(ctx, func(conn *pgx.Conn) error { return c.merge(ctx, conn, p.meters.now(), &news) }); err != nil {
				return nil, err
			}
		}
	}
	if payload := news.payload(); news.count > 0 {
		err = ReadingsStored.Append(ctx, p.meters.events, p.tx, p.tenant, news.series[0].MeterID, payload)
	}
	return refused, err
}

func (k *Kind) stored() Stored {
	return Stored{Quantity: k.Quantity, Direction: k.Direction, Resolution: k.Resolution}
}

// chunk is the series that are merged together.
type chunk struct {
	deliveries []delivery
	gateways   []*Gateway
	totals     []*delivery // of counters
	derived    []int       // the index of each one's delivery
	values     int
}

func (c *chunk) add(g *bundle, at place, values []Value) {
	d := delivery{stored: g.kind.stored(), cal: localDays{at.zone}, series: at.series}
	d.stored.MeterID, c.values = at.meter, c.values+len(values)
	samples := g.kind.samples(values, d.cal)
	if !g.kind.Counter {
		d.samples = samples
		c.deliveries, c.gateways = append(c.deliveries, d), append(c.gateways, g.gateway)
		return
	}
	for totals := range clusters(samples) {
		c.totals, c.derived = append(c.totals, &delivery{cal: d.cal, series: at.counter, samples: totals, quiet: true}), append(c.derived, len(c.deliveries))
		c.deliveries, c.gateways = append(c.deliveries, d), append(c.gateways, g.gateway)
	}
}

// merge stores the chunk, and empties it.
func (c *chunk) merge(ctx context.Context, conn *pgx.Conn, now time.Time, news *announcement) error {
	if len(c.totals) > 0 {
		derived := column(c.derived, func(i int) *delivery { return &c.deliveries[i] })
		if err := cmp.Or(mergeAll(ctx, conn, c.totals, now), deriveAll(ctx, conn, c.totals, derived)); err != nil {
			return err
		}
	}
	deliveries := make([]*delivery, 0, len(c.deliveries))
	for i := range c.deliveries {
		if d := &c.deliveries[i]; len(d.samples) > 0 || d.replaces != (span{}) {
			deliveries = append(deliveries, d)
		}
	}
	if err := mergeAll(ctx, conn, deliveries, now); err != nil {
		return err
	}
	for i, gateway := range c.gateways {
		news.add(gateway, &c.deliveries[i])
	}
	*c = chunk{deliveries: c.deliveries[:0], gateways: c.gateways[:0]}
	return nil
}

// samples returns the values in order of time. Where two overlap, the one that arrived later stays.
func (k *Kind) samples(values []Value, cal localDays) []sample {
	samples, length := make([]sample, 0, len(values)), int64(k.Resolution.Nominal()/time.Second)
	ordered := true
	for _, v := range values {
		s := sample{span: span{v.At, v.At + length}, value: amount{v.Units, v.Places}.trimmed()}
		if k.Counter {
			s.end = v.At + 1
		} else if length >= daySeconds {
			s.end = cal.after(k.Resolution, v.At)
		}
		ordered = ordered && (len(samples) == 0 || samples[len(samples)-1].end <= s.start)
		samples = append(samples, s)
	}
	if ordered {
		return samples
	}
	arrivals := make([]int, len(samples))
	for i := range arrivals {
		arrivals[i] = i
	}
	slices.SortStableFunc(arrivals, func(a, b int) int { return cmp.Compare(samples[a].start, samples[b].start) })
	kept := arrivals[:1]
	for _, i := range arrivals[1:] {
		if last := &kept[len(kept)-1]; !samples[*last].overlaps(samples[i].span) {
			kept = append(kept, i)
		} else {
			*last = max(*last, i)
		}
	}
	return column(kept, func(i int) sample { return samples[i] })
}

// after returns the end of a day, month or year that starts at an instant.
func (c localDays) after(r Resolution, at int64) int64 {
	if whole := c.bucket(r, at); whole.start == at {
		return whole.end
	}
	step := map[Resolution][3]int{P1D: {0, 0, 1}, P1M: {0, 1, 0}, P1Y: {1, 0, 0}}[r]
	// Midnight in another zone than the meter's: its days are as long in UTC, except when its clocks change.
	return instant(at).AddDate(step[0], step[1], step[2]).Unix()
}
