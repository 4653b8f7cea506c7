package invocation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/calendar"
)

func TestRunsAcrossClockChanges(t *testing.T) {
	t.Parallel()
	for _, c := range [][]string{
		{"30 2 * * *", "Europe/Amsterdam", "2026-03-28T02:30:00+01:00", "2026-03-29T03:30:00+02:00", "2026-03-30T02:30:00+02:00"},
		{"30 2 * * *", "Europe/Amsterdam", "2026-10-24T02:30:00+02:00", "2026-10-25T02:30:00+01:00", "2026-10-26T02:30:00+01:00"},
		{"30 2 * * *", "America/New_York", "2026-03-07T02:30:00-05:00", "2026-03-08T03:30:00-04:00", "2026-03-09T02:30:00-04:00"},
		{"30 1 * * *", "America/New_York", "2026-10-31T01:30:00-04:00", "2026-11-01T01:30:00-04:00", "2026-11-02T01:30:00-05:00"},
		{"5 * * * *", "Europe/Amsterdam", "2026-10-25T01:05:00+02:00", "2026-10-25T02:05:00+02:00", "2026-10-25T02:05:00+01:00", "2026-10-25T03:05:00+01:00"},
	} {
		first, err := time.Parse(time.RFC3339, c[2])
		require.NoError(t, err)
		s, got := Schedule{Cron: c[0], TimeZone: c[1], DueAt: first}, []string{c[0], c[1]}
		for _, run := range s.Upcoming()[:len(c)-2] {
			got = append(got, run.At.In(s.Zone()).Format(time.RFC3339))
		}
		assert.Equal(t, c, got)
	}
}

func TestRelativeRanges(t *testing.T) {
	t.Parallel()
	zone := calendar.ZoneOrUTC("Europe/Amsterdam")
	run := time.Date(2026, 10, 26, 6, 30, 0, 0, zone) // the Monday after clocks went back
	hours := map[Range]int{
		"last-hour": 1, "last-4-hours": 4, "last-24-hours": 24, "yesterday": 25, "today": 24, "tomorrow": 24, "last-7-days": 169,
		"last-30-days": 721, "last-week": 169, "this-month": 745, "last-month": 720, "last-year": 8760,
	}
	for _, r := range Ranges {
		assert.Equal(t, time.Duration(hours[r])*time.Hour, r.At(run).To.Sub(r.At(run).From), r)
	}
	assert.Equal(t, parseISO("2026-10-25", zone), Range("yesterday").At(run).From)
}

func TestISODates(t *testing.T) {
	t.Parallel()
	zone, want := calendar.ZoneOrUTC("Europe/Amsterdam"), time.Date(2023, 12, 31, 23, 0, 0, 0, time.UTC)
	for _, text := range []string{"2024-01-01", "2024-01-01T00:00", "2024-01-01 00:00:00.123456", "2023-12-31t23:00:00z", "2024-01-01T01:00:00.5+02:00", "2024-01-01T00:00:00+0100"} {
		assert.Equal(t, want, parseISO(text, zone), text)
	}
	for _, text := range []string{"", "01-02-2024", "2024-02-30", "0001-01-01"} {
		assert.Zero(t, parseISO(text, zone), text)
	}
}
