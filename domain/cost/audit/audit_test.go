package audit_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// site is a meter that uses 100 kWh a day, at 0.20 EUR for supply and 0.10 EUR for the grid, with 20% VAT.
type site struct {
	*hub.Hub
	t *testing.T
}

func newSite(t *testing.T) site {
	t.Helper()
	s := site{hub.New(t), t}
	id := s.read("2026-01-01", "2026-09-30", 100)
	for kind, price := range map[cost.Kind]cost.Amount{cost.Supply: "0.2", cost.Grid: "0.1"} {
		tariff, err := s.Costs.SaveTariff(t.Context(), s.A.ID, uuid.Nil, cost.Spec{Name: string(kind), Kind: kind, Currency: "EUR", ValidFrom: "2026-01-01", Price: price, VATRate: "20"})
		require.NoError(t, err)
		require.NoError(t, s.Costs.Apply(t.Context(), s.A.ID, nil, []cost.Assignment{{MeterID: id, TariffID: tariff.ID}}))
	}
	return s
}

func (s site) read(first, last calendar.Date, kWh int64) (id uuid.UUID) {
	series := meter.Series{Meter: meter.Identity{Identifier: "site", EnergyType: meter.Electricity}, Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.P1D}
	for day := first; day <= last; day = day.AddDays(1) {
		series.Points = append(series.Points, meter.Point{Start: day.In(time.UTC), End: day.AddDays(1).In(time.UTC), Value: decimal.NewFromInt(kWh)})
	}
	require.NoError(s.t, s.DB.InTx(s.t.Context(), func(tx *postgres.Tx) error {
		stored, err := s.Meters.Store(s.t.Context(), tx, s.A.ID, meter.FromFile, []meter.Series{series})
		id = stored[0].MeterID
		return err
	}))
	return id
}

// bill adds an invoice with a line of the same kWh for each text and price.
func (s site) bill(number string, first, last calendar.Date, kWh int64, prices map[string]string, change ...func(*invoice.Document)) uuid.UUID {
	d := invoice.Document{
		Supplier: invoice.Party{Name: "Power"}, Number: number, IssuedOn: last.AddDays(5), PeriodStart: first, PeriodEnd: last, Currency: "EUR", DeliveryPoints: []string{"site"},
	}
	var net decimal.Decimal
	for text, price := range prices {
		amount := decimal.RequireFromString(price).Mul(decimal.NewFromInt(kWh))
		d.Lines, net = append(d.Lines, invoice.Line{Text: text, Quantity: invoice.Amount(fmt.Sprint(kWh)), Unit: "kWh", Net: invoice.Money(amount)}), net.Add(amount)
	}
	d.Net, d.VAT = invoice.Money(net), invoice.Money(net.Mul(decimal.New(2, -1)))
	for _, fn := range change {
		fn(&d)
	}
	o := s.Invoices.Ingest(s.t.Context(), s.A.ID, invoice.Source{}, d)[0]
	require.NoError(s.t, o.Err)
	return o.ID
}

// open returns the open findings by amount, each as its invoice's number, its check and the money at stake.
func (s site) open() (spelled []string, findings []audit.Finding) {
	s.Settle()
	for paging := (postgres.Paging{Limit: 2}); ; {
		page, err := s.Audits.Findings(s.t.Context(), s.A.ID, audit.Filter{Status: audit.Open}, paging)
		require.NoError(s.t, err)
		for _, f := range page.Items {
			inv, err := s.Invoices.Get(s.t.Context(), s.A.ID, f.InvoiceID)
			require.NoError(s.t, err)
			spelled, findings = append(spelled, fmt.Sprint(inv.Number, " ", f.Check, " ", f.AtStake)), append(findings, f)
		}
		if paging.After = page.Next; page.Next == "" {
			require.NotContains(s.t, s.Logs.String(), "level=ERROR")
			return spelled, findings
		}
	}
}

var both = map[string]string{"Energy": "0.2", "Network charge": "0.1"}

func TestEachErrorIsFoundOnceAndNothingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.bill("right", "2026-01-01", "2026-01-31", 3100, both)
	s.bill("twin", "2026-01-01", "2026-01-31", 3100, both)
	s.bill("energy", "2026-02-01", "2026-02-28", 3000, both)
	s.bill("price", "2026-03-01", "2026-03-31", 3100, map[string]string{"Energy": "0.22", "Grid": "0.1"})
	s.bill("gap", "2026-04-11", "2026-04-30", 2000, both)
	s.bill("overlap", "2026-04-26", "2026-05-31", 3600, both)
	s.bill("supply only", "2026-06-01", "2026-06-30", 3000, map[string]string{"Silová elektřina": "0.2"})
	s.bill("grid only", "2026-06-01", "2026-06-30", 3000, map[string]string{"Distribuce": "0.1"})
	s.bill("totals", "2026-07-01", "2026-07-31", 3100, both, func(d *invoice.Document) { d.Lines = d.Lines[:1:1]; d.Lines[0].Text, d.Lines[0].Net = "July", "900" })
	s.bill("vat", "2026-08-01", "2026-08-31", 3100, both, func(d *invoice.Document) { d.VAT = "232.50" })
	got, findings := s.open()
	require.Equal(t, []string{
		"vat overdue -1162.50", "twin duplicate 1116.00", "gap period -360.00", "overlap period 180.00",
		"price amount 74.40", "energy energy 72.00", "vat amount 46.50", "totals totals 36.00",
	}, got)
	require.Equal(t, "3000 kWh 2800 kWh", findings[5].Billed+" "+findings[5].Expected)

	_, err := s.Audits.Settle(t.Context(), s.B.ID, []uuid.UUID{findings[1].ID}, audit.Dismissed, "")
	require.NoError(t, err)
	_, err = s.Audits.Settle(t.Context(), s.A.ID, []uuid.UUID{findings[4].ID, findings[6].ID}, audit.Dismissed, "Agreed by phone")
	require.NoError(t, err)
	s.read("2026-02-01", "2026-02-01", 300)
	s.bill("late", "2026-04-01", "2026-04-10", 1000, both)
	s.bill("september", "2026-09-01", "2026-09-30", 3000, both)
	tolerances, err := s.Audits.Tolerances(t.Context(), s.A.ID)
	require.NoError(t, err)
	tolerances.Amount = "40"
	require.NoError(t, s.Audits.SetTolerances(t.Context(), s.A.ID, tolerances))
	got, _ = s.open()
	require.Equal(t, []string{"twin duplicate 1116.00", "overlap period 180.00"}, got)
	require.Equal(t, 8, s.Count("events WHERE type = 'finding.opened'"))
}

func TestTooLittleDataIsNoFinding(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for cause, id := range map[string]uuid.UUID{
		"cover only 50% of the period": s.bill("1", "2026-09-21", "2026-10-10", 5000, both),
		"has no such tariff":           s.bill("2", "2026-09-01", "2026-09-20", 2000, map[string]string{"Energy": "0.2", "Energy tax": "0.5"}),
		"states no period":             s.bill("3", "", "2026-03-01", 7, both),
		"EUR cannot be converted to":   s.bill("4", "2026-08-01", "2026-08-31", 3100, both, func(d *invoice.Document) { d.Currency = "USD" }),
		"It matches no meter":          s.bill("5", "2026-01-01", "2026-01-31", 9, both, func(d *invoice.Document) { d.DeliveryPoints = nil }),
	} {
		s.Settle()
		report, err := s.Audits.Report(t.Context(), s.A.ID, id)
		require.NoError(t, err)
		amount := report.Verdicts[slices.IndexFunc(report.Verdicts, func(v audit.Verdict) bool { return v.Check == audit.Price })]
		require.Equal(t, audit.CannotCheck, amount.Result, cause)
		require.Contains(t, amount.Explanation, cause)
	}
	got, _ := s.open()
	require.Empty(t, got)
}

// verdict spells the result of one check of an invoice, and its explanation.
func (s site) verdict(id uuid.UUID, check audit.Check) string {
	s.Settle()
	report, err := s.Audits.Report(s.t.Context(), s.A.ID, id)
	require.NoError(s.t, err)
	i := slices.IndexFunc(report.Verdicts, func(v audit.Verdict) bool { return v.Check == check })
	require.GreaterOrEqual(s.t, i, 0, check)
	return fmt.Sprint(report.Verdicts[i].Result, ": ", report.Verdicts[i].Explanation)
}

