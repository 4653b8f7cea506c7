package invoice

import (
	"database/sql"
	"database/sql/driver"
	"regexp"

	"github.com/shopspring/decimal"
)

// Amount is an exact decimal as text, such as -1234.50. The empty Amount is "not stated", which is not zero.
type Amount string

var amountShape = regexp.MustCompile(`^[-+]?(\d{1,15}(\.\d{0,20})?|\.\d{1,20})$`)

// Money returns d with at least two decimal places.
func Money(d decimal.Decimal) Amount {
	if d.Round(2).Equal(d) {
		return Amount(d.StringFixed(2))
	}
	return Amount(d.String())
}

// Decimal returns the amount's value; zero if it is not stated, or is no number.
func (a Amount) Decimal() (d decimal.Decimal) {
	if amountShape.MatchString(string(a)) {
		d, _ = decimal.NewFromString(string(a))
	}
	return d
}

// Valid reports whether the amount is a decimal, or not stated.
func (a Amount) Valid() bool { return a == "" || amountShape.MatchString(string(a)) }

// plus adds b to a. The sum is not stated if neither is.
func (a Amount) plus(b Amount) Amount {
	if a == "" && b == "" {
		return ""
	}
	return Money(a.Decimal().Add(b.Decimal()))
}

// negated returns -a, in the same places.
func (a Amount) negated() Amount {
	if d := a.Decimal(); !d.IsZero() {
		return Amount(d.Neg().StringFixed(-d.Exponent()))
	}
	return a
}

// agrees reports whether two amounts are equal, or one is not stated.
func (a Amount) agrees(b Amount) bool { return a == "" || b == "" || a.Decimal().Equal(b.Decimal()) }

// Scan reads a numeric column.
func (a *Amount) Scan(src any) error {
	var text sql.NullString
	err := text.Scan(src)
	*a = Amount(text.String)
	return err
}

// Value writes a numeric column.
func (a Amount) Value() (driver.Value, error) {
	return sql.NullString{String: string(a), Valid: a != ""}.Value()
}
