package price

import (
	"time"

	"github.com/shopspring/decimal"
)

// Point is the price of one interval, which includes Start and excludes End. Both are whole seconds in UTC.
type Point struct {
	Start, End time.Time
	Value      decimal.Decimal
	// Void says that the interval has no price and, once it is over, never will. Value is then zero.
	Void bool
}

// State is the unit of values that are codes rather than amounts, and so have no mean.
const State = "state"

// Curve is a run of prices of one kind, as a decoder returns it.
type Curve struct {
	ID       string // the source's own name for it
	Currency string // ISO 4217; empty for values that are not money
	Unit     string // what one price buys, such as MWh; for an exchange rate, the other currency
	// AssumedCurrency says that the reply names none, and Currency is only the source's default.
	AssumedCurrency bool
	// Market is the bidding zone's code, if the reply names one.
	Market string
	// Secondary marks another auction than the market's main one. It is never stored.
	Secondary bool
	Points    []Point // in order, without overlap
}

// Payload is what a decoder found in one reply.
type Payload struct {
	Curves []Curve
	// Dataset tells a source's tables apart, in words, and TimeZone is where their days are cut. Both may be empty.
	Dataset, TimeZone string
	// NoData is the source's own statement that it has nothing for the range, whatever the HTTP status.
	NoData string
	// Note is the licence or credit that came with the data.
	Note string
}

// Decoder is a pure function from a reply's body to prices. A body that it cannot
// read is an Invalid fault, and one in which the source reports an error a *SourceError.
type Decoder func([]byte) (Payload, error)

// SourceError is an error that a source reports in its reply.
type SourceError struct {
	Message   string // in plain words, quoting the source
	Temporary bool
	RetryAt   time.Time // if the source names a time
}

func (e *SourceError) Error() string { return e.Message }
