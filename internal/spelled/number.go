package spelled

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Number reads a number. It may have a decimal comma, marks between thousands, a currency, and a minus
// on either side or brackets. 1,234 and 1.234 are ambiguous.
func Number(text string) (decimal.Decimal, error) { return Style{}.Number(text) }

// Number is like the function, but settles what is ambiguous if it can.
func (s Style) Number(text string) (decimal.Decimal, error) {
	point, byPoint := number(text, '.')
	comma, byComma := number(text, ',')
	switch {
	case !byPoint && !byComma:
		return decimal.Zero, fault.New(fault.Invalid, "%.40q is not a number such as 1234.50", text)
	case !byComma || point == comma || byPoint && s.DecimalPoint && !s.DecimalComma:
		return decimal.NewFromString(point)
	case !byPoint || s.DecimalComma && !s.DecimalPoint:
		return decimal.NewFromString(comma)
	}
	fraction, whole := min(point, comma), max(point, comma) // a point sorts before the digits
	return decimal.Zero, fault.New(fault.Invalid, "%.40q could mean %s or %s; write %s or %s0", text, whole, fraction, whole, fraction)
}

var (
	framed = regexp.MustCompile(`^([^\d.,]*)([.,]?\d(?:[\d.,' ]*\d)?)(?:([eE][-+]?\d{1,2})|[.,]-{1,2})?(\D*)$`)
	// By decimal mark: the whole part, in groups of three or India's, and the fraction.
	digits = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ ']\d{3})+))(\.\d+)?$`),
		',': regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ ']\d{3})+))(,\d+)?$`),
	}
	ungroup    = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
	localMoney = map[string]bool{"": true, "kc": true, "kr": true, "zł": true, "ft": true, "fr": true, "lei": true, "us": true}
)

func plainMark(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case r == '−' || unicode.Is(unicode.Pd, r):
		return '-'
	case r == '’' || r == 'ʼ':
		return '\''
	case unicode.Is(unicode.Cf, r):
		return -1
	}
	return r
}

// number returns the plain spelling of a text that is a number with this decimal mark.
func number(text string, mark byte) (string, bool) {
	if len(text) > longest {
		return "", false
	}
	frame := framed.FindStringSubmatch(strings.Map(plainMark, text))
	if frame == nil {
		return "", false
	}
	parts := digits[mark].FindStringSubmatch(frame[2])
	sign, ok := signOf(frame[1], frame[4])
	if parts == nil || !ok {
		return "", false
	}
	return sign + ungroup.Replace(parts[1]) + strings.Replace(parts[2], ",", ".", 1) + frame[3], true
}

// signOf reads what stands around the digits, which may only be a sign and a currency.
func signOf(before, after string) (string, bool) {
	signs := strings.Map(func(r rune) rune {
		if r == ' ' || unicode.In(r, unicode.L, unicode.Mn, unicode.Sc) {
			return -1
		}
		return r
	}, before+"0"+strings.TrimSuffix(after, "."))
	if word := Fold(before + after); !localMoney[word] {
		if _, err := currency.ParseISO(word); err != nil {
			return "", false
		}
	}
	switch signs {
	case "0", "+0":
		return "", true
	case "-0", "0-", "(0)":
		return "-", true
	}
	return "", false
}
