package cost_test

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var prague = calendar.ZoneOrUTC("Europe/Prague")

const quarter = 15 * time.Minute

// site is tenant A.
type site struct {
	*hub.Hub
	t testing.TB
}

func (s site) exec(query string, args ...any) {
	s.t.Helper()
	_, err := s.DB.ExecContext(s.t.Context(), query, args...)
	require.NoError(s.t, err)
}

func (s site) series(key, currency, unit string) uuid.UUID {
	id := postgres.NewID()
	s.exec("INSERT INTO price_series VALUES (?, ?, ?, '', '', 'Europe/Prague', '', ?, ?, '', '', false)", id, s.A.ID, key, currency, unit)
	return id
}

func (s site) price(series uuid.UUID, from, to time.Time, value decimal.Decimal) {
	s.exec("INSERT INTO prices VALUES (?, ?, ?, ?, false) ON CONFLICT (series_id, starts_at) DO UPDATE SET value = excluded.value", series, from, to, value)
}

func (s site) store(name string, origin meter.Origin, direction meter.Direction, points []meter.Point) uuid.UUID {
	s.t.Helper()
	var stored []meter.Stored
	require.NoError(s.t, s.DB.InTx(s.t.Context(), func(tx *postgres.Tx) (err error) {
		stored, err = s.Meters.Store(s.t.Context(), tx, s.A.ID, origin, []meter.Series{{
			Meter: meter.Identity{Identifier: name, EnergyType: meter.Electricity, TimeZone: "Europe/Prague"}, Quantity: meter.ActiveEnergy,
			Direction: direction, Resolution: meter.ResolutionOf(points[0].End.Sub(points[0].Start)), Points: points,
		}})
		return err
	}))
	return stored[0].MeterID
}

func (s site) tariff(spec cost.Spec) uuid.UUID {
	s.t.Helper()
	spec.Name, spec.ValidFrom, spec.Currency = cmp.Or(spec.Name, uuid.NewString()), cmp.Or(spec.ValidFrom, "2020-01-01"), cmp.Or(spec.Currency, "CZK")
	tariff, err := s.Costs.SaveTariff(s.t.Context(), s.A.ID, uuid.Nil, spec)
	require.NoError(s.t, err)
	return tariff.ID
}

func (s site) assign(v cost.Values, tariffs ...uuid.UUID) error {
	var assignments []cost.Assignment
	for _, id := range tariffs {
		assignments = append(assignments, cost.Assignment{MeterID: v.MeterID, TariffID: id})
	}
	return s.Costs.Apply(s.t.Context(), s.A.ID, []cost.Values{v}, assignments)
}

func (s site) cost(q cost.Query) cost.Cost {
	s.t.Helper()
	c, err := s.Costs.Calculate(s.t.Context(), s.A.ID, q)
	require.NoError(s.t, err)
	return c
}

func rat(a cost.Amount) *big.Rat { return a.Decimal().Rat() }

func product(factors ...*big.Rat) *big.Rat {
	p := big.NewRat(1, 1)
	for _, f := range factors {
		p.Mul(p, f)
	}
	return p
}

func sum(terms ...*big.Rat) *big.Rat {
	s := new(big.Rat)
	for _, t := range terms {
		s.Add(s, t)
	}
	return s
}

// world is one random case, with a plain calculation of its own: every five minutes, in exact fractions.
type world struct {
	spot      map[int64]*big.Rat // EUR/MWh, by the start of a quarter hour
	czkPerEUR map[string]*big.Rat
	specs     []cost.Spec
}

type plainMeter struct {
	in, out []meter.Point
	values  cost.Values
}

