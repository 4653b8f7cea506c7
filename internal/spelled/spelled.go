// Package spelled reads dates and numbers as people type them. What could mean two things is refused.
package spelled

import (
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Date reads a date.
func Date(text string) (calendar.Date, error) {
	for _, layout := range []string{"2006-1-2", "2.1.2006"} {
		if t, err := time.Parse(layout, strings.Join(strings.Fields(text), "")); err == nil {
			return calendar.DateOf(t), nil
		}
	}
	return "", fault.New(fault.Invalid, "%.40q is not a date such as 2026-01-31", text)
}

// Number reads a number, which may have a decimal comma and spaces.
func Number(text string) (decimal.Decimal, error) {
	n, err := decimal.NewFromString(strings.Replace(strings.Join(strings.Fields(text), ""), ",", ".", 1))
	if err != nil || strings.ContainsAny(text, "eE") {
		return n, fault.New(fault.Invalid, "%.40q is not a number such as 1234.50", text)
	}
	return n, nil
}
