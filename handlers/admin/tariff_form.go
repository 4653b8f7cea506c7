package admin

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// termFields ties a form's fields to the values that they show and set.
type termFields struct {
	texts   map[string]*string
	amounts map[string]*cost.Amount
	flags   map[string]*bool
}

func specFields(s *cost.Spec) termFields {
	return termFields{
		map[string]*string{
			"name": &s.Name, "kind": (*string)(&s.Kind), "currency": &s.Currency, "validFrom": (*string)(&s.ValidFrom), "validTo": (*string)(&s.ValidTo),
			"billedBy": &s.BilledBy, "unit": &s.Unit, "series": &s.Series, "capacityUnit": &s.CapacityUnit,
		},
		map[string]*cost.Amount{
			"vatRate": &s.VATRate, "price": &s.Price, "factor": &s.Factor, "perKWh": &s.PerKWh, "perDay": &s.PerDay, "perMonth": &s.PerMonth,
			"capacityFee": &s.CapacityFee, "exportPrice": &s.ExportPrice, "exportFactor": &s.ExportFactor,
		},
		map[string]*bool{"exportVat": &s.ExportVAT},
	}
}

func windowFields(at string, w *cost.Window) termFields {
	return termFields{texts: map[string]*string{at + "from": &w.From, at + "to": &w.To}, amounts: map[string]*cost.Amount{at + "price": &w.Price}}
}

func ownFields(v *cost.Values) termFields {
	return termFields{
		amounts: map[string]*cost.Amount{"kw": &v.KW, "kva": &v.KVA, "amperes": &v.Amperes, "kwhPerM3": &v.KWhPerM3},
		flags:   map[string]*bool{"gasDay": &v.GasDay, "subMeter": &v.SubMeter},
	}
}

func (f termFields) show(values url.Values) url.Values {
	for name, text := range f.texts {
		values.Set(name, *text)
	}
	for name, amount := range f.amounts {
		values.Set(name, string(*amount))
	}
	for name, flag := range f.flags {
		values.Set(name, strconv.FormatBool(*flag))
	}
	return values
}

func (f termFields) read(values url.Values, checks *fault.Checks) {
	for name, text := range f.texts {
		*text = strings.TrimSpace(values.Get(name))
	}
	for name, amount := range f.amounts {
		if text := strings.TrimSpace(values.Get(name)); text != "" {
			// The form itself writes 1.234 with a decimal point, while 1,234 could mean either.
			n, err := spelled.Style{DecimalPoint: !strings.Contains(text, ",")}.Number(text)
			checks.Require(err == nil, name, "%v", err)
			*amount = cost.Amount(n.String())
		}
	}
	for name, flag := range f.flags {
		*flag = values.Get(name) == "true"
	}
}

func windowAt(i int) string { return fmt.Sprintf("windows[%d].", i) }

func tariffValues(spec cost.Spec) url.Values {
	values := specFields(&spec).show(url.Values{})
	for i, w := range spec.Windows {
		windowFields(windowAt(i), &w).show(values)
		values.Set(windowAt(i)+"days", strings.Join(w.Days, " "))
		values.Set(windowAt(i)+"months", strings.Trim(fmt.Sprint(w.Months), "[]"))
	}
	return values
}

var (
	windowParts  = []string{"days", "months", "from", "to", "price"}
	monthNumbers = strings.Fields("1 2 3 4 5 6 7 8 9 10 11 12")
)

// closeUpWindows drops a form's empty windows, so that the rest are numbered as the tariff's are, and returns their number.
func closeUpWindows(values url.Values) (n int) {
	for i := 0; values.Has(windowAt(i) + "price"); i++ {
		filled := slices.ContainsFunc(windowParts, func(part string) bool { return strings.TrimSpace(values.Get(windowAt(i)+part)) != "" })
		for _, part := range windowParts {
			text := values.Get(windowAt(i) + part)
			if values.Del(windowAt(i) + part); filled {
				values.Set(windowAt(n)+part, text)
			}
		}
		if filled {
			n++
		}
	}
	return n
}

func typedTariff(values url.Values) (spec cost.Spec, err error) {
	var checks fault.Checks
	specFields(&spec).read(values, &checks)
	spec.Windows = make([]cost.Window, closeUpWindows(values))
	for i := range spec.Windows {
		w, at := &spec.Windows[i], windowAt(i)
		windowFields(at, w).read(values, &checks)
		days, ok := cycle(values.Get(at+"days"), cost.Weekdays)
		checks.Require(ok, at+"days", "must be days such as mon-fri, or sat sun")
		for _, d := range days {
			w.Days = append(w.Days, cost.Weekdays[d])
		}
		months, ok := cycle(values.Get(at+"months"), monthNumbers)
		checks.Require(ok, at+"months", "must be months such as 11-3, or 6 7")
		for _, m := range months {
			w.Months = append(w.Months, m+1)
		}
	}
	return spec, checks.Err()
}

// cycle reads names and ranges of them, which may wrap around, as places among the names.
func cycle(text string, names []string) (places []int, ok bool) {
	place := func(name string) int { return slices.Index(names, fmt.Sprintf("%.3s", strings.TrimLeft(name, "0"))) }
	spaced := strings.Join(strings.Fields(strings.NewReplacer(",", " ", ";", " ", "–", " - ", "-", " - ").Replace(strings.ToLower(text))), " ")
	for item := range strings.FieldsSeq(strings.ReplaceAll(spaced, " - ", "-")) {
		ends := strings.Split(item, "-")
		first, last := place(ends[0]), place(ends[len(ends)-1])
		if first < 0 || last < 0 || len(ends) > 2 {
			return nil, false
		}
		for step := range (last-first+len(names))%len(names) + 1 {
			if i := (first + step) % len(names); !slices.Contains(places, i) {
				places = append(places, i)
			}
		}
	}
	return places, true
}

func typedAssignment(r *request) cost.Assignment {
	return cost.Assignment{FirstDay: calendar.Date(r.FormValue("from")), LastDay: calendar.Date(r.FormValue("to"))}
}
