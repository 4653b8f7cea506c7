package cost

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Kind says who charges a tariff. A meter has at most one of each kind at a time.
type Kind string

// The kinds.
const (
	Supply Kind = "supply"
	Grid   Kind = "grid"
	Tax    Kind = "tax"
)

// Kinds lists them all.
var Kinds = []Kind{Supply, Grid, Tax}

// Amount is an exact decimal as text. An empty one counts as nothing.
type Amount = invoice.Amount

// Tariff is a stored Spec.
type Tariff struct {
	ID        uuid.UUID `bun:",pk"`
	TenantID  tenant.ID
	Spec      Spec `bun:",type:jsonb"`
	UpdatedAt time.Time
}

// Spec is what a tariff charges, net of VAT. The price of energy is Price, or that of the first window
// that holds, plus the series' price times Factor, plus PerKWh. So it is fixed, time of use, or a market's.
type Spec struct {
	Name      string        `json:"name"`
	Kind      Kind          `json:"kind" enum:"supply,grid,tax"`
	Currency  string        `json:"currency"`
	ValidFrom calendar.Date `json:"validFrom"`
	ValidTo   calendar.Date `json:"validTo,omitempty" doc:"Included; open if left out"`
	BilledBy  string        `json:"billedBy,omitempty" doc:"The name or VAT number of the supplier whose invoices bill it"`
	VATRate   Amount        `json:"vatRate,omitempty" doc:"In percent"`

	Unit    string   `json:"unit,omitempty" doc:"kWh (the default) or MWh: what price, the windows' prices and exportPrice are for"`
	Price   Amount   `json:"price,omitempty" doc:"With a series, the markup"`
	Windows []Window `json:"windows,omitempty"`
	Series  string   `json:"series,omitempty" doc:"The key of a price series"`
	Factor  Amount   `json:"factor,omitempty" doc:"1 by default"`

	PerKWh       Amount `json:"perKWh,omitempty" doc:"A fee on each kWh, whatever the unit"`
	PerDay       Amount `json:"perDay,omitempty"`
	PerMonth     Amount `json:"perMonth,omitempty"`
	CapacityFee  Amount `json:"capacityFee,omitempty" doc:"Each month, for each of the meter's capacityUnit"`
	CapacityUnit string `json:"capacityUnit,omitempty" doc:"kW, kVA or A"`

	ExportPrice  Amount `json:"exportPrice,omitempty" doc:"What is paid to you for exported energy"`
	ExportFactor Amount `json:"exportFactor,omitempty" doc:"Adds the series' price times this"`
	ExportVAT    bool   `json:"exportVat,omitempty" doc:"VAT applies to exported energy too"`
}

// Window is a time of use, by the meter's clock.
type Window struct {
	Days   []string `json:"days,omitempty" doc:"mon to sun; all if left out"`
	Months []int    `json:"months,omitempty" doc:"1 to 12; all if left out"`
	From   string   `json:"from" doc:"hh:mm, a whole quarter hour"`
	To     string   `json:"to" doc:"Excluded. If it is not after from, the window is the two ends of each of its days"`
	Price  Amount   `json:"price"`
}

// Weekdays are the names of Window.Days, from Sunday.
var Weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// CapacityUnits are those of Spec.CapacityUnit.
var CapacityUnits = []string{"kW", "kVA", "A"}

func (w *Window) holds(local time.Time, clock string) bool {
	return (len(w.Days) == 0 || slices.Contains(w.Days, Weekdays[local.Weekday()])) &&
		(len(w.Months) == 0 || slices.Contains(w.Months, int(local.Month()))) &&
		((w.From <= clock && clock < w.To) || (w.To <= w.From && (w.From <= clock || clock < w.To)))
}

// perKWh gives the shift of the decimal point from a price for a unit to one for a kWh.
var perKWh = map[string]int32{"kwh": 0, "mwh": -3}

var (
	currencyShape = regexp.MustCompile(`^[A-Z]{3}$`)
	clockShape    = regexp.MustCompile(`^(([01]\d|2[0-3]):(00|15|30|45)|24:00)$`)
)

func spelledAs(text string, names []string) string {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(text)) }); i >= 0 {
		return names[i]
	}
	return text
}

