package spelled

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Moment is a date, a time of day or both, as a wall clock shows them.
type Moment struct {
	Day    int64 // the date's midnight, in Unix seconds as if it were UTC's
	Clock  int64 // seconds since then; 24:00 is 86400
	Offset int64 // seconds east of UTC

	HasDay, HasClock, HasOffset bool
}

// Moments reads dates with times. It remembers the dates, which repeat from row to row.
type Moments struct {
	Style func() Style // asked only about an ambiguous date
	days  map[string]int64
}

var (
	clockStart = regexp.MustCompile(`(?i)\d\d?(?:[:h]\d\d| ?[ap]m\b)`)
	clockForm  = regexp.MustCompile(`^(\d\d?)(?:[:h](\d\d)(?::(\d\d)(?:[.,]0+)?)?)? ?(?:([ap])\.?m\.?|uhr|hod|h)? ?(\pL*) ?(?:([-+])(\d\d?)(?::?(\d\d))?)?$`)
	unixTime   = regexp.MustCompile(`^(1\d{9})(?:000)?$`)
	zoneHours  = map[string]int64{"z": 0, "utc": 0, "gmt": 0, "cet": 1, "mez": 1, "seč": 1, "cest": 2, "mesz": 2, "selč": 2}
)

// SplitClock cuts a text where its time of day begins.
func SplitClock(text string) (date, clock string) {
	text = strings.TrimSpace(strings.Map(plainMark, text))
	at := clockStart.FindStringIndex(text)
	if at == nil {
		return text, ""
	}
	date = strings.TrimRight(text[:at[0]], " ,_-")
	for _, link := range []string{"T", " at", " um", " à"} {
		date = strings.TrimSuffix(date, link)
	}
	return date, text[at[0]:]
}

// Read takes a date, a time such as 24:00, 14h30 or 2:30 PM with or without an offset, both, or Unix time.
func (ms *Moments) Read(text string) (m Moment, err error) {
	if unix := unixTime.FindStringSubmatch(text); unix != nil {
		at := integer(unix[1])
		return Moment{Day: at - at%86400, Clock: at % 86400, HasDay: true, HasClock: true, HasOffset: true}, nil
	}
	date, clock := SplitClock(text[:min(len(text), longest+1)])
	if len(text) > longest || clock != "" && !m.setClock(clock) {
		return m, fault.New(fault.Invalid, "%.40q is not a time such as 2026-01-31 14:15", text)
	}
	if m.HasDay = date != "" || clock == ""; m.HasDay {
		m.Day, err = ms.day(date)
	}
	return m, err
}

func (ms *Moments) day(text string) (int64, error) {
	if day, known := ms.days[text]; known {
		return day, nil
	}
	date, err := Date(text)
	if err != nil && ms.Style != nil {
		date, err = ms.Style().Date(text)
	}
	if err != nil {
		return 0, err
	}
	if ms.days == nil {
		ms.days = map[string]int64{}
	}
	day := date.In(time.UTC).Unix()
	ms.days[strings.Clone(text)] = day
	return day, nil
}

func (m *Moment) setClock(text string) bool {
	parts := clockForm.FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return false
	}
	hour, minute, second, half, zone, sign := integer(parts[1]), integer(parts[2]), integer(parts[3]), parts[4], parts[5], parts[6]
	if half != "" {
		if hour > 12 {
			return false
		}
		if hour %= 12; half == "p" {
			hour += 12
		}
	}
	hours, named := zoneHours[zone]
	offset := integer(parts[7])*3600 + integer(parts[8])*60
	m.Clock, m.HasClock, m.Offset, m.HasOffset = hour*3600+minute*60+second, true, hours*3600+offset, named || sign != ""
	if sign == "-" {
		m.Offset = -offset
	}
	return minute < 60 && second < 60 && m.Clock <= 86400 && offset <= 14*3600 && (named || zone == "") && (hours == 0 || sign == "")
}

// integer reads digits that a pattern has matched; none are 0.
func integer(digits string) int64 {
	if digits == "" {
		return 0
	}
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
