package ote

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const electricity = "electricity"

// Electricity is the price.Decoder for day-ahead prices. It returns one curve per MWh, whose ID is the operation.
// GetDamPricePeriodE is in EUR. GetDamPriceE names no currency, and is in CZK unless the request said InEur.
// A period in a state of emergency is Void; any other period without a price is left out.
func Electricity(body []byte) (price.Payload, error) { return decode(body, electricity) }

func (r row) hour() ([]price.Point, error) { return r.slot("Hour", r.Hour, time.Hour) }

func (r row) period() ([]price.Point, error) {
	length, err := reply.Resolution(r.PeriodResolution)
	if err != nil {
		return nil, err
	}
	if length == time.Hour { // OTE's manual leaves Price out of hourly rows
		r.Price = cmp.Or(strings.TrimSpace(r.Price), r.HourlyPrice)
	}
	return r.slot("PeriodIndex", r.PeriodIndex, length)
}

// slot counts elapsed time from midnight in Prague, so a clock change neither skips nor repeats an index.
func (r row) slot(indexName, indexText string, length time.Duration) ([]price.Point, error) {
	midnight, err := reply.Time("Date", r.Date, time.DateOnly)
	if err != nil {
		return nil, err
	}
	date := calendar.DateOf(midnight)
	day := date.Through(date, reply.Prague)
	index, err := reply.Index(indexName, indexText, int(day.To.Sub(day.From)/length))
	if err != nil {
		return nil, err
	}
	end := day.From.Add(time.Duration(index) * length)
	point := price.Point{Start: end.Add(-length), End: end}
	flag := cmp.Or(strings.TrimSpace(r.EmergencyState), strings.TrimSpace(r.Emerg), "0")
	if point.Void, err = strconv.ParseBool(flag); err != nil {
		return nil, reply.Invalid("the emergency flag %s is not 0 or 1", reply.Quote(flag))
	}
	if !point.Void {
		if strings.TrimSpace(r.Price) == "" {
			return nil, nil
		}
		point.Value, err = reply.Decimal("Price", r.Price)
	}
	return []price.Point{point}, err
}