// normalize checks the spec against the series that the tenant sees.
func (s *Spec) normalize(all []price.Series) error {
	var checks fault.Checks
	s.Name, s.Currency = strings.TrimSpace(s.Name), strings.ToUpper(strings.TrimSpace(s.Currency))
	s.Unit, s.CapacityUnit = spelledAs(cmp.Or(s.Unit, "kWh"), []string{"kWh", "MWh"}), spelledAs(s.CapacityUnit, CapacityUnits)
	checks.Text("name", s.Name, 200)
	checks.Optional("billedBy", s.BilledBy, 300)
	checks.Require(slices.Contains(Kinds, s.Kind), "kind", "must be supply, grid or tax")
	checks.Require(currencyShape.MatchString(s.Currency), "currency", "must be a code of three letters, such as EUR")
	checks.Require(s.ValidFrom != "", "validFrom", "must not be blank")
	checkDays(&checks, "validFrom", "validTo", s.ValidFrom, s.ValidTo)
	checks.Require(s.Unit == "kWh" || s.Unit == "MWh", "unit", "must be kWh or MWh; %.20q cannot be converted to kWh", s.Unit)
	checks.Require(slices.Contains(CapacityUnits, s.CapacityUnit) || s.CapacityUnit+string(s.CapacityFee) == "", "capacityUnit", "must be kW, kVA or A")
	amounts := map[string]Amount{
		"vatRate": s.VATRate, "price": s.Price, "factor": s.Factor, "perKWh": s.PerKWh, "perDay": s.PerDay, "perMonth": s.PerMonth,
		"capacityFee": s.CapacityFee, "exportPrice": s.ExportPrice, "exportFactor": s.ExportFactor,
	}
	checks.Require(len(s.Windows) <= 100, "windows", "must be at most 100")
	for i := range min(len(s.Windows), 100) {
		w, at := &s.Windows[i], fmt.Sprintf("windows[%d].", i)
		for j, day := range w.Days {
			w.Days[j] = spelledAs(fmt.Sprintf("%.3s", day), Weekdays)
			checks.Require(slices.Contains(Weekdays, w.Days[j]), at+"days", "must be mon, tue, wed, thu, fri, sat or sun")
		}
		checks.Require(!slices.ContainsFunc(w.Months, func(m int) bool { return m < 1 || m > 12 }), at+"months", "must be from 1 to 12")
		for name, clock := range map[string]*string{"from": &w.From, "to": &w.To} {
			*clock = fmt.Sprintf("%05s", strings.TrimSpace(*clock))
			checks.Require(clockShape.MatchString(*clock), at+name, "must be a whole quarter hour, such as 06:00 or 21:45")
		}
		checks.Require(w.Price != "", at+"price", "must not be blank")
		amounts[at+"price"] = w.Price
	}
	checkAmounts(&checks, amounts)
	checks.Require(!s.VATRate.Decimal().IsNegative(), "vatRate", "must not be negative")
	checks.Require(s.Series != "" || s.Factor+s.ExportFactor == "", "series", "is needed for a factor")
	checks.Require(len(s.Windows) == 0 || s.Price != "", "price", "is needed for the time outside the windows")
	if s.Series != "" {
		series, err := price.Find(all, s.Series)
		_, energy := perKWh[strings.ToLower(series.Unit)]
		switch {
		case err != nil:
			checks.Require(false, "series", "%v", err)
		case !energy || series.Currency == "":
			checks.Require(false, "series", "is in %s, which cannot be converted to a price for a kWh", series.UnitIn(series.Currency))
		default:
			s.Series = series.Key
			checks.Require(slices.Contains(series.Currencies(all), s.Currency), "currency",
				"must be one of %v: there is no exchange rate from the series' %s to %s", series.Currencies(all), series.Currency, s.Currency)
		}
	}
	return checks.Err()
}

func checkAmounts(checks *fault.Checks, amounts map[string]Amount) {
	for name, a := range amounts {
		checks.Require(a.Valid(), name, "must be a decimal such as 1234.50, not %.40q", a)
	}
}

func checkDays(checks *fault.Checks, fromName, toName string, from, to calendar.Date) {
	checks.Require(from == "" || from.Valid(), fromName, "must be a date such as 2026-01-01")
	checks.Require(to == "" || (to.Valid() && to >= from), toName, "must be a date that is not before the first day")
}
