package meter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const quarter = 15 * time.Minute

var now = at("2026-12-01T12:00:00Z")

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t.UTC()
}

type fixture struct {
	*meter.Service
	t      testing.TB
	db     *postgres.DB
	tenant tenant.ID
}

func setUp(t testing.TB) fixture {
	db := testdb.New(t)
	return fixture{meter.NewService(db, event.NewLog(db, time.Now), func() time.Time { return now }), t, db, testdb.Tenant(t, db)}
}

func (f fixture) try(origin meter.Origin, series ...meter.Series) (stored []meter.Stored, err error) {
	err = f.db.InTx(f.t.Context(), func(tx *postgres.Tx) error {
		stored, err = f.Store(f.t.Context(), tx, f.tenant, origin, series)
		return err
	})
	return stored, err
}

func (f fixture) store(origin meter.Origin, series ...meter.Series) meter.Stored {
	stored, err := f.try(origin, series...)
	require.NoError(f.t, err)
	return stored[0]
}

// read follows the cursor to the end.
func (f fixture) read(id uuid.UUID, q meter.Query, limit int) []meter.Reading {
	var all []meter.Reading
	for p := (postgres.Paging{Limit: limit}); ; {
		page, err := f.Readings(f.t.Context(), f.tenant, id, q, p)
		require.NoError(f.t, err)
		all = append(all, page.Items...)
		if p.After = page.Next; p.After == "" {
			return all
		}
		require.Len(f.t, page.Items, limit)
	}
}

func (f fixture) lines(id uuid.UUID, q meter.Query) []string {
	var lines []string
	for _, r := range f.read(id, q, meter.MaxLimit) {
		lines = append(lines, line(r.Point))
	}
	return lines
}

func (f fixture) scalar(query string) (text string) {
	require.NoError(f.t, f.db.NewRaw(query).Scan(f.t.Context(), &text))
	return text
}

func line(p meter.Point) string {
	return fmt.Sprint(p.Start.UTC().Format("01-02T15:04:05"), " ", p.End.Sub(p.Start), " ", p.Value, " ", p.Quality)
}

// run returns back-to-back readings of a Prague electricity meter.
func run(identifier string, start time.Time, step time.Duration, values ...string) meter.Series {
	s := meter.Series{
		Meter:    meter.Identity{Identifier: identifier, EnergyType: meter.Electricity, TimeZone: "Europe/Prague"},
		Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.ResolutionOf(step),
	}
	for _, v := range values {
		s.Points = append(s.Points, meter.Point{Start: start, End: start.Add(step), Value: decimal.RequireFromString(v), Quality: meter.Measured})
		start = start.Add(step)
	}
	return s
}

func fieldNames(err error) (names []string) {
	for _, field := range fault.FieldsOf(err) {
		names = append(names, field.Name)
	}
	return names
}

func TestCreateListAndRename(t *testing.T) {
	t.Parallel()
	f, ctx := setUp(t), t.Context()
	gas, err := f.Create(ctx, f.tenant, meter.Identity{Identifier: " 27ZG 100 ", EnergyType: meter.NaturalGas})
	require.NoError(t, err)
	require.Equal(t, []string{"27ZG 100", "27ZG 100", "UTC"}, []string{gas.Identifier, gas.Name, gas.TimeZone})
	got, err := f.Get(ctx, f.tenant, gas.ID)
	require.NoError(t, err)
	got.CreatedAt = got.CreatedAt.UTC()
	require.Equal(t, gas, got)

	_, err = f.Create(ctx, f.tenant, meter.Identity{Identifier: "27zg100", EnergyType: meter.Heat})
	require.Equal(t, fault.Conflict, fault.KindOf(err))
	_, err = f.Create(ctx, f.tenant, meter.Identity{Identifier: " ", Name: strings.Repeat("n", 257), EnergyType: "COAL", TimeZone: "Local"})
	require.Equal(t, []string{"identifier", "name", "energyType", "timeZone"}, fieldNames(err))

	power := f.store(meter.FromFile, run("p1", now, 24*time.Hour, "1", "2")).MeterID
	require.NoError(t, f.Rename(ctx, f.tenant, power, "Hall 5% off"))
	require.Equal(t, []string{"name"}, fieldNames(f.Rename(ctx, f.tenant, power, " ")))
	for filter, want := range map[meter.Filter][]uuid.UUID{
		{}:                                    {power, gas.ID},
		{Identifier: "27 zg100"}:              {gas.ID},
		{Identifier: "27"}:                    nil,
		{Search: "zg1"}:                       {gas.ID},
		{Search: "%"}:                         {power},
		{EnergyType: meter.Electricity}:       {power},
		{Search: "1", EnergyType: meter.Heat}: nil,
	} {
		page, err := f.List(ctx, f.tenant, filter, postgres.Paging{})
		require.NoError(t, err)
		var ids []uuid.UUID
		for _, m := range page.Items {
			ids = append(ids, m.ID)
		}
		require.Equal(t, want, ids, filter)
	}

	both, err := f.ByIDs(ctx, f.tenant, []uuid.UUID{power, gas.ID})
	require.NoError(t, err)
	require.Equal(t, []time.Time{now, now.Add(48 * time.Hour)}, []time.Time{both[1].FirstStart.UTC(), both[1].LastEnd.UTC()})
	summary, err := f.Summary(ctx, f.tenant, power)
	require.NoError(t, err)
	summary[0].FirstStart, summary[0].LastEnd = summary[0].FirstStart.UTC(), summary[0].LastEnd.UTC()
	require.Equal(t, []meter.SeriesInfo{{
		Origin: meter.FromFile, Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.P1D,
		FirstStart: now, LastEnd: now.Add(48 * time.Hour), Count: 2,
	}}, summary)
}

func TestAnotherTenantsMeterIsNotFound(t *testing.T) {
	t.Parallel()
	f, ctx := setUp(t), t.Context()
	id := f.store(meter.FromPush, run("m", now, quarter, "1")).MeterID
	other := f
	other.tenant = testdb.Tenant(t, f.db)
	require.NotEqual(t, id, other.store(meter.FromPush, run("m", now, quarter, "2")).MeterID)

	_, get := f.Get(ctx, other.tenant, id)
	_, readings := f.Readings(ctx, other.tenant, id, meter.Query{}, postgres.Paging{})
	_, summary := f.Summary(ctx, other.tenant, id)
	_, corrections := f.Corrections(ctx, other.tenant, id, 1)
	for _, err := range []error{get, readings, summary, corrections, f.Rename(ctx, other.tenant, id, "mine")} {
		require.Equal(t, fault.NotFound, fault.KindOf(err))
	}
	found, err := f.ByIDs(ctx, other.tenant, []uuid.UUID{id})
	require.NoError(t, err)
	require.Empty(t, found)
	count, err := f.Count(ctx, other.tenant)
	require.NoError(t, err)
	require.Equal(t, 1, count)
	require.Equal(t, []string{"12-01T12:00:00 15m0s 1 measured"}, f.lines(id, meter.Query{}))
}