// requireOpen compares the open findings of all checks but some.
func (s site) requireOpen(want []string, but ...audit.Check) {
	s.t.Helper()
	spelled, findings := s.open()
	var got []string
	for i, f := range findings {
		if !slices.Contains(but, f.Check) {
			got = append(got, spelled[i])
		}
	}
	require.Equal(s.t, want, got)
}

func (s site) changeTariffs(change func(*cost.Spec)) {
	tariffs, err := s.Costs.Tariffs(s.t.Context(), s.A.ID)
	require.NoError(s.t, err)
	for _, tariff := range tariffs {
		change(&tariff.Spec)
		_, err = s.Costs.SaveTariff(s.t.Context(), s.A.ID, tariff.ID, tariff.Spec)
		require.NoError(s.t, err)
	}
}

func from(name string) func(*invoice.Document) {
	return func(d *invoice.Document) { d.Supplier.Name = name }
}

func TestAGapExplainsOnlyWhatItCan(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.read("2026-03-01", "2026-03-01", 1000)
	// 28,200 kWh are metered, and the last of 274 days is missing.
	right := s.bill("right", "2026-01-01", "2026-10-01", 29_200, both, from("Alpha"))
	s.bill("more", "2026-01-01", "2026-10-01", 31_200, both, from("Beta"))
	s.bill("less", "2026-01-01", "2026-10-01", 27_200, both, from("Gamma"))
	for _, check := range []audit.Check{audit.Energy, audit.Price} {
		require.Contains(t, s.verdict(right, check), "cannot-check: Readings cover 99.6%")
	}
	got, _ := s.open()
	require.ElementsMatch(t, []string{"more energy 360.00", "less energy -360.00"}, got)
}

func TestFeesAndVAT(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.bill("vat", "2026-01-01", "2026-01-31", 3100, both)
	s.changeTariffs(func(spec *cost.Spec) { spec.VATRate = "0" })
	s.requireOpen([]string{"vat amount 186.00"})
	s.changeTariffs(func(spec *cost.Spec) { spec.VATRate = "" })
	require.Contains(t, s.verdict(id, audit.Price), "the tariffs state no VAT rate")

	require.NoError(t, s.Costs.Apply(t.Context(), s.A.ID, []cost.Values{{MeterID: s.read("2026-01-01", "2026-01-01", 100), KW: "10"}}, nil))
	s.Settle()
	_, err := s.DB.ExecContext(t.Context(), `UPDATE tariffs SET spec = spec || '{"capacityFee": "5", "capacityUnit": "kVA", "vatRate": "20"}'`)
	require.NoError(t, err)
	require.Contains(t, s.verdict(s.bill("fee", "2026-02-01", "2026-02-28", 2800, both), audit.Price), "cannot-check: Some of its energy or fees cannot be priced")
}

func TestMoneyIsAtStakeOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.read("2026-01-01", "2026-01-31", 0)
	s.bill("idle", "2026-01-01", "2026-01-31", 3100, both)
	s.bill("both", "2026-02-01", "2026-02-28", 3000, map[string]string{"Energy": "0.3", "Grid": "0.1"}) // 1,440 for 1,008
	gross := func(d *invoice.Document) { d.Gross = "1166" }
	s.bill("gross", "2026-03-01", "2026-03-31", 3100, both, gross)
	twin := s.bill("twin", "2026-03-01", "2026-03-31", 3100, both, gross)
	s.requireOpen([]string{"twin duplicate 1166.00", "idle energy 1116.00", "both amount 360.00", "both energy 72.00", "gross totals 50.00"}, audit.Overdue)
	for _, check := range []audit.Check{audit.Energy, audit.Price, audit.Period} {
		require.Contains(t, s.verdict(twin, check), "cannot-check: It repeats invoice gross")
	}
}