func (w world) plain(m plainMeter, from, to time.Time) (total *big.Rat, covered int64) {
	const step = 5 * time.Minute
	total = new(big.Rat)
	var consumed, exported int64 // the seconds of this quarter hour that have such readings
	for at := from; at.Before(to); at = at.Add(step) {
		share := func(points []meter.Point) *big.Rat {
			for _, p := range points {
				if !at.Before(p.Start) && at.Before(p.End) {
					return product(p.Value.Rat(), big.NewRat(int64(step), int64(p.End.Sub(p.Start))))
				}
			}
			return nil
		}
		local := at.In(prague)
		year, month, day := local.Date()
		hour := map[bool]int{true: 6}[m.values.GasDay]
		if local.Hour() < hour {
			year, month, day = time.Date(year, month, day-1, 12, 0, 0, 0, prague).Date()
		}
		date := fmt.Sprintf("%d-%02d-%02d", year, month, day)
		ofDay := big.NewRat(int64(step), int64(time.Date(year, month, day+1, hour, 0, 0, 0, prague).Sub(time.Date(year, month, day, hour, 0, 0, 0, prague))))
		ofMonth := product(ofDay, big.NewRat(1, int64(time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())))
		in, out, spot := share(m.in), share(m.out), w.spot[at.Truncate(quarter).Unix()]
		whole, kinds := in != nil, 0
		for _, s := range w.specs {
			if date < string(s.ValidFrom) || (s.ValidTo != "" && date > string(s.ValidTo)) {
				continue
			}
			kinds++
			unit, market := map[string]*big.Rat{"": big.NewRat(1, 1), "MWh": big.NewRat(1, 1000)}[s.Unit], new(big.Rat)
			if s.Series != "" && spot != nil {
				market = product(spot, big.NewRat(1, 1000), w.czkPerEUR[local.Format(time.DateOnly)])
			}
			priced, own := s.Series == "" || spot != nil, rat(s.Price)
			if len(s.Windows) > 0 && local.Weekday() != time.Sunday && (local.Hour() >= 22 || local.Hour()*60+local.Minute() < 150) {
				own = rat(s.Windows[0].Price)
			}
			net := sum(product(rat(s.PerDay), ofDay), product(sum(rat(s.PerMonth), product(rat(s.CapacityFee), rat(m.values.Amperes))), ofMonth))
			if whole = whole && priced; in != nil && priced {
				net.Add(net, product(in, sum(product(own, unit), rat(s.PerKWh), product(market, rat(s.Factor)))))
			}
			net.Mul(net, sum(big.NewRat(1, 1), product(rat(s.VATRate), big.NewRat(1, 100))))
			if out != nil && priced {
				net.Sub(net, product(out, sum(product(rat(s.ExportPrice), unit), product(market, rat(s.ExportFactor)))))
			}
			if s.Currency == "EUR" {
				net.Mul(net, w.czkPerEUR[date])
			}
			total.Add(total, net)
		}
		if whole && kinds == 3 {
			consumed += int64(step / time.Second)
		}
		if out != nil {
			exported += int64(step / time.Second)
		}
		if next := at.Add(step); next.Equal(next.Truncate(quarter)) { // each supply tariff pays for export
			covered, consumed, exported = covered+min(consumed, exported), 0, 0
		}
	}
	return total, covered
}

