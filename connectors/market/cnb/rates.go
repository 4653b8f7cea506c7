// Package cnb decodes the exchange rate fixings of the Czech National Bank.
package cnb

import (
	"bytes"
	"regexp"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// Rates is the price.Decoder for the API's daily, monthly and yearly JSON, and for the yearly text file.
// It returns a curve for each currency, in the order of their codes, in CZK for one unit. A point covers
// only the Prague day of its fixing: carrying a rate over days off is left to the caller.
func Rates(body []byte) (price.Payload, error) {
	text, err := reply.Text(body)
	if err != nil {
		return price.Payload{}, err
	}
	found := fixings{}
	read := found.readTable
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		read = found.readJSON
	}
	if err := read(text); err != nil {
		return price.Payload{}, err
	}
	if len(found) == 0 {
		return price.Payload{NoData: "the Czech National Bank has no fixing for these days"}, nil
	}
	return reply.Payload(found)
}

// fixings holds the curves by currency code.
type fixings map[string]price.Curve

// The bank quotes for 1, 100 or 1000 units, so dividing only moves the decimal point.
var powerOfTen = regexp.MustCompile(`^1(0{0,6})(\.0+)?$`)

func (f fixings) add(day time.Time, currency, amount, rate string) error {
	code, err := reply.Currency(currency)
	if err != nil {
		return err
	}
	power := powerOfTen.FindStringSubmatch(amount)
	if power == nil {
		return reply.Invalid("the %s amount %s is not a power of ten such as 1 or 100", code, reply.Quote(amount))
	}
	value, err := reply.Decimal("the "+code+" rate", rate)
	if err != nil {
		return err
	}
	if !value.IsPositive() {
		return reply.Invalid("the %s rate %s is not above zero", code, reply.Quote(rate))
	}
	for range len(power[1]) {
		value = value.Shift(-1)
	}
	date := calendar.DateOf(day)
	span := date.Through(date, reply.Prague)
	point := price.Point{Start: span.From, End: span.To, Value: value}
	f[code] = price.Curve{ID: code, Unit: code, Currency: "CZK", Points: append(f[code].Points, point)}
	return nil
}
