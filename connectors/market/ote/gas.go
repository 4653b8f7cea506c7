package ote

import (
	"cmp"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
)

const gas = "gas"

// Gas is the price.Decoder for GetImPriceG, the weighted mean of the intraday market's trades in EUR per MWh.
// Each point is one gas day, from 06:00 to 06:00 in Prague. A day without trades is Void.
func Gas(body []byte) (price.Payload, error) { return decode(body, gas) }

func (r row) gasDay() ([]price.Point, error) {
	day, err := reply.Time("Date", r.Date, time.DateOnly)
	if err != nil {
		return nil, err
	}
	six := time.Date(day.Year(), day.Month(), day.Day(), 6, 0, 0, 0, reply.Prague)
	value, err := reply.Decimal("Price", cmp.Or(strings.TrimSpace(r.Price), "0"))
	// The lowest price allowed is 0.01, so zero stands for none.
	return []price.Point{{Start: six.UTC(), End: six.AddDate(0, 0, 1).UTC(), Value: value, Void: value.IsZero()}}, err
}
