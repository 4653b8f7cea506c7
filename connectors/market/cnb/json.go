package cnb

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
)

type answer struct {
	Rates []struct {
		ValidFor, CurrencyCode string
		Amount, Rate           json.Number
	}
	ErrorCode, Description string
}

func (f fixings) readJSON(text []byte) error {
	var doc answer
	err := json.Unmarshal(text, &doc)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return reply.Invalid("the reply has an unexpected JSON %s in %s", reply.Line(wrong.Value), wrong.Field)
	}
	switch {
	case err != nil:
		return reply.Invalid("the reply's JSON is broken or cut off: %s", reply.Line(err.Error()))
	case doc.ErrorCode != "":
		return &price.SourceError{Message: "the Czech National Bank answered with " + reply.Line(doc.ErrorCode) + ": " + reply.Quote(doc.Description)}
	case doc.Rates == nil:
		return reply.Invalid(`the reply has no list of "rates", so it is not a fixing of the Czech National Bank`)
	}
	for i, row := range doc.Rates {
		day, err := reply.Time("validFor", row.ValidFor, time.DateOnly)
		if err == nil {
			err = f.add(day, row.CurrencyCode, row.Amount.String(), row.Rate.String())
		}
		if err != nil {
			return reply.At(err, "row %d", i+1)
		}
	}
	return nil
}
