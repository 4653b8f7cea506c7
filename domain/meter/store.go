package meter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Origin is the way by which readings came. Origins never overwrite each other.
type Origin string

// The origins.
const (
	FromConsent Origin = "consent"
	FromFile    Origin = "file"
	FromPush    Origin = "push"
)

var (
	origins     = []Origin{FromConsent, FromFile, FromPush} // in order of precedence
	quantities  = []Quantity{ActiveEnergy, ApparentEnergy, ReactiveEnergy, Volume}
	directions  = []Direction{Consumption, Net, Production, Total}
	regular     = []Resolution{PT1M, PT5M, PT10M, PT15M, PT30M, PT1H, P1D, P1M, P1Y}
	resolutions = append([]Resolution{Irregular}, regular...)
)

// Stored is what became of one series. Each of its points counts once: as
// Unchanged if it was there, Corrected if it replaced something, or else Added.
type Stored struct {
	MeterID    uuid.UUID  `json:"meterId"`
	Identifier string     `json:"identifier,omitempty"` // the one that the meter shows
	Quantity   Quantity   `json:"quantity"`
	Direction  Direction  `json:"direction"`
	Resolution Resolution `json:"resolution"`
	From       time.Time  `json:"from"`
	To         time.Time  `json:"to"`
	Added      int        `json:"added"`
	Corrected  int        `json:"corrected"`
	Unchanged  int        `json:"unchanged"`
}

// Readings is the payload of ReadingsStored. It names series and ranges, and holds no value or identifier.
type Readings struct {
	Origin Origin   `json:"origin"`
	Series []Stored `json:"series"`
	// Sources stand in for Series where one pass over pushed readings has changed more than a thousand.
	Sources []GatewayRange `json:"sources,omitempty"`
}

// ReadingsStored tells of the series that one Store changed. Its subject is the first of their meters.
var ReadingsStored = event.Define[Readings]("meter.readings", "meter-data", "Readings were added or corrected.")

// delivery is one checked Series on its way into the store.
type delivery struct {
	identity Identity
	key      string
	samples  []sample
	stored   Stored

	cal    localDays // set by lockMeters
	series int64     // set by findSeries
	opens  bool      // the series is new, and has no days to load

	replaces span // if set, whatever else the series has in it goes
	quiet    bool // what it replaces is not kept
}

func (d *delivery) extent() span {
	if d.replaces != (span{}) {
		return d.replaces
	}
	return extent(d.samples)
}

// Store merges the series into the tenant's readings, in the caller's
// transaction, which must be rolled back if it fails. It returns one Stored for
// each series that has points, in order.
//
// Meters are created on first sight; a series of another energy type than its
// meter is fault.Conflict. A point replaces those of its series that it
// overlaps, and each replaced value is kept as a Correction. Repeating the call
// changes nothing.
//
// The meters stay locked until the transaction ends. Locks are taken in one
// order, so transactions that each call Store once cannot deadlock on them.
func (s *Service) Store(ctx context.Context, tx *postgres.Tx, t tenant.ID, origin Origin, series []Series) ([]Stored, error) {
	deliveries := make([]*delivery, 0, len(series))
	for _, one := range series {
		if len(one.Points) == 0 {
			continue
		}
		d, err := deliveryOf(one)
		if err != nil {
			return nil, err
		}
		deliveries = append(deliveries, d)
	}
	if len(deliveries) == 0 {
		return nil, nil
	}
	if err := s.lockMeters(ctx, tx, t, deliveries); err != nil {
		return nil, err
	}
	err := tx.WithConn(ctx, func(conn *pgx.Conn) error {
		if err := findSeries(ctx, conn, t, origin, deliveries); err != nil {
			return err
		}
		return mergeAll(ctx, conn, deliveries, s.now())
	})
	if err != nil {
		return nil, err
	}
	stored := column(deliveries, func(d *delivery) Stored { return d.stored })
	if changed := slices.DeleteFunc(slices.Clone(stored), func(s Stored) bool { return s.Added+s.Corrected == 0 }); len(changed) > 0 {
		for i := range changed {
			changed[i].Identifier = ""
		}
		err = ReadingsStored.Append(ctx, s.events, tx, t, changed[0].MeterID, Readings{Origin: origin, Series: changed})
	}
	return stored, err
}

func deliveryOf(s Series) (*delivery, error) {
	var c fault.Checks
	s.Meter.check(&c)
	requireOneOf(&c, "quantity", s.Quantity, quantities)
	requireOneOf(&c, "direction", s.Direction, directions)
	requireOneOf(&c, "resolution", s.Resolution, resolutions)
	if err := c.Err(); err != nil {
		return nil, fault.New(fault.Invalid, "meter %.80q: %v", s.Meter.Identifier, err)
	}
	samples := make([]sample, len(s.Points))
	notBefore := allTime.start
	for i, p := range s.Points {
		var err error
		if samples[i], err = sampleOf(p, notBefore); err != nil {
			return nil, fault.New(fault.Invalid, "meter %q, reading at %s: %v", s.Meter.Identifier, p.Start.UTC().Format(time.RFC3339), err)
		}
		notBefore = samples[i].end
	}
	whole := extent(samples)
	return &delivery{
		identity: s.Meter.withDefaults(), key: Key(s.Meter.Identifier), samples: samples,
		stored: Stored{Quantity: s.Quantity, Direction: s.Direction, Resolution: s.Resolution, From: instant(whole.start), To: instant(whole.end)},
	}, nil
}

