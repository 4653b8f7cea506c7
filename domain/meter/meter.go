// Package meter owns delivery points and their readings. Readings are exact
// decimals, held as one row per series and local day. Storing is idempotent, a
// replaced value is kept as a correction, and reading takes each instant from
// one series only. Another tenant's meter is fault.NotFound.
package meter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// longestText bounds identifiers and names, in characters.
const longestText = 256

// EnergyTypes lists the energy types in the order in which forms offer them.
var EnergyTypes = []EnergyType{Electricity, NaturalGas, Hydrogen, Heat, Water}

var energyLabels = map[EnergyType]string{
	Electricity: "Electricity", NaturalGas: "Natural gas", Hydrogen: "Hydrogen", Heat: "Heat", Water: "Water",
}

// Label returns the name that pages show.
func (e EnergyType) Label() string { return cmp.Or(energyLabels[e], string(e)) }

// Meter is one delivery point.
type Meter struct {
	bun.BaseModel `bun:"table:meters,alias:m"`

	ID         uuid.UUID `bun:",pk"`
	TenantID   tenant.ID
	Identifier string // the one that is shown, as it was first spelled
	Name       string
	EnergyType EnergyType
	TimeZone   string // never changes, because readings are filed by its days
	CreatedAt  time.Time

	Identifiers []string `bun:",scanonly,array"` // all of them, Identifier first

	// FirstStart and LastEnd span the meter's readings. They are zero if it has none.
	FirstStart time.Time `bun:",scanonly"`
	LastEnd    time.Time `bun:",scanonly"`
}

// Location returns the zone in which the meter's days are worked out.
func (m Meter) Location() *time.Location { return calendar.ZoneOrUTC(m.TimeZone) }

// withDefaults fills in what a source may leave out.
func (i Identity) withDefaults() Identity {
	i.Identifier = strings.TrimSpace(i.Identifier)
	i.Name = cmp.Or(strings.TrimSpace(i.Name), i.Identifier)
	i.TimeZone = cmp.Or(i.TimeZone, "UTC")
	return i
}

func (i Identity) check(c *fault.Checks) {
	c.Text("identifier", i.Identifier, longestText)
	c.Optional("name", i.Name, longestText)
	requireOneOf(c, "energyType", i.EnergyType, EnergyTypes)
	if i.TimeZone != "" {
		_, err := calendar.Zone(i.TimeZone)
		c.Require(err == nil, "timeZone", "must be an IANA time zone, such as Europe/Prague")
	}
}

func requireOneOf[T ~string](c *fault.Checks, field string, value T, allowed []T) {
	if !slices.Contains(allowed, value) {
		c.Require(false, field, "must be one of %v", allowed)
	}
}

// Service keeps meters and their readings.
type Service struct {
	db        *postgres.DB
	events    *event.Log
	now       func() time.Time
	known     knownPlaces
	movers    []Mover
	releasers []Releaser
}

// NewService returns a Service that dates new meters and corrections by now.
func NewService(db *postgres.DB, events *event.Log, now func() time.Time) *Service {
	return &Service{db: db, events: events, now: now, known: knownPlaces{byTenant: map[tenant.ID]known{}}}
}

// Create adds a meter. The name defaults to the identifier and the zone to UTC.
// An identifier that the tenant has, whatever its letter case and spaces, is fault.Conflict.
func (s *Service) Create(ctx context.Context, t tenant.ID, identity Identity) (m Meter, err error) {
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		m, err = s.create(ctx, tx, t, identity)
		return err
	})
	return m, err
}

// Ensure returns the meter of an identifier, adding it if need be. A new one whose energy type is unknown counts as electricity.
func (s *Service) Ensure(ctx context.Context, tx *postgres.Tx, t tenant.ID, identity Identity) (m Meter, err error) {
	identity.EnergyType = cmp.Or(identity.EnergyType, Electricity)
	if m, err = s.create(ctx, tx, t, identity); fault.KindOf(err) == fault.Conflict {
		err = tx.NewSelect().Model(&m).Where("m.tenant_id = ?", t).Where(hasKey, t, Key(identity.Identifier)).Scan(ctx)
	}
	return m, err
}

func (s *Service) create(ctx context.Context, tx *postgres.Tx, t tenant.ID, identity Identity) (Meter, error) {
	var c fault.Checks
	identity.check(&c)
	if err := c.Err(); err != nil {
		return Meter{}, err
	}
	m := s.newMeter(t, identity.withDefaults())
	created, err := s.register(ctx, tx, t, []Meter{m}, []claim{{m.ID, m.Identifier}})
	if err != nil || created == 0 {
		return Meter{}, cmp.Or(err, fault.OnField(fault.Conflict, "identifier", "a meter with this identifier already exists"))
	}
	return m, nil
}

func (s *Service) newMeter(t tenant.ID, i Identity) Meter {
	return Meter{
		ID: postgres.NewID(), TenantID: t, Identifier: i.Identifier, Identifiers: []string{i.Identifier}, Name: i.Name,
		EnergyType: i.EnergyType, TimeZone: i.TimeZone, CreatedAt: s.now().UTC().Truncate(time.Microsecond),
	}
}

