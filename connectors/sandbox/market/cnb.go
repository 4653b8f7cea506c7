package market

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
	"github.com/busbar-energy/busbar/internal/calendar"
)

type currency struct {
	code   string
	amount int
	crowns float64              // what the amount costs, give or take
	names  map[string][2]string // country and currency, by language
}

var (
	euro       = currency{"EUR", 1, 24.3, map[string][2]string{"CZ": {"EMU", "euro"}, "EN": {"EMU", "euro"}}}
	currencies = []currency{
		{"DKK", 1, 3.26, map[string][2]string{"CZ": {"Dánsko", "koruna"}, "EN": {"Denmark", "krone"}}},
		euro,
		{"HUF", 100, 6.25, map[string][2]string{"CZ": {"Maďarsko", "forint"}, "EN": {"Hungary", "forint"}}},
		{"PLN", 1, 5.73, map[string][2]string{"CZ": {"Polsko", "zlotý"}, "EN": {"Poland", "zloty"}}},
		{"USD", 1, 20.9, map[string][2]string{"CZ": {"USA", "dolar"}, "EN": {"USA", "dollar"}}},
	}
	// holidays are the Czech public holidays with a fixed date, as month * 100 + day.
	holidays = []int{101, 501, 508, 705, 706, 928, 1028, 1117, 1224, 1225, 1226}
)

// EuroRate returns the rate that holds on the Prague date of day, in thousandths of a crown per
// euro. On a day off, fixed is false and the rate is that of the last working day.
func EuroRate(day time.Time) (thousandths int, fixed bool) {
	day = dayOf(day)
	return euro.rate(lastWorkingDay(day)), isWorkingDay(day)
}

func (c currency) rate(day time.Time) int {
	n := dayNumber(day)
	return int(math.Round(1000 * c.crowns * (1 + 0.006*math.Sin(float64(n)/23) + 0.002*newDice(c.code).noise(dayLevel, n))))
}

func isWorkingDay(day time.Time) bool {
	return !isWeekend(day) && !slices.Contains(holidays, int(day.Month())*100+day.Day())
}

func lastWorkingDay(day time.Time) time.Time {
	for !isWorkingDay(day) {
		day = at(day, -1, 0, 0)
	}
	return day
}

func (v view) latestFixing() time.Time { return lastWorkingDay(at(v.horizon(14, 30), -2, 0, 0)) }

type cnbRow struct {
	ValidFor     string      `json:"validFor"`
	Order        int         `json:"order,omitempty"`
	Country      string      `json:"country,omitempty"`
	Currency     string      `json:"currency,omitempty"`
	Amount       int         `json:"amount"`
	CurrencyCode string      `json:"currencyCode"`
	Rate         json.Number `json:"rate"`
}

// cnb serves the rows of a query, or the validation error for the parameter that rows names as bad.
func cnb(rows func(view, url.Values) (found []cnbRow, bad string)) endpoint {
	return func(v view, w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		found, bad := rows(v, query)
		if _, known := euro.names[language(query)]; !known {
			bad = "lang"
		}
		if bad == "" {
			web.JSON(w, http.StatusOK, map[string][]cnbRow{"rates": append([]cnbRow{}, found...)})
			return
		}
		web.JSON(w, http.StatusBadRequest, map[string]string{
			"description": fmt.Sprintf("ValidationErrorCode: typeMismatch;  Field: %s; Value: %s", bad, query.Get(bad)),
			"errorCode":   "VALIDATION_ERROR",
			"happenedAt":  v.now.In(prague).Format(time.DateTime),
			"endPoint":    r.URL.RequestURI(),
			"messageId":   fmt.Sprintf("%012x", v.now.UnixMilli()),
		})
	}
}

func language(query url.Values) string { return cmp.Or(query.Get("lang"), "CZ") }

// asked reads a date parameter that defaults to the present.
func (v view) asked(text, layout string) (time.Time, error) {
	return time.ParseInLocation(layout, cmp.Or(text, v.now.In(prague).Format(layout)), prague)
}

func (v view) cnbDay(query url.Values) ([]cnbRow, string) {
	day, err := v.asked(query.Get("date"), time.DateOnly)
	if err != nil {
		return nil, "date"
	}
	day = calendar.Earliest(lastWorkingDay(day), v.latestFixing())
	return v.fixings(day, nextDay(day), language(query)), ""
}

func (v view) cnbMonth(query url.Values) (rows []cnbRow, bad string) {
	month, err := v.asked(query.Get("yearMonth"), "2006-01")
	if err != nil {
		return nil, "yearMonth"
	}
	code := query.Get("currency")
	if !slices.ContainsFunc(currencies, func(c currency) bool { return c.code == code }) {
		return nil, "currency"
	}
	for _, row := range v.fixings(month, month.AddDate(0, 1, 0), language(query)) {
		if row.CurrencyCode == code {
			row.Order, row.Country, row.Currency = 0, "", ""
			rows = append(rows, row)
		}
	}
	return rows, ""
}

func (v view) cnbYear(query url.Values) ([]cnbRow, string) {
	year, err := v.asked(query.Get("year"), "2006")
	if err != nil {
		return nil, "year"
	}
	return v.fixings(year, year.AddDate(1, 0, 0), language(query)), ""
}

// fixings lists what is out for [from, to), which lies within one year.
func (v view) fixings(from, to time.Time, language string) (rows []cnbRow) {
	order := 0
	for day := range days(at(from, 1-from.YearDay(), 0, 0), calendar.Earliest(to, nextDay(v.latestFixing()))) {
		if !isWorkingDay(day) {
			continue
		}
		if order++; day.Before(from) {
			continue
		}
		for _, c := range currencies {
			names := c.names[language]
			rows = append(rows, cnbRow{day.Format(time.DateOnly), order, names[0], names[1], c.amount, c.code, thousandths(c.rate(day))})
		}
	}
	return rows
}