func TestCostsAgreeWithExactFractions(t *testing.T) {
	t.Parallel()
	s := site{hub.New(t), t}
	rates := s.series("eur-czk", "CZK", "EUR")
	w := world{czkPerEUR: map[string]*big.Rat{}}
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 10))
		number := func(from, to int64, places int32) decimal.Decimal {
			return decimal.New(from+r.Int64N(to-from), -places)
		}
		amount := func(from, to int64, places int32) cost.Amount { return cost.Amount(number(from, to, places).String()) }
		// Both clock changes, each a few days before a month ends.
		first := []calendar.Date{"2026-03-27", "2026-10-24"}[seed%2]
		span := first.Through(first.AddDays(9), prague)
		for day := first.AddDays(-1); day <= first.AddDays(10); day = day.AddDays(1) {
			rate := number(24_000, 26_000, 3)
			s.price(rates, day.In(prague), day.AddDays(1).In(prague), rate)
			w.czkPerEUR[string(day)] = rate.Rat()
		}
		key := fmt.Sprint("spot-", seed)
		spot, length := s.series(key, "EUR", "MWh"), []time.Duration{quarter, time.Hour, time.Hour}[seed%3]
		w.spot = map[int64]*big.Rat{}
		for at := span.From; at.Before(span.To); at = at.Add(length) {
			if value := number(-15_000, 40_000, 2); r.IntN(25) > 0 {
				s.price(spot, at, at.Add(length), value)
				for part := at; part.Before(at.Add(length)); part = part.Add(quarter) {
					w.spot[part.Unix()] = value.Rat()
				}
			}
		}
		change := first.AddDays(1 + r.IntN(6))
		w.specs = []cost.Spec{
			{
				Kind: cost.Supply, ValidTo: change, Unit: "MWh", Series: key, Factor: amount(90, 120, 2), Price: amount(0, 50_000, 2),
				PerMonth: amount(0, 20_000, 2), ExportFactor: "0.8", ExportPrice: amount(-300, 0, 0), VATRate: "21",
			},
			{Kind: cost.Supply, ValidFrom: change.AddDays(1), Currency: "EUR", Price: amount(1, 3000, 4), PerDay: amount(0, 100, 2), ExportPrice: "0.05", VATRate: "12.5"},
			{
				Kind: cost.Grid, Price: amount(1000, 3000, 3), CapacityFee: amount(100, 999, 2), CapacityUnit: "A", VATRate: "21",
				Windows: []cost.Window{{Days: []string{"Monday", "tue", "wed", "thu", "fri", "sat"}, From: "22:00", To: "2:30", Price: amount(1, 999, 3)}},
			},
			{Kind: cost.Tax, PerKWh: "0.0283", ValidFrom: first.AddDays(int(seed%4) - 1), ValidTo: first.AddDays(10 - int(seed%5))},
		}
		var tariffs []uuid.UUID
		for _, spec := range w.specs {
			tariffs = append(tariffs, s.tariff(spec))
		}

		s.exec("DELETE FROM meter_tariffs")
		from, to := span.From.Add(time.Duration(r.IntN(150))*quarter), span.To.Add(-time.Duration(r.IntN(150))*quarter)
		q, all := cost.Query{From: cost.Bound{At: from}, To: cost.Bound{At: to}, Currency: "czk"}, new(big.Rat)
		for i, length := range []time.Duration{quarter, quarter, 10 * time.Minute, time.Hour, 31 * time.Hour} {
			points := func() (points []meter.Point) {
				for at := span.From; at.Before(span.To); at = at.Add(length) {
					if len(points) == 0 || r.IntN(15) > 0 {
						points = append(points, meter.Point{Start: at, End: at.Add(length), Value: number(0, 90_000, int32(2+i%2))})
					}
				}
				return points
			}
			name := fmt.Sprint("meter-", seed, "-", i)
			m := plainMeter{in: points(), out: points()}
			m.values = cost.Values{MeterID: s.store(name, meter.FromConsent, meter.Consumption, m.in), Amperes: amount(10, 80, 0), GasDay: i == 3, SubMeter: i == 2}
			s.store(name, meter.FromConsent, meter.Production, m.out)
			if i == 1 { // a second origin fills the first one's gaps, and counts nowhere else
				second := points()
				s.store(name, meter.FromPush, meter.Consumption, second)
				m.in = append(m.in, second...)
			}
			require.NoError(t, s.assign(m.values, tariffs...))

			want, covered := w.plain(m, from, to)
			own := q
			own.MeterID = m.values.MeterID
			got := s.cost(own)
			require.Equal(t, want.FloatString(2), cost.Cents(got.Total()).StringFixed(2), name)
			require.Equal(t, covered, got.Covered, name)
			require.Equal(t, i >= 2, got.Spread > 0, name)
			if !m.values.SubMeter {
				all.Add(all, want)
			}
		}
		require.Equal(t, all.FloatString(2), cost.Cents(s.cost(q).Total()).StringFixed(2), "seed %d", seed)
	}
}

func TestCorrectionsAndOtherTariffs(t *testing.T) {
	t.Parallel()
	s := site{hub.New(t), t}
	start := calendar.Date("2026-02-01").In(prague)
	hour := func(kWh int64) []meter.Point {
		return []meter.Point{{Start: start, End: start.Add(time.Hour), Value: decimal.NewFromInt(kWh)}}
	}
	spot, id := s.series("spot", "EUR", "MWh"), s.store("m", meter.FromFile, meter.Consumption, hour(10))
	require.NoError(t, s.assign(cost.Values{MeterID: id}, s.tariff(cost.Spec{Kind: cost.Supply, Currency: "EUR", Series: "spot", PerMonth: "10.005"})))
	q := cost.Query{MeterID: id, From: cost.Bound{Day: "2026-02-01"}, To: cost.Bound{Day: "2026-03-01"}}
	check := func(total, coverage string) {
		t.Helper()
		c := s.cost(q)
		require.Equal(t, total+" EUR "+coverage, fmt.Sprint(cost.Cents(c.Total()), " ", c.Currency, " ", c.Coverage()))
	}
	check("10.01", "0")
	s.price(spot, start, start.Add(time.Hour), decimal.NewFromInt(100))
	check("11.01", "0.0014")
	s.price(spot, start, start.Add(time.Hour), decimal.NewFromInt(200))
	s.store("m", meter.FromFile, meter.Consumption, hour(20))
	check("14.01", "0.0014")
	q.Instead = s.tariff(cost.Spec{Kind: cost.Supply, Currency: "EUR", Price: "0.3", ValidFrom: "2030-01-01"})
	check("6", "0.0014")
	q.Currency = "USD"
	_, err := s.Costs.Calculate(t.Context(), s.A.ID, q)
	require.ErrorContains(t, err, `EUR cannot be converted to "USD"`)
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	s := site{hub.New(t), t}
	start := calendar.Date("2026-02-01").In(prague)
	v := cost.Values{MeterID: s.store("m", meter.FromFile, meter.Consumption, []meter.Point{{Start: start, End: start.Add(quarter)}})}
	spec := cost.Spec{Name: "Old", Kind: cost.Supply, Currency: "CZK", ValidFrom: "2025-01-01", ValidTo: "2025-12-31"}
	old := s.tariff(spec)
	require.NoError(t, s.assign(v, old, old, s.tariff(cost.Spec{Name: "New", Kind: cost.Supply, ValidFrom: "2026-01-01"})))
	spec.ValidTo = "2026-01-01"
	_, err := s.Costs.SaveTariff(t.Context(), s.A.ID, old, spec)
	require.EqualError(t, err, `the meter "m" would have two supply tariffs on 2026-01-01: "Old" and "New"`)
	require.ErrorContains(t, s.assign(v, s.tariff(cost.Spec{Kind: cost.Grid, CapacityFee: "1", CapacityUnit: "kva"})), "needs its capacity in kVA")
	require.Equal(t, fault.NotFound, fault.KindOf(s.Costs.Apply(t.Context(), s.B.ID, []cost.Values{v}, nil)))

	s.series("spot", "EUR", "MWh")
	s.series("power", "", "MW")
	for field, edit := range map[string]func(*cost.Spec){
		"unit": func(s *cost.Spec) { s.Unit = "m3" }, "currency": func(s *cost.Spec) { s.Series = "spot" }, "series": func(s *cost.Spec) { s.Series = "power" },
	} {
		bad := spec
		edit(&bad)
		_, err := s.Costs.SaveTariff(t.Context(), s.A.ID, uuid.Nil, bad)
		require.Equal(t, field, fault.FieldsOf(err)[0].Name)
	}
}

