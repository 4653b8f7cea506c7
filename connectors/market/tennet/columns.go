package tennet

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

var (
	columnName = regexp.MustCompile(`^[A-Za-z][\w.]{0,63}$`)
	unitName   = regexp.MustCompile(`^[\pL\d%/ ]{0,16}$`)
	word       = regexp.MustCompile(`^\pL`)
	flags      = map[string]string{"YES": "1", "NO": "0"}

	// settlementPrices are the prices whose names do not say so.
	settlementPrices = []string{"shortage", "surplus", "dispatch_up", "dispatch_down"}

	errTooWide = fault.New(fault.TooLarge, "the reply has more than %d columns", maxColumns)
)

func isPrice(column string) bool {
	return strings.Contains(strings.ToLower(column), "price") || slices.Contains(settlementPrices, column)
}

func isPower(column string) bool { return strings.HasPrefix(column, "power_") }

func isState(column string) bool {
	return strings.HasSuffix(column, "_state") || strings.HasPrefix(column, "incident_reserve_")
}

// curvesOf returns a curve for each column, except those of words, such as regulating_condition.
func curvesOf(rows []row, intervals []calendar.Span) (map[string]price.Curve, error) {
	numeric, flagged := map[string]bool{}, map[string]bool{}
	for _, r := range rows {
		if r.units != rows[0].units {
			return nil, reply.Invalid("%s: the unit or currency differs from that of %s", r.place, rows[0].place)
		}
		for column, cell := range r.cells {
			flagged[column] = flagged[column] || flags[strings.ToUpper(cell)] != ""
			numeric[column] = numeric[column] || (cell != "" && !word.MatchString(cell))
		}
		if len(numeric) > maxColumns {
			return nil, errTooWide
		}
	}
	curves := map[string]price.Curve{}
	for _, column := range slices.Sorted(maps.Keys(numeric)) {
		measured := isPrice(column) || isPower(column)
		if !numeric[column] && !flagged[column] && !measured && !isState(column) {
			continue
		}
		state := !measured && (flagged[column] || isState(column))
		curve, err := describe(column, rows[0].units, state)
		if err != nil {
			return nil, err
		}
		curve.Points = make([]price.Point, len(rows))
		for i, r := range rows {
			cell := r.cells[column]
			if state {
				cell = cmp.Or(flags[strings.ToUpper(cell)], cell)
			}
			curve.Points[i] = price.Point{Start: intervals[i].From, End: intervals[i].To, Void: cell == ""}
			if cell != "" {
				if curve.Points[i].Value, err = reply.Decimal(column, cell); err != nil {
					return nil, reply.At(err, "%s", r.place)
				}
			}
		}
		curves[column] = curve
	}
	if len(curves) == 0 {
		return nil, reply.Invalid("the reply has no column of values")
	}
	return curves, nil
}

// describe gives a column its unit. A reply names its units once, for prices and quantities alike.
func describe(column string, u units, state bool) (curve price.Curve, err error) {
	if !columnName.MatchString(column) || !unitName.MatchString(u.price) || !unitName.MatchString(u.quantity) {
		return curve, reply.Invalid("the column %s has a name or unit that TenneT does not use", reply.Quote(column))
	}
	curve.ID = column
	switch {
	case state:
		curve.Unit = price.State
	case isPrice(column) || (u.quantity == "" && u.price != "" && !isPower(column)):
		if curve.Unit = cmp.Or(u.price, "MWh"); strings.EqualFold(curve.Unit, "MWh") {
			curve.Unit = "MWh"
		}
		curve.Currency, err = reply.Currency(cmp.Or(u.currency, "EUR"))
	case u.quantity == "MAW" || (u.quantity == "" && isPower(column)):
		curve.Unit = "MW"
	default:
		curve.Unit = u.quantity
	}
	return curve, err
}
