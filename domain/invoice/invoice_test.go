package invoice_test

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const (
	ean      = "859182400000000012"
	otherEAN = "871694831000290806"
	eic      = "27ZG100Z0000001K"
)

// books is tenant A's invoices.
type books struct {
	*hub.Hub
	t testing.TB
}

func open(t testing.TB) books { return books{hub.New(t), t} }

func bill(number string, change ...func(*invoice.Document)) invoice.Document {
	d := invoice.Document{
		Supplier: invoice.Party{Name: "Příkladná energie a.s.", VATID: "CZ01234567"}, Number: number, IssuedOn: "2026-02-05", Currency: "CZK",
		Net: "100", Gross: "121", DeliveryPoints: []string{ean},
	}
	for _, fn := range change {
		fn(&d)
	}
	return d
}

func at(points ...string) func(*invoice.Document) {
	return func(d *invoice.Document) { d.DeliveryPoints = points }
}

func by(p invoice.Party) func(*invoice.Document) { return func(d *invoice.Document) { d.Supplier = p } }

func costing(gross invoice.Amount) func(*invoice.Document) {
	return func(d *invoice.Document) { d.Totals = invoice.Totals{Gross: gross} }
}

func with(content string) func(*invoice.Document) {
	return func(d *invoice.Document) {
		d.Attachments = append(d.Attachments, invoice.Attachment{Name: `..\in/copy.pdf`, Data: []byte(content)})
	}
}

func (b books) meter(identifier string) uuid.UUID {
	m, err := b.Meters.Create(b.t.Context(), b.A.ID, meter.Identity{Identifier: identifier, EnergyType: meter.Electricity})
	require.NoError(b.t, err)
	b.Settle()
	return m.ID
}

func (b books) ingest(documents ...invoice.Document) []invoice.Outcome {
	return b.Invoices.Ingest(b.t.Context(), b.A.ID, invoice.Source{Channel: invoice.ByAPI}, documents...)
}

func (b books) add(want invoice.Result, d invoice.Document) invoice.Invoice {
	b.t.Helper()
	o := b.ingest(d)[0]
	require.NoError(b.t, o.Err)
	require.Equal(b.t, want, o.Result)
	return b.get(o.ID)
}

func (b books) get(id uuid.UUID) invoice.Invoice {
	b.t.Helper()
	inv, err := b.Invoices.Get(b.t.Context(), b.A.ID, id)
	require.NoError(b.t, err)
	return inv
}

func (b books) sum(f invoice.Filter) invoice.Sum {
	b.t.Helper()
	sums, err := b.Invoices.Sums(b.t.Context(), b.A.ID, f)
	require.NoError(b.t, err)
	require.Len(b.t, sums, 1)
	return sums[0]
}

func TestARepeatIsKnownHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	b := open(t)
	id := b.meter(ean)
	b.meter(otherEAN)
	first := b.add(invoice.Added, bill("FV 1/2026"))
	require.Equal(t, id, first.Shares[0].MeterID)
	for _, repeat := range []invoice.Document{
		bill("fv1/2026", at("859 182 400 000 000 012")),
		bill("FV 1/2026", by(invoice.Party{Name: "PRIKLADNA ENERGIE, a. s."}), costing("121.000")),
		bill("FV 1/2026", by(invoice.Party{Name: "Another name", RegistrationID: "1234567"})),
		bill("FV 1/2026", by(invoice.Party{Name: "another name"}), at(), with("%PDF-1")),
		bill("FV 1/2026", at(otherEAN, ean), with("%PDF-1")),
	} {
		require.Equal(t, first.ID, b.add(invoice.Repeated, repeat).ID)
	}
	files := b.get(first.ID).Files
	require.Len(t, files, 1, "a repeat brings the file that the first lacked, once")
	require.Equal(t, "copy.pdf", files[0].Name)
	var content bytes.Buffer
	require.NoError(t, b.Invoices.CopyFile(t.Context(), &content, files[0]))
	require.Equal(t, "%PDF-1", content.String())

	b.add(invoice.Added, bill("FV 1/2026", at(otherEAN)))
	b.add(invoice.Added, bill("FV 1/2026", by(invoice.Party{Name: "Příkladná energie a.s.", VATID: "CZ7654321"})))
	b.add(invoice.Added, bill("FV 1/2026", by(invoice.Party{VATID: "SK01234567"})))
	require.Equal(t, invoice.Added, b.Invoices.Ingest(t.Context(), b.B.ID, invoice.Source{}, bill("FV 1/2026"))[0].Result)
}

