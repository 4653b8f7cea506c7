package meter

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	// pushChunk is how many series are merged at a time, which bounds the memory of a wide pass.
	pushChunk = 1000
	// maxKnown bounds the series whose ids a process remembers.
	maxKnown = 400_000
	// maxAnnounced is the most series that an event names one by one.
	maxAnnounced = 1000
)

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

// Pushed is one device's values of one kind, in the order of their arrival. StorePushed drops the values as it goes.
type Pushed struct {
	Gateway *Gateway
	Device  string
	Kind    *Kind
	Values  []Value
	// Refused is set by StorePushed if the values cannot be stored.
	Refused error

	place *place
}

// GatewayRange is the time in which one gateway's readings have changed.
type GatewayRange struct {
	Source string    `json:"source" doc:"Its meters' identifiers begin with this and a slash"`
	Series int       `json:"series"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
}

// place is where a device's values of one kind go.
type place struct {
	meter           uuid.UUID
	series, counter int64
	zone            *time.Location
}

// placeKey is a hash of gateway, device and kind. With 128 bits and random seeds, two never meet, and a wide pass keeps no names.
type placeKey [2]uint64

var placeSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (p *Pushed) key() placeKey {
	named := struct {
		gateway, device string
		kind            Kind
	}{p.Gateway.Key, p.Device, *p.Kind}
	return placeKey{maphash.Comparable(placeSeeds[0], named), maphash.Comparable(placeSeeds[1], named)}
}

// known is a tenant's places as of one epoch.
type known struct {
	epoch  int64
	places map[placeKey]*place
}

// knownPlaces spares each pass the search for its meters and series. A pass takes its tenant's out, and puts them back if it commits.
type knownPlaces struct {
	sync.Mutex
	byTenant map[tenant.ID]known
}

func (k *knownPlaces) take(t tenant.ID, epoch int64) known {
	k.Lock()
	defer k.Unlock()
	own, found := k.byTenant[t]
	if delete(k.byTenant, t); !found || own.epoch != epoch || len(own.places) > maxKnown {
		return known{epoch, map[placeKey]*place{}}
	}
	return own
}

func (k *knownPlaces) put(t tenant.ID, own known) {
	k.Lock()
	defer k.Unlock()
	total := len(own.places)
	for other, theirs := range k.byTenant {
		if total += len(theirs.places); total > maxKnown {
			delete(k.byTenant, other)
		}
	}
	k.byTenant[t] = own
}

// holdPushed takes the one lock that guards all of a tenant's pushed series, as locking each meter would cost as much as
// storing its reading. Whoever deletes or moves a meter or an identifier takes it first, with step 1, which ends the epoch.
func holdPushed(ctx context.Context, tx *postgres.Tx, t tenant.ID, step int) (epoch int64, err error) {
	err = tx.NewRaw("INSERT INTO meter_epochs AS e VALUES (?0, ?1) ON CONFLICT (tenant_id) DO UPDATE SET epoch = e.epoch + ?1 RETURNING epoch", t, step).Scan(ctx, &epoch)
	return epoch, err
}

// StorePushed is Store for many devices at once. Their meters are named gateway/device, and are created on first sight. Of two
// values for one instant, the later wins. Each device and kind must be given once.
func (s *Service) StorePushed(ctx context.Context, tx *postgres.Tx, t tenant.ID, all []*Pushed) error {
	epoch, err := holdPushed(ctx, tx, t, 0)
	if err != nil {
		return fmt.Errorf("lock pushed readings: %w", err)
	}
	own := s.known.take(t, epoch)
	tx.AfterCommit(func() { s.known.put(t, own) })
	var unknown []*Pushed
	for _, p := range all {
		var found bool
		if p.place, found = own.places[p.key()]; !found {
			unknown = append(unknown, p)
		}
	}
	for some := range slices.Chunk(unknown, pushChunk) {
		if err := s.findPlaces(ctx, tx, t, some, own.places); err != nil {
			return err
		}
	}
	// In order of their series, neighbours share pages of the table and its index.
	all = slices.DeleteFunc(slices.Clone(all), func(p *Pushed) bool { return p.Refused != nil || len(p.Values) == 0 })
	slices.SortStableFunc(all, func(a, b *Pushed) int {
		return cmp.Or(cmp.Compare(a.place.series, b.place.series), cmp.Compare(a.place.counter, b.place.counter))
	})
	var news announcement
	for some := range slices.Chunk(joinSameSeries(all), pushChunk) {
		if err := tx.WithConn(func(conn *pgx.Conn) error { return s.mergePushed(ctx, conn, some, &news) }); err != nil {
			return err
		}
	}
	if payload := news.payload(); news.count > 0 {
		return ReadingsStored.Append(ctx, s.events, tx, t, news.series[0].MeterID, payload)
	}
	return nil
}

// joinSameSeries makes one of neighbours that go to one series, as two identifiers of a meter or two names of a quantity do.
func joinSameSeries(sorted []*Pushed) []*Pushed {
	joined := sorted[:0]
	for _, p := range sorted {
		if n := len(joined); n > 0 && joined[n-1].place.series == p.place.series && joined[n-1].place.counter == p.place.counter {
			joined[n-1].Values, p.Values = append(joined[n-1].Values, p.Values...), nil
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

func (s *Service) findPlaces(ctx context.Context, tx *postgres.Tx, t tenant.ID, all []*Pushed, places map[placeKey]*place) error {
	deliveries := column(all, func(p *Pushed) *delivery {
		identity := Identity{Identifier: p.Gateway.Key + "/" + p.Device, EnergyType: p.Kind.EnergyType, TimeZone: p.Gateway.TimeZone}
		return &delivery{identity: identity.withDefaults(), key: Key(identity.Identifier), stored: p.stored()}
	})
	ids, err := s.findMeters(ctx, tx, t, deliveries)
	if err != nil {
		return err
	}
	meters, err := load(ctx, tx, t, "", column(deliveries, func(d *delivery) uuid.UUID { return ids[d.key] }))
	if err != nil {
		return err
	}
	var fitting, counting []*delivery
	counters := map[*delivery]*delivery{}
	for i, d := range deliveries {
		m := meters[ids[d.key]]
		if d.stored.MeterID, d.cal = m.ID, (localDays{m.Location()}); all[i].Kind.Strict {
			all[i].Refused = m.takes(d.identity.EnergyType)
		}
		if all[i].Refused != nil {
			continue
		}
		if fitting = append(fitting, d); all[i].Kind.Counter {
			counters[d] = &delivery{stored: d.stored}
			counting = append(counting, counters[d])
		}
	}
	err = tx.WithConn(func(conn *pgx.Conn) error {
		return cmp.Or(findSeries(ctx, conn, t, FromPush, fitting), findSeries(ctx, conn, t, ofCounters, counting))
	})
	for i, d := range deliveries {
		if p := all[i]; p.Refused == nil {
			p.place = &place{meter: d.stored.MeterID, series: d.series, counter: cmp.Or(counters[d], &delivery{}).series, zone: d.cal.zone}
			places[p.key()] = p.place
		}
	}
	return err
}

func (p *Pushed) stored() Stored {
	return Stored{Quantity: p.Kind.Quantity, Direction: p.Kind.Direction, Resolution: p.Kind.Resolution}
}

func (s *Service) mergePushed(ctx context.Context, conn *pgx.Conn, all []*Pushed, news *announcement) error {
	slab := make([]delivery, len(all))
	var counters []*Pushed
	var totals, derived []*delivery
	for i, p := range all {
		d := &slab[i]
		*d = delivery{stored: p.stored(), cal: localDays{p.place.zone}, series: p.place.series}
		d.stored.MeterID = p.place.meter
		if samples := p.samples(); p.Kind.Counter {
			counters, derived = append(counters, p), append(derived, d)
			totals = append(totals, &delivery{cal: d.cal, series: p.place.counter, samples: samples, quiet: true})
		} else {
			d.samples = samples
		}
		p.Values = nil
	}
	if len(counters) > 0 {
		if err := cmp.Or(mergeAll(ctx, conn, totals, s.now()), deriveAll(ctx, conn, totals, derived)); err != nil {
			return err
		}
	}
	deliveries := make([]*delivery, 0, len(all))
	for i := range slab {
		if d := &slab[i]; len(d.samples) > 0 || d.replaces != (span{}) {
			deliveries = append(deliveries, d)
		}
	}
	if err := mergeAll(ctx, conn, deliveries, s.now()); err != nil {
		return err
	}
	for i := range slab {
		news.add(all[i].Gateway, &slab[i])
	}
	return nil
}

// samples returns the values in order of time. Where two overlap, the one that arrived later stays.
func (p *Pushed) samples() []sample {
	samples, length, cal := make([]sample, 0, len(p.Values)), int64(p.Kind.Resolution.Nominal()/time.Second), localDays{p.place.zone}
	ordered := true
	for _, v := range p.Values {
		s := sample{span: span{v.At, v.At + length}, value: amount{v.Units, v.Places}.trimmed()}
		if p.Kind.Counter {
			s.end = v.At + 1
		} else if length >= daySeconds {
			s.end = cal.after(p.Kind.Resolution, v.At)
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

// announcement gathers what a pass has changed.
type announcement struct {
	count    int
	series   []Stored
	gateways map[*Gateway]*GatewayRange
}

func (a *announcement) add(g *Gateway, d *delivery) {
	if d.stored.Added+d.stored.Corrected == 0 {
		return
	}
	whole := d.extent()
	d.stored.From, d.stored.To = instant(whole.start), instant(whole.end)
	if a.count++; a.count <= maxAnnounced {
		a.series = append(a.series, d.stored)
	}
	if a.gateways == nil {
		a.gateways = map[*Gateway]*GatewayRange{}
	}
	r := a.gateways[g]
	if r == nil {
		r = &GatewayRange{Source: g.Key, From: d.stored.From}
		a.gateways[g] = r
	}
	r.Series, r.From, r.To = r.Series+1, calendar.Earliest(r.From, d.stored.From), calendar.Latest(r.To, d.stored.To)
}

// payload names each series or, where that would outweigh the readings, each gateway.
func (a *announcement) payload() Readings {
	if a.count <= maxAnnounced {
		return Readings{Origin: FromPush, Series: a.series}
	}
	payload := Readings{Origin: FromPush, Series: []Stored{}}
	for _, r := range a.gateways {
		payload.Sources = append(payload.Sources, *r)
	}
	slices.SortFunc(payload.Sources, func(a, b GatewayRange) int { return strings.Compare(a.Source, b.Source) })
	return payload
}