func TestACreditNoteCancelsOneMatchingInvoice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	credit := func(d *invoice.Document) { d.CreditNote, d.IssuedOn = true, "2026-06-01" }
	for _, number := range []string{"first", "second", "third"} {
		s.bill(number, "2026-01-01", "2026-01-31", 3100, both)
	}
	s.bill("overlap", "2026-01-27", "2026-02-28", 3300, both)
	s.bill("other period", "2026-03-01", "2026-03-31", 3100, both, credit)
	s.bill("other currency", "2026-01-01", "2026-01-31", 3100, both, credit, func(d *invoice.Document) { d.Currency = "USD" })
	s.bill("other meter", "2026-01-01", "2026-01-31", 3100, both, credit, func(d *invoice.Document) { d.DeliveryPoints = []string{"elsewhere"} })
	s.bill("small", "2026-01-27", "2026-01-31", 10, both, credit)
	s.requireOpen([]string{"third duplicate 1116.00", "second duplicate 1116.00", "overlap period 180.00"}, audit.Overdue)
	s.bill("whole", "2026-01-01", "2026-01-31", 3100, both, credit)
	s.requireOpen([]string{"second duplicate 1116.00", "overlap period 180.00"}, audit.Overdue)
	s.bill("days", "2026-01-27", "2026-01-31", 500, both, credit)
	s.bill("no period", "", "2026-01-31", 3100, both, credit, func(d *invoice.Document) { d.PeriodEnd = "" })
	s.requireOpen(nil, audit.Overdue)
}

func TestOnlyASuccessorEndsTheWait(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	supply := map[string]string{"Energy": "0.2"}
	require.Contains(t, s.verdict(s.bill("1", "2026-01-01", "2026-01-31", 3100, supply), audit.Overdue), "cannot-check")
	last := s.bill("2", "2026-02-01", "2026-02-28", 2800, supply)
	s.bill("grid", "2026-03-01", "2026-03-31", 3100, map[string]string{"Grid": "0.1"}, from("Wires"))
	s.requireOpen([]string{"2 overdue -672.00"})
	s.bill("vague", "2026-03-01", "2026-03-31", 3100, map[string]string{"March": "0.2"}, from("Vague"))
	require.Contains(t, s.verdict(last, audit.Overdue), "cannot-check: Another supplier")
	s.bill("new", "2026-03-01", "2026-03-31", 3100, supply, from("Successor"))
	require.Contains(t, s.verdict(last, audit.Overdue), "passed: Another supplier")
	s.requireOpen(nil)
}

func TestAChangeTouchesOnlyItsInvoices(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.bill("1", "2026-01-01", "2026-01-31", 3100, both)
	s.bill("2", "2026-03-01", "2026-03-31", 3100, both)
	s.Settle()
	_, err := s.DB.ExecContext(t.Context(), "UPDATE invoice_audits SET version = 0")
	require.NoError(t, err)
	id := s.read("2026-01-15", "2026-01-15", 101)
	require.NoError(t, s.DB.InTx(t.Context(), func(tx *postgres.Tx) error {
		return errors.Join(
			cost.TermsChanged.Append(t.Context(), s.Events, tx, s.B.ID, id, cost.Change{MeterIDs: []uuid.UUID{id}}),
			price.PricesStored.Append(t.Context(), s.Events, tx, s.A.ID, id, price.Stored{Series: "unused", From: hub.Epoch.AddDate(-5, 0, 0), To: hub.Epoch}))
	}))
	s.Settle()
	require.Equal(t, 1, s.Count("invoice_audits WHERE version > 0"))
}

func TestOrderConvertsCurrencies(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for currency, gross := range map[string]invoice.Amount{"CZK": "100", "EUR": "50", "USD": "70"} {
		s.bill(currency, "", "2026-01-31", 0, both, func(d *invoice.Document) { d.Currency, d.Gross = currency, gross })
	}
	s.requireOpen([]string{"CZK totals 100.00", "USD totals 70.00", "EUR totals 50.00"})
	for unit, rate := range map[string]string{"EUR": "25", "USD": "10"} {
		series := price.Series{ID: postgres.NewID(), TenantID: s.A.ID, Key: unit, TimeZone: "UTC", DayStart: "00:00", Currency: "CZK", Unit: unit}
		_, err := s.DB.NewInsert().Model(&series).Exec(t.Context())
		require.NoError(t, err)
		_, err = s.DB.ExecContext(t.Context(), "INSERT INTO prices VALUES (?, ?, ?, ?, false)", series.ID, hub.Epoch.AddDate(0, 0, -40), hub.Epoch.AddDate(0, 0, -39), rate)
		require.NoError(t, err)
	}
	s.requireOpen([]string{"EUR totals 50.00", "USD totals 70.00", "CZK totals 100.00"})
}

