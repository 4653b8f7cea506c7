package sandbox_test

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const day = 24 * time.Hour

// fallBack is the start of New York's day of 25 hours.
var fallBack = time.Date(2026, 11, 1, 4, 0, 0, 0, time.UTC)

type block struct {
	Up struct {
		Href string `xml:"href,attr"`
	} `xml:"link"` // the last link wins
	Start    int64   `xml:"content>IntervalBlock>interval>start"`
	Duration int64   `xml:"content>IntervalBlock>interval>duration"`
	Values   []int64 `xml:"content>IntervalBlock>IntervalReading>value"`
}

func between(from, to time.Time) string {
	return "?published-min=" + from.Format(time.RFC3339) + "&published-max=" + to.Format(time.RFC3339)
}

func (w *world) blocks(issued tokens, suffix string) (blocks []block) {
	r := w.get(issued.ResourceURI+suffix, issued.Access)
	require.Equal(w.t, http.StatusOK, r.status, r.body)
	var feed struct {
		Entries []block `xml:"http://www.w3.org/2005/Atom entry"`
	}
	require.NoError(w.t, xml.Unmarshal([]byte(r.body), &feed))
	for _, b := range feed.Entries {
		if b.Duration > 0 {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func sum(blocks []block, usagePoint string, flow int) (total int64, count int) {
	for _, b := range blocks {
		if strings.HasSuffix(b.Up.Href, fmt.Sprintf("/UsagePoint/%s/MeterReading/%d/IntervalBlock", usagePoint, flow)) {
			for _, value := range b.Values {
				total += value
			}
			count += len(b.Values)
		}
	}
	return total, count
}

func TestFeedsMatchExpected(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	from, to := fallBack.Add(-day), fallBack.Add(25*time.Hour)
	for _, household := range []string{"house", "solar", "dual", "shop", "gas"} {
		choice := utility.Choice{Household: household, Account: "7"}
		for interval, count := range map[time.Duration]int{15 * time.Minute: 196, 30 * time.Minute: 98, time.Hour: 49, day: 2} {
			issued := w.consent(fmt.Sprintf("FB=4;IntervalDuration=%.0f", interval.Seconds()), choice)
			// Asking for less still gives whole days.
			blocks := w.blocks(issued, between(from.Add(5*time.Hour), to.Add(-5*time.Hour)))
			want, err := utility.Expected(utility.Lakeside, choice, from, to, interval)
			require.NoError(t, err)
			got := utility.Totals{UsagePoint: want.UsagePoint, GasUsagePoint: want.GasUsagePoint}
			got.Wh, got.Intervals = sum(blocks, want.UsagePoint, 1)
			got.ExportedWh, _ = sum(blocks, want.UsagePoint, 19)
			got.MilliTherms, got.GasDays = sum(blocks, want.GasUsagePoint, 1)
			require.Equal(t, want, got)
			require.Equal(t, household != "gas", got.Intervals == count && got.Wh > 0)
			require.Equal(t, household == "solar", got.ExportedWh > 0)
			require.Equal(t, household == "gas" || household == "dual", got.GasDays == 2 && got.MilliTherms > 0)
			require.EqualValues(t, 90000, blocks[1].Duration)
		}
	}
}

func TestHouseholdsAreDistinctAndPlausible(t *testing.T) {
	t.Parallel()
	points, totals := map[string]bool{}, map[int64]bool{}
	for _, client := range []utility.Client{utility.Lakeside, utility.Mesa} {
		for _, account := range []string{"", "7", "07"} {
			year, err := utility.Expected(client, utility.Choice{Account: account}, start.AddDate(-1, 0, 0), start, time.Hour)
			require.NoError(t, err)
			require.Equal(t, 365*24, year.Intervals)
			require.InDelta(t, 8e6, year.Wh, 4e6)
			require.Regexp(t, `^\d{7,}$`, year.UsagePoint)
			points[year.UsagePoint], totals[year.Wh] = true, true
		}
	}
	require.Len(t, points, 6)
	require.Len(t, totals, 6)
}

func TestScopeAndClockBoundTheData(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.client = utility.Mesa
	midnight := time.Date(2026, 11, 10, 8, 0, 0, 0, time.UTC)
	issued := w.consent(fmt.Sprintf("FB=4;HistoryLength=172800;PreferredAuthEndDate=%d", midnight.Add(3*day).Unix()), utility.Choice{})
	blocks := w.blocks(issued, "")
	require.Len(t, blocks, 2)
	require.Equal(t, midnight.Add(-day).Unix(), blocks[1].Start)
	require.Empty(t, w.blocks(issued, between(midnight, start)))
	w.advance(30 * day)
	require.Len(t, w.blocks(w.refresh(issued.Refresh), ""), 5)

	spring := time.Date(2026, 3, 8, 12, 0, 0, 0, time.UTC)
	blocks = w.blocks(w.consent("FB=4", utility.Choice{}), between(spring, spring.Add(time.Hour)))
	require.Len(t, blocks[0].Values, 92)
}

func TestOneUsagePoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	choice := utility.Choice{Household: "dual"}
	want, err := utility.Expected(utility.Lakeside, choice, fallBack, fallBack.Add(25*time.Hour), day)
	require.NoError(t, err)
	blocks := w.blocks(w.consent("FB=4", choice), "/UsagePoint/"+want.GasUsagePoint+between(fallBack, fallBack.Add(day)))
	require.Len(t, blocks, 1)
	require.Equal(t, []int64{want.MilliTherms}, blocks[0].Values)
}

func BenchmarkYearOfQuarterHours(b *testing.B) {
	w := newWorld(b, "")
	issued := w.consent("FB=4;HistoryLength=31536000", utility.Choice{})
	for b.Loop() {
		b.SetBytes(int64(len(w.get(issued.ResourceURI, issued.Access).body)))
	}
}
