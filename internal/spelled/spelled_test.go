package spelled_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/busbar-energy/busbar/internal/spelled"
)

func TestNumbers(t *testing.T) {
	for want, texts := range map[string][]string{
		"1234.5":  {"1234.5", "1234,50", " 1 234,5 ", "1\u00a0234,50 Kč", "1’234.50", "1.234,50 €", "$1,234.50", "EUR 1234.5", "+1234.5", "1.2345E+3", "1 234,500"},
		"-1234.5": {"-1234.5", "−1 234,5", "1234,50-", "(1,234.50)", "-€1234.5", "€ -1234,5", "($1,234.50)"},
		"1234567": {"1,234,567", "1.234.567", "12,34,567", "1 234 567,- Kč"},
		"0.412":   {"0.412", "0,412", ".412"},
	} {
		for _, text := range texts {
			n, err := spelled.Number(text)
			assert.NoError(t, err)
			assert.Equal(t, want, n.String(), text)
		}
	}
	for _, text := range []string{"", "-", "12 34", "1,2,3", "1.234.5", "5 MWh", "5%", "--5", "(5", "1e999999", "NaN", "1.2.2026", "5k"} {
		_, err := spelled.Number(text)
		assert.ErrorContains(t, err, "is not a number", text)
	}
}

func TestDates(t *testing.T) {
	for _, text := range []string{"2026-01-31", "2026/1/31", "20260131", "31.1.2026", "31. 01. 26", "31/01/2026", "1/31/26", "31-01-2026", "31-Jan-26",
		"January 31st, 2026", "Sat, 31 Jan 2026", "31. ledna 2026", "31 de enero de 2026", "2026-01-31T00:00:00Z", "1/31/2026 12:00:00 AM", "31.01.2026 0:00"} {
		d, err := spelled.Date(text)
		assert.NoError(t, err)
		assert.EqualValues(t, "2026-01-31", d, text)
	}
	for _, text := range []string{"", "30.2.2026", "2026-01-31 14:00", "26-01-31", "1.31.2026", "Jan 2026", "131.2026", "1.1.202"} {
		_, err := spelled.Date(text)
		assert.ErrorContains(t, err, "is not a date", text)
	}
}

func TestOtherValuesSettleWhatIsAmbiguous(t *testing.T) {
	for _, tc := range []struct {
		others       []string
		number, date string
	}{
		{[]string{"7", "5,678", "31.1.2026", "2026-01-31"}, "", ""},
		{[]string{"12,5", "31/01/2024"}, "1.234", "2024-02-01"},
		{[]string{"12.5", "01/31/2024"}, "1234", "2024-01-02"},
		{[]string{"12.5", "12,5", "01/31/2024", "31/01/2024"}, "", ""},
	} {
		var s spelled.Style
		for _, text := range tc.others {
			s.Learn(text)
		}
		n, numberErr := s.Number("1,234")
		d, dateErr := s.Date("01/02/2024")
		if tc.number == "" {
			assert.ErrorContains(t, numberErr, "could mean 1234 or 1.234")
			assert.ErrorContains(t, dateErr, "could mean 2024-02-01 or 2024-01-02")
			continue
		}
		assert.Equal(t, []string{tc.number, tc.date}, []string{n.String(), string(d)})
	}
}