func TestUnnamedLinesMayBillMore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.bill("right", "2026-01-01", "2026-01-31", 3100, map[string]string{"Units": "0.2", "Network charge": "0.1"})
	s.bill("dear", "2026-02-01", "2026-02-28", 2800, map[string]string{"Units": "0.21", "Network charge": "0.1"})
	s.requireOpen([]string{"dear amount 33.60"}, audit.Overdue)
}

func TestPeriodsFromOneReadingToTheNext(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.bill("1", "2026-01-03", "2026-02-01", 2900, both)
	s.bill("2", "2026-02-01", "2026-03-01", 2800, both)
	s.bill("3", "2026-03-01", "2026-04-04", 3400, both)
	s.bill("4", "2026-04-04", "2026-05-04", 3500, both)
	s.requireOpen([]string{"4 energy 144.00"}, audit.Overdue)
}

func TestChangesOfSupplier(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.bill("a1", "2026-01-01", "2026-01-31", 3100, both)
	s.bill("a2", "2026-02-01", "2026-02-28", 2800, both)
	s.bill("b1", "2026-02-19", "2026-03-31", 4100, both, from("Other"))
	s.bill("b2", "2026-04-01", "2026-08-31", 15300, both, from("Other"))
	s.requireOpen([]string{"b2 overdue -5508.00", "b1 period 360.00"})
	s.bill("a3", "2026-09-01", "2026-09-30", 3000, both)
	s.Advance(90 * 24 * time.Hour)
	s.requireOpen([]string{"a3 overdue -1080.00", "b1 period 360.00"})
}

func TestALongInvoiceMeetsAllThatItOverlaps(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for day := calendar.Date("2026-01-02"); day < "2026-06-01"; day = day.AddDays(10) {
		s.bill(string(day), day, day.AddDays(9), 1000, both)
	}
	s.requireOpen(nil, audit.Overdue)
	s.bill("all", "2026-01-01", "2026-05-31", 15100, both)
	s.Settle()
	require.Equal(t, 15, s.Count(`findings WHERE "check" = 'period' AND status = 'open'`))
}

func TestGridInvoicesAreAwaitedApart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	supply, grid := map[string]string{"Energy": "0.2"}, map[string]string{"Grid": "0.1"}
	s.bill("g1", "2026-01-01", "2026-01-31", 3100, grid)
	s.bill("g2", "2026-02-01", "2026-02-28", 2800, grid)
	s.bill("s1", "2026-01-01", "2026-09-30", 27300, supply)
	s.requireOpen([]string{"g2 overdue -336.00"})
}

func TestACreditNoteSparesItsCorrection(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	later := func(d *invoice.Document) { d.IssuedOn = "2026-06-01" }
	s.bill("wrong", "2026-02-01", "2026-02-28", 3100, both)
	s.bill("credit", "", "2026-01-31", 3100, both, later, func(d *invoice.Document) { d.CreditNote, d.PeriodEnd = true, "" })
	s.bill("right", "2026-01-01", "2026-01-31", 3100, both, later)
	s.requireOpen(nil, audit.Overdue)
}

func TestANewAliasIsAuditedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.changeTariffs(func(spec *cost.Spec) { spec.BilledBy = "Brand" })
	s.bill("1", "2026-01-01", "2026-01-31", 3100, map[string]string{"Energy": "0.3"})
	s.requireOpen([]string{"1 amount 372.00"})
	suppliers, err := s.Invoices.Suppliers(t.Context(), s.A.ID)
	require.NoError(t, err)
	suppliers[0].Aliases = []string{"Brand"}
	_, err = s.Invoices.EditSupplier(t.Context(), s.A.ID, suppliers[0])
	require.NoError(t, err)
	s.requireOpen(nil)
}

func TestProductionAloneIsNoConsumption(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Settle()
	_, err := s.DB.ExecContext(t.Context(), "UPDATE meter_series SET direction = 'production'")
	require.NoError(t, err)
	require.Contains(t, s.verdict(s.bill("1", "2026-01-01", "2026-01-31", 3100, both), audit.Energy), "cannot-check: The meter has readings of production")
}