func TestARepeatWithOtherAmountsOverwritesNothing(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.meter(ean)
	first := b.add(invoice.Added, bill("1"))
	dearer := b.add(invoice.Differs, bill("1", costing("130"), with("dearer")))
	cheaper := b.add(invoice.Differs, bill("1", costing("110"), with("cheaper")))
	b.add(invoice.Differs, bill("1", costing("130")))
	require.Equal(t, first.ID, dearer.RepeatOf)
	require.Equal(t, 3, b.Count("invoices"))
	require.Equal(t, invoice.Sum{Currency: "CZK", Count: 1, Net: "100.00", Gross: "121.00"}, b.sum(invoice.Filter{}))

	require.NoError(t, b.Invoices.Delete(t.Context(), b.A.ID, dearer.ID))
	_, err := b.Invoices.Accept(t.Context(), b.A.ID, cheaper.ID)
	require.NoError(t, err)
	b.add(invoice.Repeated, bill("1"))
	b.add(invoice.Repeated, bill("1", costing("110")))
	b.add(invoice.Differs, bill("1", costing("130")))
	require.Equal(t, invoice.Amount("110.00"), b.get(first.ID).Gross)
	require.Len(t, b.get(first.ID).Files, 1)
	require.Equal(t, 2, b.Count("invoices")+b.Count("files"), "what was settled does not come back")

	second := b.add(invoice.Added, bill("2"))
	_, err = b.Invoices.Correct(t.Context(), b.A.ID, second.ID, bill("1"))
	require.Equal(t, fault.Conflict, fault.KindOf(err), "a mistyped number loses no invoice")
	require.Equal(t, "2", b.get(second.ID).Number)
}

func TestCreditNotesReduceSumsOnce(t *testing.T) {
	t.Parallel()
	b := open(t)
	id := b.meter(ean)
	marked := func(d *invoice.Document) { d.CreditNote = true }
	b.add(invoice.Added, bill("1", costing("1000")))
	b.add(invoice.Added, bill("2", costing("100"), marked))
	b.add(invoice.Repeated, bill("2", costing("-100")))
	require.True(t, b.add(invoice.Added, bill("3", costing("-10"))).CreditNote)
	b.add(invoice.Added, bill("4", costing("-1"), marked))
	overpaid := b.add(invoice.Added, bill("5", func(d *invoice.Document) { d.Totals = invoice.Totals{Gross: "5000", Advances: "6000"} }))
	require.False(t, overpaid.CreditNote)
	require.Equal(t, invoice.Amount("-1000.00"), overpaid.Payable)
	for _, kind := range []invoice.Kind{invoice.Advance, invoice.ProForma} {
		b.add(invoice.Added, bill(string(kind), func(d *invoice.Document) { d.Kind = kind }))
	}
	require.Equal(t, invoice.Amount("5889.00"), b.sum(invoice.Filter{}).Gross)
	require.Equal(t, invoice.Amount("5889.00"), b.sum(invoice.Filter{MeterID: id}).Gross)
}

func TestATotalForSeveralMetersIsNotCountedForEach(t *testing.T) {
	t.Parallel()
	b := open(t)
	power := b.meter(ean)
	unsplit := b.add(invoice.Added, bill("1", at(ean, eic)))
	require.Empty(t, unsplit.Shares[0].Gross, "the delivery point without a meter owns some of it")
	gas := b.meter(eic)
	require.Len(t, b.get(unsplit.ID).Shares, 2)

	b.add(invoice.Added, bill("2", at(), func(d *invoice.Document) {
		d.Lines = []invoice.Line{
			{Text: "Power, EAN 859 182 400 000 000 012", Quantity: "0.5", Unit: "MWh", Net: "70", VATRate: "21", PeriodStart: "2026-01-01", PeriodEnd: "2026-01-31"},
			{Text: "Gas", DeliveryPoint: eic, Net: "30", VATRate: "21"},
		}
	}))
	require.Equal(t, invoice.Sum{Currency: "CZK", Count: 2, Net: "70.00", Gross: "84.70", Unsplit: 1}, b.sum(invoice.Filter{MeterID: power}))
	require.Equal(t, invoice.Amount("36.30"), b.sum(invoice.Filter{MeterID: gas}).Gross)
	require.Equal(t, invoice.Amount("242.00"), b.sum(invoice.Filter{}).Gross)
	require.Equal(t, 1, b.Count("invoice_shares WHERE energy = 500 AND period_end = '2026-01-31'"))
}

