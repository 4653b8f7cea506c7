package invoice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// batch is how many invoices share a transaction.
const batch = 250

// Result is what became of a document.
type Result string

// The results.
const (
	Added    Result = "created"
	Repeated Result = "repeat"   // it was there already
	Differs  Result = "conflict" // it was there already, with other amounts
	Drafted  Result = "draft"    // it has no data, and waits to be entered by hand
	Failed   Result = "failed"   // nothing of it was stored
)

// Outcome is a Result with the record that it is about: for a repeat, the earlier invoice.
type Outcome struct {
	Result Result
	ID     uuid.UUID
	Status Status
	Number string
	Err    error // why it failed; a fault if the document is to blame
}

// Ingest stores documents, and returns an outcome for each. Each is stored whole or not at all, and one that fails does not stop the others.
func (s *Service) Ingest(ctx context.Context, t tenant.ID, from Source, documents ...Document) []Outcome {
	outcomes := make([]Outcome, 0, len(documents))
	for some := range slices.Chunk(documents, batch) {
		outcomes = append(outcomes, s.ingest(ctx, t, from, some)...)
	}
	return outcomes
}

func (s *Service) ingest(ctx context.Context, t tenant.ID, from Source, documents []Document) []Outcome {
	outcomes, arrivals := make([]Outcome, len(documents)), make([]*Invoice, len(documents))
	for i, d := range documents {
		arrivals[i] = &Invoice{ID: postgres.NewID(), TenantID: t, Source: from, Status: Draft}
		if err := arrivals[i].state(d); err != nil {
			arrivals[i], outcomes[i] = nil, Outcome{Result: Failed, Number: tidy(d.Number, 200), Err: err}
		}
	}
	err := s.inLedger(ctx, t, func(l *ledger) error {
		if err := l.prepare(ctx, slices.DeleteFunc(slices.Clone(arrivals), func(inv *Invoice) bool { return inv == nil || inv.NoData })); err != nil {
			return err
		}
		for i, inv := range arrivals {
			var err error
			if inv != nil && inv.NoData {
				outcomes[i], err = l.draft(ctx, inv)
			} else if inv != nil {
				outcomes[i] = l.enter(inv)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for i, d := range documents {
		switch o := outcomes[i]; {
		case arrivals[i] == nil:
		case err != nil && len(documents) > 1 && ctx.Err() == nil: // find the one that is to blame
			outcomes[i] = s.ingest(ctx, t, from, documents[i:i+1])[0]
		case err != nil:
			outcomes[i] = Outcome{Result: Failed, Number: tidy(d.Number, 200), Err: err}
		case o.Result == Added && o.Status == Unmatched:
			s.log.WarnContext(ctx, "an incoming invoice could not be matched to any meter", "tenant", t, "invoice", o.ID, "channel", from.Channel)
		}
	}
	return outcomes
}

// state makes a document the invoice's content, and notes its amounts among those seen.
func (inv *Invoice) state(d Document) (err error) {
	if d.NoData && d.Original != nil {
		inv.Document = Document{NoData: true, Original: d.Original, Kind: Regular, Warnings: d.Warnings}
		return nil
	}
	if inv.Document, err = d.Normalized(); err != nil {
		return err
	}
	// Totals that were worked out would differ from those of a source that says more.
	stated := statement{Kind: inv.Kind, Currency: inv.Currency, Totals: d.Totals}
	stated.Gross = inv.Gross
	for _, a := range stated.each() {
		*a = inv.signed(*a)
	}
	inv.NumberKey, inv.Seen, inv.justChosen = numberKey(inv.Number), append([]statement{stated}, inv.Seen...), true
	return nil
}

// statement is one set of amounts that has come under an invoice's number. The first is its own.
type statement struct {
	Kind     Kind   `json:"kind"`
	Currency string `json:"currency"`
	Totals
	Disputed bool `json:"disputed,omitempty"`
}

func (a statement) agrees(b statement) bool {
	return (a.Kind == Regular) == (b.Kind == Regular) && a.Currency == b.Currency && a.Gross.agrees(b.Gross) && a.Net.agrees(b.Net) && a.VAT.agrees(b.VAT) && a.Payable.agrees(b.Payable)
}

// repeats reports whether two invoices of one supplier and number are the same. They are not if they are for different meters.
func (inv *Invoice) repeats(other *Invoice) bool {
	if len(inv.Shares) > 0 && len(other.Shares) > 0 {
		return overlap(inv.Shares, other.Shares, func(s Share) uuid.UUID { return s.MeterID })
	}
	return len(inv.DeliveryPoints) == 0 || len(other.DeliveryPoints) == 0 || overlap(inv.DeliveryPoints, other.DeliveryPoints, meter.Key)
}

func overlap[T any, K comparable](a, b []T, key func(T) K) bool {
	keys := map[K]bool{}
	for _, item := range a {
		keys[key(item)] = true
	}
	return slices.ContainsFunc(b, func(item T) bool { return keys[key(item)] })
}

// rival returns the invoice in the books that inv repeats, or nil, and which of its statements agrees with inv, or -1.
func (l *ledger) rival(inv *Invoice) (rival *Invoice, agreed int) {
	for _, other := range l.books[inv.key()] {
		if other.ID == inv.ID || !other.Status.Booked() || !inv.repeats(other) {
			continue
		}
		if agreed := slices.IndexFunc(other.Seen, inv.Seen[0].agrees); agreed >= 0 {
			return other, agreed
		}
		rival = cmp.Or(rival, other)
	}
	return rival, -1
}

// enter is the one way into the books, for a new invoice and for one whose supplier, number or meters have changed.
func (l *ledger) enter(inv *Invoice) Outcome {
	inv.match(l.meters)
	rival, agreed := l.rival(inv)
	switch {
	case rival == nil:
		inv.RepeatOf = uuid.Nil
		l.books[inv.key()] = append(l.books[inv.key()], inv)
		l.save(inv)
		return Outcome{Added, inv.ID, inv.Status, inv.Number, nil}
	case agreed < 0:
		disputed := inv.Seen[0]
		disputed.Disputed = true
		rival.Seen = append(rival.Seen, disputed)
		inv.Status, inv.RepeatOf, inv.Shares, inv.Waiting, inv.CostNet, inv.CostGross = Conflict, rival.ID, nil, nil, "", ""
		if (inv.Kind == Regular) != (rival.Kind == Regular) {
			inv.warn("One of the two documents with this number is an advance or a pro-forma, which is not cost, and the other is an invoice.")
		}
		l.books[inv.key()] = append(l.books[inv.key()], inv)
		l.touch(rival)
		l.save(inv)
		return Outcome{Differs, inv.ID, inv.Status, inv.Number, nil}
	case rival.Seen[agreed].Disputed:
		l.remove(inv)
		for _, flagged := range l.books[inv.key()] {
			if flagged.RepeatOf == rival.ID && flagged.Seen[0].agrees(inv.Seen[0]) {
				l.passFiles(inv, flagged)
				return Outcome{Differs, flagged.ID, flagged.Status, inv.Number, nil}
			}
		}
		return Outcome{Differs, rival.ID, rival.Status, inv.Number, nil}
	}
	// A repeat overwrites nothing, but it can bring a file or a meter that the first lacked.
	l.passFiles(inv, rival)
	l.remove(inv)
	if rival.Status == Unmatched && (inv.Status == Matched || len(rival.DeliveryPoints) == 0 && len(inv.DeliveryPoints) > 0) {
		rival.DeliveryPoints, rival.MeterIDs = append(rival.DeliveryPoints, inv.DeliveryPoints...), slices.Clone(inv.MeterIDs)
		rival.gatherPoints()
		if rival.match(l.meters); rival.Status == Unmatched { // the repeat may name its meters only in its text
			for _, share := range inv.Shares {
				rival.MeterIDs = append(rival.MeterIDs, share.MeterID)
			}
		}
		l.enter(rival)
	}
	return Outcome{Repeated, rival.ID, rival.Status, inv.Number, nil}
}

// draft keeps a file without data, unless some invoice has it already.
func (l *ledger) draft(ctx context.Context, inv *Invoice) (Outcome, error) {
	var known []Invoice
	err := l.flush(ctx)
	if err == nil {
		err = l.tx.NewSelect().Model(&known).Where("id IN (SELECT owner_id FROM files WHERE tenant_id = ? AND sha256 = ?)",
			l.tenant, file.Describe("", inv.Original.Data).SHA256).Limit(1).Scan(ctx)
	}
	switch {
	case err != nil:
		return Outcome{}, fmt.Errorf("look for a file: %w", err)
	case len(known) == 0:
		l.save(inv)
		return Outcome{Drafted, inv.ID, Draft, "", nil}, nil
	case known[0].Status == Draft:
		return Outcome{Drafted, known[0].ID, Draft, "", nil}, nil
	}
	return Outcome{Repeated, known[0].ID, known[0].Status, known[0].Number, nil}, nil
}

var errNoMeter = fault.OnField(fault.Invalid, "meterIds", "names a meter that does not exist")
