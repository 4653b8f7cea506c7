package meter

import (
	"cmp"
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// maxKnown bounds the series whose ids a process remembers.
const maxKnown = 400_000

// place is where a device's values of one kind go.
type place struct {
	meter           uuid.UUID
	series, counter int64
	zone            *time.Location
	bundle          int32 // in the last pass that had any
}

// placeKey is a hash of gateway, device and kind. With 128 bits and random seeds, two never meet, and a wide pass keeps no names.
type placeKey [2]uint64

var placeSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// known is a tenant's places as of one epoch. They are one slice, as the garbage collector would visit each that stood alone.
type known struct {
	epoch  int64
	places []place
	index  map[placeKey]int32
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
		return known{epoch: epoch, index: map[placeKey]int32{}}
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

// stranger is a device and kind whose place is yet to be found.
type stranger struct {
	key    placeKey
	device string
	bundle int32
}

// findPlaces fills in the strangers' places, creating meters and series, or notes why they are refused.
func (p *Pushes) findPlaces(ctx context.Context) error {
	strangers := p.strangers
	if p.strangers = p.strangers[:0]; len(strangers) == 0 {
		return nil
	}
	deliveries := column(strangers, func(s stranger) *delivery {
		g := p.bundles[s.bundle]
		identity := Identity{Identifier: g.gateway.Key + "/" + s.device, EnergyType: g.kind.EnergyType, TimeZone: g.gateway.TimeZone}
		return &delivery{identity: identity.withDefaults(), key: Key(identity.Identifier), stored: g.kind.stored()}
	})
	ids, err := p.meters.findMeters(ctx, p.tx, p.tenant, deliveries)
	if err != nil {
		return err
	}
	meters, err := load(ctx, p.tx, p.tenant, "", column(deliveries, func(d *delivery) uuid.UUID { return ids[d.key] }))
	if err != nil {
		return err
	}
	var fitting, counting []*delivery
	counters := map[*delivery]*delivery{}
	for i, d := range deliveries {
		m, kind := meters[ids[d.key]], p.bundles[strangers[i].bundle].kind
		d.stored.MeterID, d.cal = m.ID, localDays{m.Location()}
		if cause := m.takes(d.identity.EnergyType); cause != nil && kind.Strict {
			p.refusals[strangers[i].bundle] = refusal{strangers[i].key, cause}
		} else if fitting = append(fitting, d); kind.Counter {
			counters[d] = &delivery{stored: d.stored}
			counting = append(counting, counters[d])
		}
	}
	err = p.tx.WithConn(ctx, func(conn *pgx.Conn) error {
		return cmp.Or(findSeries(ctx, conn, p.tenant, FromPush, fitting), findSeries(ctx, conn, p.tenant, ofCounters, counting))
	})
	for i, d := range deliveries {
		bundle := strangers[i].bundle
		p.places[p.bundles[bundle].place] = place{d.stored.MeterID, d.series, cmp.Or(counters[d], &delivery{}).series, d.cal.zone, bundle}
	}
	return err
}