func TestBilledEnergyCountsRecurringLinesOnce(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.meter(ean)
	for i, tc := range []struct {
		quantities []invoice.Amount
		want       invoice.Amount
	}{
		{[]invoice.Amount{"1701", "1701"}, "1701"},
		{[]invoice.Amount{"700", "300", "700", "300"}, "1000"},
		{[]invoice.Amount{"700", "300", "700", "300", "1000"}, "1000"},
		{[]invoice.Amount{"700", "300", "600", "400", "1000", "-200"}, "1000"},
		{[]invoice.Amount{"800", "800", "800", "543"}, "800"},
	} {
		inv := b.add(invoice.Added, bill(fmt.Sprint(i), func(d *invoice.Document) {
			d.Lines = []invoice.Line{{Quantity: "12", Unit: "MON"}}
			for _, q := range tc.quantities {
				d.Lines = append(d.Lines, invoice.Line{Quantity: q, Unit: "KWH"})
			}
		}))
		require.Equal(t, tc.want, inv.Shares[0].Energy, tc.quantities)
	}
}

func TestTheEnergyOfSuccessivePeriodsAddsUp(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.meter(ean)
	months := func(quantities ...invoice.Amount) (lines []invoice.Line) {
		for i, q := range quantities {
			month := calendar.Date(fmt.Sprintf("2026-%02d-", i+1))
			lines = append(lines, invoice.Line{Quantity: q, Unit: "kWh", PeriodStart: month + "01", PeriodEnd: month + "28"})
		}
		return lines
	}
	for i, lines := range [][]invoice.Line{
		months("200", "200", "200"),
		months("100", "200", "300"),
		append(months("100", "200", "300"), months("100", "200", "300")...),
		append(months("100", "200", "300"), invoice.Line{Quantity: "0.6", Unit: "MWh"}),
		append(months("250", "350"), invoice.Line{Quantity: "600", Unit: "kWh", PeriodStart: "2026-01-01", PeriodEnd: "2026-02-28"}),
	} {
		require.EqualValues(t, "600", b.add(invoice.Added, bill(fmt.Sprint(i), func(d *invoice.Document) { d.Lines = lines })).Shares[0].Energy, i)
	}
}

func TestSuppliersAreToldApartAndStayMerged(t *testing.T) {
	t.Parallel()
	b := open(t)
	north := b.add(invoice.Added, bill("1", by(invoice.Party{Name: "Nord", VATID: "DE111111111", RegistrationID: "HRB 1234"})))
	b.add(invoice.Added, bill("1", by(invoice.Party{Name: "Süd", VATID: "DE222222222", RegistrationID: "HRB 1234"})))
	b.add(invoice.Repeated, bill("1", by(invoice.Party{Name: "Nord", VATID: "DE333333333", RegistrationID: "HRB 1234"})))
	b.add(invoice.Added, bill("1", by(invoice.Party{VATID: "NL809561074B01"})))
	b.add(invoice.Repeated, bill("1", by(invoice.Party{VATID: "8095.61.074.B01"})))

	branch := by(invoice.Party{Name: "Nord Wien", VATID: "ATU44444444"})
	require.NoError(t, b.Invoices.MergeSuppliers(t.Context(), b.A.ID, b.add(invoice.Added, bill("2", branch)).SupplierID, north.SupplierID))
	b.add(invoice.Repeated, bill("2", branch))
}

func TestAnInvoiceIsNotLostBehindItsProForma(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.add(invoice.Added, bill("1", func(d *invoice.Document) { d.Kind = invoice.ProForma }))
	twice := b.ingest(bill("1"), bill("1", with("pdf")))
	require.Equal(t, invoice.Conflict, twice[0].Status)
	require.Equal(t, twice[0], twice[1])
	o, err := b.Invoices.Accept(t.Context(), b.A.ID, twice[0].ID)
	require.NoError(t, err)
	require.Len(t, b.get(o.ID).Files, 1)
	require.EqualValues(t, "121.00", b.sum(invoice.Filter{}).Gross)
}

func TestARepeatTellsWhichMeterItIsFor(t *testing.T) {
	t.Parallel()
	b := open(t)
	first := b.add(invoice.Added, bill("1", at()))
	b.add(invoice.Repeated, bill("1"))
	b.meter(ean)
	require.Equal(t, invoice.Matched, b.get(first.ID).Status, "the meter came last")

	b.meter("AB-1234567")
	b.add(invoice.Added, bill("2", at()))
	require.Equal(t, invoice.Matched, b.add(invoice.Repeated, bill("2", at(), func(d *invoice.Document) { d.Text = "Site ab-1234567" })).Status)
}

