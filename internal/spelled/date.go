package spelled

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Date reads a date. It may have a month's name, a year of two digits and a time of midnight.
// With dots the day comes first; 01/02/2024 and 01-02-2024 are ambiguous.
func Date(text string) (calendar.Date, error) { return Style{}.Date(text) }

// Date is like the function, but settles what is ambiguous if it can.
func (s Style) Date(text string) (calendar.Date, error) {
	dayFirst, monthFirst, _ := dates(text)
	switch {
	case dayFirst == "" && monthFirst == "":
		return "", fault.New(fault.Invalid, "%.40q is not a date such as 2026-01-31", text)
	case dayFirst == "" || monthFirst == "" || dayFirst == monthFirst || s.DayFirst && !s.MonthFirst:
		return cmp.Or(dayFirst, monthFirst), nil
	case s.MonthFirst && !s.DayFirst:
		return monthFirst, nil
	}
	return "", fault.New(fault.Invalid, "%.40q could mean %s or %s; write one of these", text, dayFirst, monthFirst)
}

var (
	midnight  = regexp.MustCompile(`(?i)(?:T|,? +)(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?AM) ?(?:Z|UTC|[-+]\d\d:?\d\d)?$`)
	filler    = regexp.MustCompile(`(?i)(\d)(?:st|nd|rd|th|er)\b| (?:de|of)\b|^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b,?`)
	compact   = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)$`)
	threePart = regexp.MustCompile(`^(\d+|\pL+)[-./, ]*?(\b\d+|\pL+)[-./, ]+(\d+)\.?$`)
)

// dates returns the readings of a text, each "" if there is none. Only if its form leaves the order open is there a second.
func dates(text string) (dayFirst, monthFirst calendar.Date, open bool) {
	if len(text) > longest {
		return "", "", false
	}
	text = midnight.ReplaceAllString(strings.TrimSpace(strings.Map(plainMark, text)), "")
	text = compact.ReplaceAllString(strings.TrimSpace(filler.ReplaceAllString(text, "$1")), "$1-$2-$3")
	parts := threePart.FindStringSubmatch(text)
	if parts == nil {
		return "", "", false
	}
	a, b, c := parts[1], parts[2], parts[3]
	switch {
	case a[0] > '9':
		return date(c, a, b), "", false
	case len(a) == 4:
		return date(a, b, c), "", false
	case b[0] > '9' || strings.Contains(text, "."):
		return date(c, b, a), "", false
	case len(c) == 2 && strings.Contains(text, "-"): // the year could be at either end
		return "", "", false
	}
	return date(c, b, a), date(c, a, b), true
}

func date(year, month, day string) calendar.Date {
	if n, named := months[Fold(month)]; named {
		month = strconv.Itoa(n)
	}
	layout := "2006-1-2"
	if len(year) == 2 {
		layout = "06-1-2"
	}
	t, err := time.Parse(layout, year+"-"+month+"-"+day)
	if err != nil {
		return ""
	}
	return calendar.DateOf(t)
}

// months holds the folded names in English, German, Czech, French, Spanish, Dutch and Danish.
var months = func() map[string]int {
	numbers := map[string]int{}
	for i, names := range []string{
		"jan january januar janner leden ledna janv janvier ene enero januari",
		"feb february februar unor unora fevr fevrier febrero februari",
		"mar march marz mrz brezen brezna mars marzo mrt maart marts",
		"apr april duben dubna avr avril abr abril",
		"may mai kveten kvetna mayo mei maj",
		"jun june juni cerven cervna juin junio",
		"jul july juli cervenec cervence juil juillet julio",
		"aug august srpen srpna aout ago agosto augustus",
		"sep sept september zari septembre septiembre",
		"oct october okt oktober rijen rijna octobre octubre",
		"nov november listopad listopadu novembre noviembre",
		"dec december dez dezember prosinec prosince décembre dic diciembre",
	} {
		for name := range strings.FieldsSeq(names) {
			numbers[Fold(name)] = i + 1
		}
	}
	return numbers
}()