// findMeters returns the meter of each delivery's key, creating those that are missing.
func (s *Service) findMeters(ctx context.Context, tx *postgres.Tx, t tenant.ID, deliveries []*delivery) (map[string]uuid.UUID, error) {
	for {
		ids, err := Match(ctx, tx, t, column(deliveries, func(d *delivery) string { return d.key }))
		if err != nil {
			return nil, fmt.Errorf("find meters: %w", err)
		}
		missing := map[string]int{}
		var meters []Meter
		for _, d := range deliveries {
			if ids[d.key] != uuid.Nil {
				continue
			}
			if i, seen := missing[d.key]; !seen {
				missing[d.key], meters = len(meters), append(meters, s.newMeter(t, d.identity))
			} else if meters[i].TimeZone == "UTC" && d.identity.TimeZone != "UTC" { // a series that knows the zone goes first
				meters[i] = s.newMeter(t, d.identity)
			}
		}
		created, err := s.register(ctx, tx, t, meters, column(meters, func(m Meter) claim { return claim{m.ID, m.Identifier} }))
		if err != nil || created == len(meters) {
			for key, i := range missing {
				ids[key] = meters[i].ID
			}
			return ids, err
		}
	}
}

// lockMeters gives each delivery its meter, which it locks.
func (s *Service) lockMeters(ctx context.Context, tx *postgres.Tx, t tenant.ID, deliveries []*delivery) error {
	ids, err := s.findMeters(ctx, tx, t, deliveries)
	if err != nil {
		return err
	}
	meters, err := lock(ctx, tx, t, slices.Collect(maps.Values(ids))...)
	if err != nil {
		return err
	}
	for _, d := range deliveries {
		m, found := meters[ids[d.key]]
		if !found { // merged or erased meanwhile
			return s.lockMeters(ctx, tx, t, deliveries)
		}
		if err := m.takes(d.identity.EnergyType); err != nil {
			return err
		}
		d.stored.MeterID, d.stored.Identifier, d.cal = m.ID, m.Identifier, localDays{m.Location()}
	}
	return nil
}

func (m Meter) takes(readings EnergyType) error {
	if m.EnergyType != readings {
		return fault.New(fault.Conflict, "meter %q measures %s, but these readings are of %s", m.Identifier, m.EnergyType, readings)
	}
	return nil
}

// lock returns those of the meters that exist, locked in order of id. The lock on a meter guards its series and their days.
func lock(ctx context.Context, tx *postgres.Tx, t tenant.ID, ids ...uuid.UUID) (map[uuid.UUID]Meter, error) {
	return load(ctx, tx, t, "ORDER BY id FOR NO KEY UPDATE", ids)
}

func load(ctx context.Context, tx *postgres.Tx, t tenant.ID, locking string, ids []uuid.UUID) (map[uuid.UUID]Meter, error) {
	meters := make(map[uuid.UUID]Meter, len(ids))
	err := tx.WithConn(ctx, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `
			SELECT id, identifier, energy_type, time_zone FROM meters
			WHERE tenant_id = $1 AND id = ANY($2) `+locking, t, column(ids, func(id uuid.UUID) [16]byte { return id }))
		var m Meter
		_, err := pgx.ForEachRow(rows, []any{(*[16]byte)(&m.ID), &m.Identifier, &m.EnergyType, &m.TimeZone}, func() error {
			meters[m.ID] = m
			return nil
		})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("lock meters: %w", err)
	}
	return meters, nil
}

// findSeries gives each delivery the id of its series, creating those that are new.
func findSeries(ctx context.Context, conn *pgx.Conn, t tenant.ID, origin Origin, deliveries []*delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	rows, _ := conn.Query(ctx, `
		WITH wanted AS MATERIALIZED (
			SELECT w.*, (SELECT id FROM meter_series s WHERE (s.meter_id, s.origin, s.quantity, s.direction, s.resolution)
				= (w.meter_id, $2, w.quantity, w.direction, w.resolution)) AS id
			FROM unnest($3::uuid[], $4::text[], $5::text[], $6::text[]) WITH ORDINALITY AS w(meter_id, quantity, direction, resolution, n)
		), created AS (
			INSERT INTO meter_series (tenant_id, origin, meter_id, quantity, direction, resolution)
			SELECT DISTINCT $1::uuid, $2, meter_id, quantity, direction, resolution FROM wanted WHERE id IS NULL
			RETURNING *
		)
		-- A full join cannot be planned as a nested loop, which a large batch would not survive.
		SELECT coalesce(wanted.id, created.id), wanted.id IS NULL FROM wanted FULL JOIN created USING (meter_id, quantity, direction, resolution)
		ORDER BY n`, t, origin,
		column(deliveries, func(d *delivery) [16]byte { return d.stored.MeterID }),
		column(deliveries, func(d *delivery) string { return string(d.stored.Quantity) }),
		column(deliveries, func(d *delivery) string { return string(d.stored.Direction) }),
		column(deliveries, func(d *delivery) string { return string(d.stored.Resolution) }))
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		ID  int64
		New bool
	}])
	if err != nil {
		return fmt.Errorf("find series: %w", err)
	}
	for i, d := range deliveries {
		d.series, d.opens = found[i].ID, found[i].New
	}
	return nil
}
