package calendar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Period is an ISO 8601 period without a time part.
type Period struct{ Years, Months, Days int }

var periodPattern = regexp.MustCompile(`^([-+]?)P(?:([-+]?\d{1,4})Y)?(?:([-+]?\d{1,5})M)?(?:([-+]?\d{1,5})W)?(?:([-+]?\d{1,6})D)?$`)

// ParsePeriod reads a period such as P1Y2M. The sign may lead (-P3M) or sit on a part (P-3M).
func ParsePeriod(text string) (Period, bool) {
	match := periodPattern.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if match == nil || strings.Join(match[2:], "") == "" {
		return Period{}, false
	}
	part := func(i int) int {
		n, _ := strconv.Atoi(match[i]) // 0 for a part that is left out
		if match[1] == "-" {
			return -n
		}
		return n
	}
	return Period{Years: part(2), Months: part(3), Days: 7*part(4) + part(5)}, true
}

// String puts the sign on each part.
func (p Period) String() string {
	text := "P"
	for i, n := range []int{p.Years, p.Months, p.Days} {
		if n != 0 || (i == 2 && text == "P") {
			text += fmt.Sprintf("%d%c", n, "YMD"[i])
		}
	}
	return text
}

// Add adds years and months first, stopping at the month's last day where
// time.AddDate would run into the next month, and then days. The result stays within years 1 to 9999.
func (d Date) Add(p Period) Date {
	year, month, day := d.In(time.UTC).Date()
	last := time.Date(year+p.Years, month+time.Month(p.Months)+1, 0, 0, 0, 0, 0, time.UTC)
	t := last.AddDate(0, 0, min(day, last.Day())-last.Day()+p.Days)
	switch {
	case t.Year() < 1:
		return "0001-01-01"
	case t.Year() > 9999:
		return "9999-12-31"
	}
	return DateOf(t)
}
