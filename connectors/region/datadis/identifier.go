package datadis

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	nifField  = "nif"
	cupsField = "meteringPointId"

	checkLetters = "TRWAGMYFPDXBNJZSQVHLCKE"
	cupsLength   = 20 // without the suffix
)

var (
	personPattern  = regexp.MustCompile(`^[0-9KLMXYZ]\d{7}[A-Z]$`)
	companyPattern = regexp.MustCompile(`^[ABCDEFGHJNPQRSUVW]\d{7}[0-9A-J]$`)
	cupsPattern    = regexp.MustCompile(`^ES\d{16}[A-Z]{2}(\d[A-Z])?$`)
	leadingDigit   = strings.NewReplacer("K", "0", "L", "0", "M", "0", "X", "0", "Y", "1", "Z", "2")
)

// Validate tidies the NIF and the CUPS, and checks their control characters.
func (*Region) Validate(values connection.Values, _ permission.Terms, _ time.Time) (connection.Values, error) {
	nif, cups := tidy(values[nifField]), tidy(values[cupsField])
	var checks fault.Checks
	checks.Require(validNIF(nif), nifField, "is not a valid DNI, NIE or CIF; check all nine characters")
	if cupsPattern.MatchString(cups) {
		n, _ := strconv.ParseUint(cups[2:18], 10, 64) // the pattern has checked it
		checks.Require(cups[18] == checkLetters[n%529/23] && cups[19] == checkLetters[n%23], cupsField, "has a typing mistake; compare it with your bill")
	} else {
		checks.Require(false, cupsField, "must be ES, 16 digits and 2 letters, as on your bill")
	}
	return connection.Values{nifField: nif, cupsField: cups}, checks.Err()
}

func tidy(identifier string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Pd, unicode.Cf) || r == '.' {
			return -1
		}
		return unicode.ToUpper(r)
	}, identifier)
}

func validNIF(nif string) bool {
	if personPattern.MatchString(nif) {
		n, _ := strconv.Atoi(leadingDigit.Replace(nif[:8])) // the pattern has checked it
		return nif[8] == checkLetters[n%23]
	}
	if !companyPattern.MatchString(nif) {
		return false
	}
	sum := 0
	for i, digit := range nif[1:8] {
		n := int(digit-'0') * (2 - i%2)
		sum += n/10 + n%10
	}
	control := (10 - sum%10) % 10
	return nif[8] == "0123456789"[control] || nif[8] == "JABCDEFGHI"[control]
}

// pointOf returns the part of a CUPS that is the same in every spelling.
func pointOf(cups string) string {
	cups = tidy(cups)
	return fault.Storable(cups[:min(len(cups), cupsLength)])
}

func nifOf(a permission.Access) string { return tidy(a.Input.Values[nifField]) }

// cupsOf returns the CUPS as it was entered or imported.
func cupsOf(a permission.Access) string {
	return tidy(cmp.Or(a.Input.Values[cupsField], a.Input.Values["meteringPoint"]))
}
