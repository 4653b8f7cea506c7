package espi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/meter"
)

const (
	t0   = 1735689600 // 2025-01-01T00:00:00Z
	hour = 3600
	day  = 24 * hour
	base = "https://utility.test/DataCustodian/espi/1_1/resource/"
	home = base + "Subscription/5/UsagePoint/7001234"
	wh   = "<uom>72</uom>"
)

func feed(entries ...string) string {
	return "<feed xmlns=\"http://www.w3.org/2005/Atom\">\n" + strings.Join(entries, "\n") + "\n</feed>"
}

// entry wraps a resource. The first link is self and the others are related.
func entry(name, body string, links ...string) string {
	head, rel := "", "self"
	for _, href := range links {
		head, rel = head+fmt.Sprintf(`<link rel=%q href=%q/>`, rel, href), "related"
	}
	return fmt.Sprintf(`<entry>%s<content><%s xmlns="http://naesb.org/espi">%s</%[2]s></content></entry>`, head, name, body)
}

func headed(entry, head string) string { return strings.Replace(entry, "<entry>", "<entry>"+head, 1) }

func tag[T int | string](name string, value T) string {
	return fmt.Sprintf("<%s>%v</%[1]s>", name, value)
}

func reading[T int | string](offset, duration int, value T, more ...string) string {
	return tag("IntervalReading", tag("timePeriod", tag("duration", duration)+tag("start", t0+offset))+tag("value", value)+strings.Join(more, ""))
}

func block(readings ...string) string { return entry("IntervalBlock", strings.Join(readings, "\n")) }

// channel is a linked MeterReading with its ReadingType and one block.
func channel(point, id, readingType string, readings ...string) string {
	self := point + "/MeterReading/" + id
	return entry("MeterReading", "", self, self+"/IntervalBlock", base+"ReadingType/"+id) +
		entry("ReadingType", readingType, base+"ReadingType/"+id) +
		entry("IntervalBlock", strings.Join(readings, "\n"), self+"/IntervalBlock/1")
}

func usagePoint(self string) string { return entry("UsagePoint", "", self, self+"/MeterReading") }

func simple(readingType string, readings ...string) string {
	return feed(usagePoint(home), channel(home, "1", readingType, readings...))
}

func decode(t testing.TB, doc string) meter.Payload {
	t.Helper()
	p, err := espi.Decode([]byte(doc))
	require.NoError(t, err)
	return p
}

// summary spells each series as "direction resolution offset+duration=value ...".
func summary(p meter.Payload) (lines []string) {
	for _, s := range p.Series {
		line := fmt.Sprint(s.Direction, " ", s.Resolution)
		for _, point := range s.Points {
			line += fmt.Sprintf(" %d+%d=%s", point.Start.Unix()-t0, point.End.Unix()-point.Start.Unix(), point.Value)
		}
		lines = append(lines, line)
	}
	return lines
}
