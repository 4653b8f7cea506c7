package connection_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
)

func TestResourcesAreReadAndReviewed(t *testing.T) {
	t.Parallel()
	c, err := connection.NewCatalogue(nil, nil, []string{"prices"}, nil)
	require.NoError(t, err)
	const source = `
id: example
name: Example
category: market-data
urls: {api: "https://example.com/base"}
quotas: [{calls: 25, per: 24h}]
resources:
  - {path: /v1/*/prices, decoder: prices, range: {from: a, to: b}, longestRange: PT4H, quotas: [{calls: 1, per: 1s}]}
`
	p, err := c.Parse(source)
	require.NoError(t, err)
	require.Equal(t, []connection.Quota{{Calls: 25, Per: 24 * time.Hour}}, p.Quotas)
	require.Equal(t, "prices", p.Resource([]string{"v1", "nl", "prices"}).Decoder)
	require.Empty(t, p.Resource([]string{"v1", "prices"}).Path)
	_, err = c.Parse(source + "  - {path: /v1/nl/prices, longestRange: P1D}")
	require.ErrorContains(t, err, "line 9, resources.1.path: is never reached")
	require.ErrorContains(t, err, "has no effect without range")
}

func TestRangesAreCutAtMidnightOrMonthStarts(t *testing.T) {
	t.Parallel()
	const layout = "2006-01-02 15"
	for _, c := range [][]string{
		{"month", "2025-01-15 10", "2025-02-01 00", "2025-02-03 00"},
		{"P1M", "2025-01-15 10", "2025-02-15 10"},
		{"P1M", "2025-01-31 00", "2025-02-01 00", "2025-03-01 00"},
		{"P1Y", "2023-03-15 00", "2024-03-01 00", "2025-01-01 00"},
		{"P1D", "2025-10-25 12", "2025-10-26 00", "2025-10-27 00"},
		{"PT4H", "2025-10-25 22", "2025-10-26 00", "2025-10-26 03", "2025-10-26 07"},
		{"PT4H", "2025-03-30 00", "2025-03-30 04", "2025-03-30 08"},
		{"", "2020-01-01 00", "2025-01-01 00"},
	} {
		r := connection.Resource{LongestRange: c[0], DateZone: "Europe/Amsterdam"}
		from, _ := time.ParseInLocation(layout, c[1], r.Zone())
		to, _ := time.ParseInLocation(layout, c[len(c)-1], r.Zone())
		got := []string{c[0], c[1]}
		for from.Before(to) {
			from = r.Piece(calendar.Span{From: from, To: to}).To
			got = append(got, from.In(r.Zone()).Format(layout))
		}
		require.Equal(t, c, got)
	}
}