func TestInvoicesOutliveTheirMeter(t *testing.T) {
	t.Parallel()
	b := open(t)
	old, kept := b.meter("old"), b.meter(ean)
	chosen := func(d *invoice.Document) { d.DeliveryPoints, d.MeterIDs = nil, []uuid.UUID{old} }
	named, assigned := b.add(invoice.Added, bill("1")), b.add(invoice.Added, bill("2", chosen))
	dearer := b.add(invoice.Differs, bill("2", chosen, costing("200")))
	require.NoError(t, b.Meters.Merge(t.Context(), b.A.ID, old, kept))
	_, err := b.Invoices.Accept(t.Context(), b.A.ID, dearer.ID)
	require.NoError(t, err)
	require.EqualValues(t, "321.00", b.sum(invoice.Filter{MeterID: kept}).Gross)

	require.NoError(t, b.DB.InTx(t.Context(), func(tx *postgres.Tx) error { return b.Meters.Delete(t.Context(), tx, b.A.ID, kept) }))
	require.Equal(t, invoice.Unmatched, b.get(assigned.ID).Status)
	again := b.meter(ean)
	require.Equal(t, again, b.get(named.ID).Shares[0].MeterID)
}

func TestTheInbox(t *testing.T) {
	t.Parallel()
	b := open(t)
	waits := b.add(invoice.Added, bill("1", at(), func(d *invoice.Document) { d.Text = "Site no. ab-1234567." }))
	nameless := b.add(invoice.Added, bill("2", at()))
	b.add(invoice.Repeated, bill("2", at()))
	require.Equal(t, invoice.Unmatched, waits.Status)
	require.Contains(t, b.Logs.String(), "level=WARN msg=\"an incoming invoice could not be matched to any meter\"")

	id := b.meter("AB-1234567")
	require.Equal(t, invoice.Matched, b.get(waits.ID).Status)
	foreign, err := b.Meters.Create(t.Context(), b.B.ID, meter.Identity{Identifier: "theirs", EnergyType: meter.Electricity})
	require.NoError(t, err)
	_, err = b.Invoices.Assign(t.Context(), b.A.ID, nameless.ID, []uuid.UUID{foreign.ID})
	require.Equal(t, fault.Invalid, fault.KindOf(err))
	_, err = b.Invoices.Assign(t.Context(), b.A.ID, nameless.ID, []uuid.UUID{id})
	require.NoError(t, err)
	b.add(invoice.Repeated, bill("2", at()))
	require.Equal(t, invoice.Amount("242.00"), b.sum(invoice.Filter{MeterID: id}).Gross)

	scan := invoice.Document{NoData: true, Original: &invoice.Attachment{Name: "scan.pdf", Data: []byte("%PDF-scan")}}
	draft := b.add(invoice.Drafted, scan)
	require.Equal(t, draft.ID, b.add(invoice.Drafted, scan).ID)
	_, err = b.Invoices.Correct(t.Context(), b.A.ID, draft.ID, bill("3", at("ab-1234567")))
	require.NoError(t, err)
	require.Len(t, b.add(invoice.Repeated, scan).Files, 1)
	inbox, err := b.Invoices.List(t.Context(), b.A.ID, invoice.Filter{Inbox: true}, postgres.Paging{})
	require.NoError(t, err)
	require.Empty(t, inbox.Items)
	b.Settle()
	require.Equal(t, 3, b.Count("events WHERE type = 'invoice.created'"))
}

func TestSuppliersPatternsAndMerging(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.meter(ean)
	noted := func(d *invoice.Document) {
		d.Text = "Vyúčtování za OBDOBÍ 1. 1. 2025 – 31. 12. 2025, spotřeba celkem 3 200,5 kWh"
	}
	earlier := b.add(invoice.Added, bill("1", noted))
	supplier, err := b.Invoices.Supplier(t.Context(), b.A.ID, earlier.SupplierID)
	require.NoError(t, err)
	supplier.Patterns = []string{"období {from}"}
	_, err = b.Invoices.EditSupplier(t.Context(), b.A.ID, supplier)
	require.Equal(t, fault.Invalid, fault.KindOf(err))
	supplier.Patterns = []string{"období {start} - {end}", "spotřeba * {energy} kWh"}
	_, err = b.Invoices.EditSupplier(t.Context(), b.A.ID, supplier)
	require.NoError(t, err)
	for _, inv := range []invoice.Invoice{b.get(earlier.ID), b.add(invoice.Added, bill("2", noted))} {
		require.Equal(t, "2025-01-01 2025-12-31 3200.5", fmt.Sprint(inv.Shares[0].PeriodStart, " ", inv.Shares[0].PeriodEnd, " ", inv.Shares[0].Energy))
	}

	brand := by(invoice.Party{Name: "Brand"})
	twin := b.add(invoice.Added, bill("1", brand, with("twin")))
	b.add(invoice.Added, bill("2", brand, costing("5")))
	require.NoError(t, b.Invoices.MergeSuppliers(t.Context(), b.A.ID, twin.SupplierID, supplier.ID))
	require.Equal(t, 2, b.sum(invoice.Filter{}).Count)
	require.Equal(t, 1, b.Count("invoices WHERE status = 'conflict'"))
	require.Len(t, b.add(invoice.Repeated, bill("1", brand)).Files, 1)
}