func TestWhatIsMissingLowersCoverage(t *testing.T) {
	t.Parallel()
	s := site{hub.New(t), t}
	days := calendar.Date("2026-02-01").Through("2026-02-04", prague)
	add := func(name string) uuid.UUID {
		return s.store(name, meter.FromFile, meter.Consumption, []meter.Point{{Start: days.From, End: days.To, Value: decimal.NewFromInt(384)}})
	}
	q := cost.Query{From: cost.Bound{Day: "2026-02-01"}, To: cost.Bound{Day: "2026-02-05"}}
	check := func(total, coverage, gaps string) cost.Cost {
		t.Helper()
		c := s.cost(q)
		require.Equal(t, []string{total, coverage, gaps}, []string{cost.Cents(c.Total()).String(), c.Coverage().String(), fmt.Sprint(c.Gaps)})
		return c
	}
	supply, a, b := s.tariff(cost.Spec{Kind: cost.Supply, Price: "1"}), add("a"), add("b")
	require.NoError(t, s.assign(cost.Values{MeterID: a, KW: "2"}, supply))
	require.Equal(t, 2, check("384", "0.5", "[No tariff at all between 2026-02-01 and 2026-02-04: b.]").Meters)
	q.Instead = s.tariff(cost.Spec{Name: "Peak", Kind: cost.Supply, Price: "1", CapacityFee: "7", CapacityUnit: "kW"})
	check("386", "0.5", "[No tariff at all between 2026-02-01 and 2026-02-04: b.]")
	require.NoError(t, s.assign(cost.Values{MeterID: b}, supply))
	check("770", "0.5", `[No capacity in kW for "Peak" between 2026-02-01 and 2026-02-04: b.]`)

	q.Instead, q.MeterID = uuid.Nil, b
	check("384", "1", "[]")
	require.NoError(t, s.assign(cost.Values{MeterID: b}, s.tariff(cost.Spec{Kind: cost.Grid, Price: "1", ValidFrom: "2026-02-02"})))
	c := check("672", "0.75", "[No grid tariff on 2026-02-01: b.]")
	require.Equal(t, []string{"", "No grid tariff on 2026-02-01: b."}, []string{c.Lacking(cost.Supply), c.Lacking(cost.Grid)})
	require.NoError(t, s.assign(cost.Values{MeterID: b}, s.tariff(cost.Spec{Kind: cost.Grid, Price: "0", ValidTo: "2026-02-01"})))
	check("672", "1", "[]")
	require.NoError(t, s.assign(cost.Values{MeterID: b}, s.tariff(cost.Spec{Kind: cost.Tax, Price: "1", ValidTo: "2025-12-31"})))
	check("672", "0", "[No tax tariff between 2026-02-01 and 2026-02-04: b.]")

	repeated := []cost.Assignment{{MeterID: a, TariffID: supply}}
	require.Equal(t, fault.NotFound, fault.KindOf(s.Costs.Apply(t.Context(), s.B.ID, nil, repeated)))
}
