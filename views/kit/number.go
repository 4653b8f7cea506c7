package kit

import (
	"regexp"
	"strings"
)

var decimalParts = regexp.MustCompile(`^([-+]?)(\d+)(\.\d+)?$`)

// Number groups the digits of a decimal, so "-1234.50" becomes "-1,234.50". It never rounds, and leaves other text as it is.
func Number(decimal string) string {
	parts := decimalParts.FindStringSubmatch(decimal)
	if parts == nil {
		return decimal
	}
	sign, whole, fraction := parts[1], parts[2], parts[3]
	var grouped strings.Builder
	for i, digit := range whole {
		if i > 0 && (len(whole)-i)%3 == 0 {
			grouped.WriteByte(',')
		}
		grouped.WriteRune(digit)
	}
	return sign + grouped.String() + fraction
}
