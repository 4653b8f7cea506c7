package invoice

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// Share is what an invoice bills for one meter, with a credit note's figures negative.
// They are empty where a total for several meters is not broken down.
type Share struct {
	bun.BaseModel `bun:"table:invoice_shares" json:"-"`

	InvoiceID     uuid.UUID     `json:"-"`
	TenantID      tenant.ID     `json:"-"`
	SupplierID    uuid.UUID     `json:"-"`
	NumberKey     string        `json:"-"`
	MeterID       uuid.UUID     `json:"meterId"`
	PeriodStart   calendar.Date `json:"periodStart,omitempty"`
	PeriodEnd     calendar.Date `json:"periodEnd,omitempty"`
	Energy        Amount        `json:"energy,omitempty" doc:"In kWh"`
	EnergyDerived bool          `json:"energyDerived,omitempty" doc:"The energy was worked out from the lines"`
	Net           Amount        `json:"net,omitempty"`
	Gross         Amount        `json:"gross,omitempty"`
}

// maxMentions bounds the words of one invoice's text that are tried as identifiers.
const maxMentions = 2000

// candidates returns the keys by which an invoice could match a meter: its delivery points', and then those in its text.
func (inv *Invoice) candidates() (named, mentioned []string) {
	for _, point := range inv.DeliveryPoints {
		named = append(named, meter.Key(point))
	}
	own := []string{meter.Key(inv.Number), meter.Key(inv.Supplier.VATID), meter.Key(inv.Supplier.RegistrationID)}
	mentioned = slices.DeleteFunc(meter.Mentions(inv.allText()), func(key string) bool { return slices.Contains(own, key) })
	return named, mentioned[:min(len(mentioned), maxMentions)]
}

// match works out an invoice's status, shares and cost from the meters that are known by key.
func (inv *Invoice) match(known map[string]uuid.UUID) {
	named, mentioned := inv.candidates()
	meters := map[uuid.UUID]bool{}
	for _, id := range inv.MeterIDs {
		meters[id] = true
	}
	inv.Waiting = nil
	for _, keys := range [][]string{named, mentioned} {
		if len(meters) > 0 {
			break
		}
		for _, key := range keys {
			if id, ok := known[key]; ok {
				meters[id] = true
			} else {
				inv.Waiting = append(inv.Waiting, key)
			}
		}
	}
	parts, lines := inv.byMeter(known, meters)
	// A delivery point that has no meter yet owns some of the total too.
	alone := len(meters) == 1 && (len(inv.MeterIDs) > 0 || !inv.billsOthers(known))

	inv.Status, inv.Shares, inv.CostNet, inv.CostGross = Unmatched, nil, "", ""
	for _, id := range slices.SortedFunc(maps.Keys(meters), func(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) }) {
		if alone {
			parts[id], lines[id] = inv.Parts, inv.Lines
		}
		inv.Status, inv.Shares = Matched, append(inv.Shares, inv.share(id, parts[id], lines[id], alone))
	}
	if inv.Kind == Regular {
		inv.CostNet, inv.CostGross = inv.signed(inv.Net), inv.signed(inv.Gross)
	}
}

// billsOthers reports whether the invoice has a delivery point without a meter, which is more than a stray reference.
func (inv *Invoice) billsOthers(known map[string]uuid.UUID) bool {
	unknown := func(point string) bool { return point != "" && known[meter.Key(point)] == uuid.Nil }
	var shape string // the length of a matched point's key tells the supplier's own kind of identifier from contract numbers
	for _, point := range inv.DeliveryPoints {
		if !unknown(point) {
			shape = meter.Key(point)
		}
	}
	return slices.ContainsFunc(inv.Parts, func(p Part) bool { return unknown(p.DeliveryPoint) }) ||
		slices.ContainsFunc(inv.Lines, func(l Line) bool { return shape != "" && unknown(l.DeliveryPoint) }) ||
		slices.ContainsFunc(inv.DeliveryPoints, func(point string) bool {
			return unknown(point) && (isPoint(point) || len(meter.Key(point)) == len(shape))
		})
}

// byMeter sorts the parts and lines by the one meter that each names.
func (inv *Invoice) byMeter(known map[string]uuid.UUID, meters map[uuid.UUID]bool) (map[uuid.UUID][]Part, map[uuid.UUID][]Line) {
	parts, lines := map[uuid.UUID][]Part{}, map[uuid.UUID][]Line{}
	for _, p := range inv.Parts {
		id := known[meter.Key(p.DeliveryPoint)]
		parts[id] = append(parts[id], p)
	}
	for _, l := range inv.Lines {
		ids := []uuid.UUID{known[meter.Key(l.DeliveryPoint)]}
		if l.DeliveryPoint == "" {
			ids = nil
			for _, key := range meter.Mentions(l.Text) {
				if meters[known[key]] && !slices.Contains(ids, known[key]) {
					ids = append(ids, known[key])
				}
			}
		}
		if len(ids) == 1 {
			lines[ids[0]] = append(lines[ids[0]], l)
		}
	}
	return parts, lines
}

// share takes each figure from the first that has it: the whole invoice if it bills this meter alone, the meter's parts, its lines.
func (inv *Invoice) share(id uuid.UUID, parts []Part, lines []Line, alone bool) Share {
	var whole, stated, derived Part
	if alone {
		whole = Part{"", inv.PeriodStart, inv.PeriodEnd, inv.Energy, inv.Net, inv.Gross}
	}
	for _, p := range parts {
		stated.add(p)
	}
	taxed := true
	for _, l := range lines {
		gross := l.Net.Decimal().Mul(l.VATRate.Decimal().Shift(-2).Add(decimal.NewFromInt(1)))
		derived.add(Part{PeriodStart: l.PeriodStart, PeriodEnd: l.PeriodEnd, Net: l.Net, Gross: Money(gross)})
		taxed = taxed && (l.VATRate != "" || l.Net == "")
	}
	if derived.Gross = Money(derived.Gross.Decimal().Round(2)); !taxed || derived.Net == "" {
		derived.Gross = ""
	}
	derived.Energy = billedEnergy(lines)
	share := Share{
		InvoiceID: inv.ID, TenantID: inv.TenantID, SupplierID: inv.SupplierID, NumberKey: inv.NumberKey, MeterID: id,
		PeriodStart:   cmp.Or(whole.PeriodStart, stated.PeriodStart, derived.PeriodStart, inv.PeriodStart),
		PeriodEnd:     cmp.Or(whole.PeriodEnd, stated.PeriodEnd, derived.PeriodEnd, inv.PeriodEnd),
		Net:           inv.signed(cmp.Or(whole.Net, stated.Net, derived.Net)),
		Gross:         inv.signed(cmp.Or(whole.Gross, stated.Gross, derived.Gross)),
		EnergyDerived: whole.Energy == "" && stated.Energy == "" && derived.Energy != "",
	}
	if energy := cmp.Or(whole.Energy, stated.Energy, derived.Energy); energy != "" {
		if share.Energy = Amount(energy.Decimal().String()); inv.CreditNote && energy.Decimal().IsPositive() {
			share.Energy = share.Energy.negated()
		}
	}
	return share
}

func (p *Part) add(other Part) {
	p.PeriodStart, p.PeriodEnd = min(cmp.Or(p.PeriodStart, other.PeriodStart), cmp.Or(other.PeriodStart, p.PeriodStart)), max(p.PeriodEnd, other.PeriodEnd)
	p.Energy, p.Net, p.Gross = p.Energy.plus(other.Energy), p.Net.plus(other.Net), p.Gross.plus(other.Gross)
}
