package espi_test

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
)

// plainFeed is the baseline: what encoding/xml needs to pull out the same fields, with no linking or conversion.
type plainFeed struct {
	Entries []struct {
		Links []struct {
			Rel  string `xml:"rel,attr"`
			Href string `xml:"href,attr"`
		} `xml:"link"`
		UOM      int `xml:"content>ReadingType>uom"`
		Readings []struct {
			Start    int64 `xml:"timePeriod>start"`
			Duration int64 `xml:"timePeriod>duration"`
			Value    int64 `xml:"value"`
		} `xml:"content>IntervalBlock>IntervalReading"`
	} `xml:"entry"`
}

func BenchmarkQuarterHours(b *testing.B) {
	for _, days := range []int{1, 365} {
		entries := []string{anyPoint, channel(home, "1", wh)}
		for d := range days {
			var readings []string
			for q := range 96 {
				readings = append(readings, reading(d*day+q*900, 900, 100+d+q))
			}
			entries = append(entries, entry("IntervalBlock", strings.Join(readings, "\n"), fmt.Sprint(home, "/MeterReading/1/IntervalBlock/", d)))
		}
		data := []byte(feed(entries...))
		run := func(name string, read func() error) {
			b.Run(fmt.Sprintf("days=%d/%s", days, name), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					require.NoError(b, read())
				}
			})
		}
		run("Decode", func() error { _, err := espi.Decode(data); return err })
		run("Clip", func() error { _, _, err := espi.Clip(data, "", everything); return err })
		run("Unmarshal", func() error { return xml.Unmarshal(data, new(plainFeed)) })
	}
}