const hasKey = "m.id = (SELECT meter_id FROM meter_identifiers WHERE tenant_id = ? AND match_key = ?)"

// The span of series s. Each end is one step into the primary key, so nothing has to keep it up to date.
const (
	seriesFirstStart = "(SELECT first_start FROM meter_days WHERE series_id = s.id ORDER BY day LIMIT 1)"
	seriesLastEnd    = "(SELECT last_end FROM meter_days WHERE series_id = s.id ORDER BY day DESC LIMIT 1)"
)

func (s *Service) selectMeters(t tenant.ID) *bun.SelectQuery {
	return s.db.NewSelect().ColumnExpr("?TableColumns").
		ColumnExpr("ARRAY(SELECT identifier FROM meter_identifiers i WHERE meter_id = m.id ORDER BY i.identifier <> m.identifier, match_key) AS identifiers").
		ColumnExpr("(SELECT min("+seriesFirstStart+") FROM meter_series s WHERE s.meter_id = m.id AND origin <> 'counter') AS first_start").
		ColumnExpr("(SELECT max("+seriesLastEnd+") FROM meter_series s WHERE s.meter_id = m.id AND origin <> 'counter') AS last_end").
		Where("m.tenant_id = ?", t)
}

// Get returns one meter.
func (s *Service) Get(ctx context.Context, t tenant.ID, id uuid.UUID) (Meter, error) {
	var m Meter
	err := s.selectMeters(t).Model(&m).Where("m.id = ?", id).Scan(ctx)
	return m, postgres.Found(err, "meter")
}

// ByIDs returns those of the meters that the tenant has, ordered by identifier.
func (s *Service) ByIDs(ctx context.Context, t tenant.ID, ids []uuid.UUID) ([]Meter, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var meters []Meter
	if err := s.selectMeters(t).Model(&meters).Where("m.id IN (?)", bun.List(ids)).OrderExpr(`lower(m.identifier) COLLATE "C"`).Scan(ctx); err != nil {
		return nil, fmt.Errorf("load meters: %w", err)
	}
	return meters, nil
}

// Rename changes a meter's name, which no source overwrites later.
func (s *Service) Rename(ctx context.Context, t tenant.ID, id uuid.UUID, name string) error {
	var c fault.Checks
	c.Text("name", name, longestText)
	if err := c.Err(); err != nil {
		return err
	}
	err := postgres.Touched(s.db.ExecContext(ctx,
		"UPDATE meters SET name = ? WHERE tenant_id = ? AND id = ?", strings.TrimSpace(name), t, id))
	return postgres.Found(err, "meter")
}

// Filter narrows a list of meters. Empty fields match all.
type Filter struct {
	Identifier string // any whole identifier, whatever its letter case and spaces
	Prefix     string // the beginning of any identifier
	Search     string // a part of an identifier or of the name
	EnergyType EnergyType
}

// List returns a page of the tenant's meters, newest first.
func (s *Service) List(ctx context.Context, t tenant.ID, f Filter, p postgres.Paging) (postgres.Page[Meter], error) {
	if f.EnergyType != "" {
		var c fault.Checks
		requireOneOf(&c, "energyType", f.EnergyType, EnergyTypes)
		if err := c.Err(); err != nil {
			return postgres.Page[Meter]{}, err
		}
	}
	narrow := func(q *bun.SelectQuery) *bun.SelectQuery {
		if f.Identifier != "" {
			q.Where(hasKey, t, Key(fault.Storable(f.Identifier)))
		}
		if f.Prefix != "" {
			q.Where("EXISTS (SELECT FROM meter_identifiers WHERE meter_id = m.id AND tenant_id = ? AND starts_with(match_key, ?))", t, Key(f.Prefix))
		}
		postgres.WhereSet(q, "m.energy_type = ?", f.EnergyType)
		return q
	}
	q := narrow(s.selectMeters(t))
	if search := strings.TrimSpace(f.Search); search != "" {
		// Joined by OR, the two conditions could use no index.
		newest := func(condition string, in postgres.Texts, text string) *bun.SelectQuery {
			return p.IDs(narrow(s.db.NewSelect().TableExpr("meters AS m").Where("m.tenant_id = ?", t).Where(condition, in.Containing(ctx, s.db, t, text))))
		}
		q.Where("m.id = ANY(ARRAY(?) || ARRAY(?))", newest("?", postgres.Texts{Table: "meters", ID: "id", Column: "name"}, search),
			newest("(m.tenant_id, m.id) IN (SELECT tenant_id, meter_id FROM meter_identifiers WHERE ?)",
				postgres.Texts{Table: "meter_identifiers", ID: "meter_id", Column: "match_key"}, Key(search)))
	}
	return postgres.NewestFirst(ctx, q, p, func(m Meter) uuid.UUID { return m.ID })
}

// Count returns how many meters the tenant has.
func (s *Service) Count(ctx context.Context, t tenant.ID) (int, error) {
	var n int
	if err := s.db.NewRaw("SELECT coalesce(sum(count), 0) FROM totals WHERE name = 'meters' AND tenant_id = ?", t).Scan(ctx, &n); err != nil {
		return 0, fmt.Errorf("count meters: %w", err)
	}
	return n, nil
}
