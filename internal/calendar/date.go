// Package calendar holds dates, date periods and sets of time spans.
package calendar

import (
	"database/sql/driver"
	"fmt"
	"time"
)

// Date is a day of the calendar as YYYY-MM-DD, so dates compare as strings do. The empty Date is "none".
type Date string

// DateOf returns the date that t has in its own zone.
func DateOf(t time.Time) Date { return Date(t.Format(time.DateOnly)) }

// Valid reports whether d is a day that exists.
func (d Date) Valid() bool {
	_, err := time.Parse(time.DateOnly, string(d))
	return err == nil
}

// In returns the instant at which the day begins in a zone.
func (d Date) In(zone *time.Location) time.Time {
	t, _ := time.ParseInLocation(time.DateOnly, string(d), zone) // the zero time for no date
	return t
}

// AddDays returns the date n days later.
func (d Date) AddDays(n int) Date { return DateOf(d.In(time.UTC).AddDate(0, 0, n)) }

// Through returns the span from the beginning of d to the end of last, in a zone.
func (d Date) Through(last Date, zone *time.Location) Span {
	return Span{From: d.In(zone).UTC(), To: last.AddDays(1).In(zone).UTC()}
}

// Scan reads a date column.
func (d *Date) Scan(src any) error {
	switch v := src.(type) {
	case nil:
		*d = ""
	case time.Time:
		*d = DateOf(v)
	default:
		return fmt.Errorf("cannot read %T as a date", src)
	}
	return nil
}

// Value writes a date column.
func (d Date) Value() (driver.Value, error) {
	if d == "" {
		return nil, nil
	}
	return string(d), nil
}
