// Package spelled reads dates and numbers as people type them. What could mean two things is refused,
// unless a Style settles it.
package spelled

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Style is what is known of the way in which some values are written. The zero value knows nothing.
// If both flags of a pair are set, the values disagree, and that settles nothing either.
type Style struct {
	DecimalPoint, DecimalComma bool
	DayFirst, MonthFirst       bool
}

// Learn notes what a value gives away: 12,5 has a decimal comma, and 31/01/2026 the day first.
// Call it with all values of a column before reading any.
func (s *Style) Learn(text string) {
	_, point := number(text, '.')
	_, comma := number(text, ',')
	s.DecimalPoint, s.DecimalComma = s.DecimalPoint || point && !comma, s.DecimalComma || comma && !point
	if dayFirst, monthFirst, open := dates(text); open {
		s.DayFirst, s.MonthFirst = s.DayFirst || dayFirst != "" && monthFirst == "", s.MonthFirst || monthFirst != "" && dayFirst == ""
	}
}

// Fold returns a text's letters and digits, in lower case and without accents.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(text))
}

// longest bounds a date or number, in bytes.
const longest = 100