func TestAFaultAtAnyStepLeavesNothingAndStopsNoOther(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.meter(ean)
	tables := []string{"suppliers", "invoices", "invoice_shares", "files", "file_chunks", "pending_events"}
	counts := func() (all []int) {
		b.Settle()
		for _, table := range tables {
			all = append(all, b.Count(table))
		}
		return all
	}
	exec := func(format string, args ...any) {
		_, err := b.DB.ExecContext(t.Context(), fmt.Sprintf(format, args...))
		require.NoError(t, err)
	}
	before := counts()
	for _, table := range tables {
		for _, timing := range []string{"", "INITIALLY DEFERRED"} { // at once, and at the commit
			exec("CREATE CONSTRAINT TRIGGER fault AFTER INSERT ON %s %s FOR EACH ROW EXECUTE FUNCTION refuse_change()", table, timing)
			require.ErrorContains(t, b.ingest(bill("1", with("a"), with("b")))[0].Err, "is not allowed", table)
			exec("DROP TRIGGER fault ON %s", table)
			require.Equal(t, before, counts(), table)
		}
	}

	exec("CREATE TRIGGER fault BEFORE INSERT ON file_chunks FOR EACH ROW WHEN (NEW.data = 'bad') EXECUTE FUNCTION refuse_change()")
	var results []invoice.Result
	for _, o := range b.ingest(bill("1", with("a")), bill("2", with("b"), with("bad")), bill(""), bill("3", with("c")), bill("1", with("d"))) {
		results = append(results, o.Result)
	}
	require.Equal(t, []invoice.Result{invoice.Added, invoice.Failed, invoice.Failed, invoice.Added, invoice.Repeated}, results)
	require.Equal(t, []int{1, 2, 2, 3, 3}, counts()[:5])
}

// many returns invoices of twenty suppliers, half of which match a meter.
func many(prefix string, n int) []invoice.Document {
	documents := make([]invoice.Document, n)
	for i := range documents {
		documents[i] = bill(fmt.Sprint(prefix, i), by(invoice.Party{Name: fmt.Sprint("Supplier ", i%20)}), at([]string{ean, fmt.Sprint("unknown-", i)}[i%2]))
		documents[i].Lines = []invoice.Line{{Text: "Energy", Quantity: "500", Unit: "kWh", Net: "80"}, {Text: "Fee", Net: "20"}}
	}
	return documents
}

func TestTenThousandTwiceAtOnce(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.meter(ean)
	forward, backward := many("", 10_000), many("", 10_000)
	slices.Reverse(backward[:9000])
	var group sync.WaitGroup
	var outcomes [2][]invoice.Outcome
	for i, documents := range [][]invoice.Document{forward, backward} {
		group.Go(func() { outcomes[i] = b.ingest(documents...) })
	}
	group.Wait()
	results := map[invoice.Result]int{}
	for _, o := range slices.Concat(outcomes[:]...) {
		results[o.Result]++
	}
	require.Equal(t, map[invoice.Result]int{invoice.Added: 10_000, invoice.Repeated: 10_000}, results)
	b.Settle()
	require.Equal(t, 10_000, b.Count("invoice_audits WHERE checked_at IS NOT NULL"))
	require.Equal(t, []int{10_000, 20, 10_000}, []int{b.Count("invoices"), b.Count("suppliers"), b.Count("events WHERE type = 'invoice.created'")})
}

// BenchmarkIngest stores each size in an empty installation.
func BenchmarkIngest(b *testing.B) {
	for _, n := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				books, documents := open(b), many("", n)
				books.meter(ean)
				b.StartTimer()
				require.Equal(b, invoice.Added, books.ingest(documents...)[n-1].Result)
			}
		})
	}
}
