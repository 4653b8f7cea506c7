package espi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
)

var (
	oneHour   = reading(0, hour, 1000)
	plain     = simple(wh, oneHour)
	plainWant = []string{"consumption PT1H 0+3600=1"}
	exported  = wh + tag("flowDirection", 19)
	register  = wh + tag("accumulationBehaviour", 1)
	twoWays   = []string{"consumption PT1H 0+3600=1", "production PT1H 0+3600=0.002"}
	anyPoint  = usagePoint(home)
	bareMeter = entry("MeterReading", "")
)

// feeds also seed the fuzzer and the tests of Clip.
var feeds = map[string]struct {
	doc     string
	want    []string
	warning string
}{
	"empty":              {doc: `<feed/>`},
	"only customer data": {doc: feed(`<entry><content><Customer xmlns="http://naesb.org/espi/customer"><UsagePoint/><UsagePoint/></Customer></content></entry>`)},
	"unsorted, repeated and padded": {
		doc:  simple(wh, reading(hour, hour, " 2.5\n"), oneHour, oneHour),
		want: []string{"consumption PT1H 0+3600=1 3600+3600=0.0025"},
	},
	"later value wins":   {simple(wh, reading(0, hour, 5), oneHour), plainWant, "another value"},
	"later overlap wins": {simple(wh, reading(1800, hour, 5), oneHour), plainWant, "overlaps"},
	"no value":           {simple(wh, oneHour, reading(hour, hour, "")), plainWant, "1 reading was left out (line 4): no value"},
	"no duration":        {simple(wh, oneHour, reading(hour, 0, 4)), plainWant, "no duration"},
	"bills that overlap by a clock change, and a short one": {
		doc:  simple(wh, reading(0, 30*day+hour, 1), reading(30*day, 29*day, 2), reading(59*day, day, 3), reading(60*day, 9*day, 4)),
		want: []string{"consumption P1M 0+2592000=0.001 2592000+2505600=0.002 5097600+86400=0.003 5184000+777600=0.004"},
	},
	"an odd length among hours": {
		doc:  simple(wh, reading(0, hour-1, 1), reading(hour, 2*hour, 2), reading(3*hour, hour, 3)),
		want: []string{"consumption PT1H 0+3599=0.001 3600+7200=0.002 10800+3600=0.003"},
	},
	"weeks": {doc: simple(wh, reading(0, 7*day, 1)), want: []string{"consumption irregular 0+604800=0.001"}},
	"a MeterReading for each bill": {
		doc:  feed(anyPoint, channel(home, "a", wh, reading(0, 9*day, 1)), channel(home, "b", wh, reading(9*day, 30*day, 2))),
		want: []string{"consumption P1M 0+777600=0.001 777600+2592000=0.002"},
	},
	"quarter hours beside days": {
		doc:  feed(anyPoint, channel(home, "a", wh, reading(0, 900, 1)), channel(home, "b", wh, reading(0, day, 2))),
		want: []string{"consumption PT15M 0+900=0.001", "consumption P1D 0+86400=0.002"},
	},
	"two directions": {doc: feed(anyPoint, channel(home, "a", wh, oneHour), channel(home, "b", exported, reading(0, hour, 2))), want: twoWays},
	"time-of-use shares add up": {
		doc:  feed(anyPoint, channel(home, "a", wh+tag("tou", 1), reading(0, hour, 400)), channel(home, "b", wh+tag("tou", 2), reading(0, hour, 600))),
		want: plainWant,
	},
	"shares by tier and by time are not added to each other": {
		simple(wh, reading(0, hour, 300, tag("consumptionTier", 1)), reading(0, hour, 700, tag("consumptionTier", 2)), reading(0, hour, 1000, tag("tou", 1))),
		plainWant, "in another form",
	},
	"the whole beats its shares": {simple(wh, oneHour, reading(0, hour, 400, tag("tou", 1))), plainWant, "as a whole"},
	"register": {
		simple(register, reading(0, hour, 5000), reading(hour, hour, 5100), reading(2*hour, hour, 5400), reading(3*hour, hour, 5400), reading(9*hour, hour, 9000)),
		[]string{"consumption PT1H 3600+3600=0.1 7200+3600=0.3 10800+3600=0"}, "2 readings were left out",
	},
	"register that falls": {simple(register, reading(0, hour, 9), reading(hour, hour, 3)), nil, "they fall"},
	"mean power":          {doc: simple(tag("uom", 38)+tag("dataQualifier", 2), reading(0, 600, 1000)), want: []string{"consumption PT10M 0+600=0.166666667"}},
	"demand":              {simple(tag("uom", 38)+tag("dataQualifier", 8), oneHour), nil, "demand"},
	"instantaneous":       {simple(wh+tag("accumulationBehaviour", 12), oneHour), nil, "momentary"},
	"voltage":             {simple(tag("uom", 29), oneHour), nil, "uom 29"},
	"no timePeriod": {
		doc: simple(wh+tag("intervalLength", 900), tag("interval", tag("start", t0)),
			tag("IntervalReading", tag("value", 1)), "<IntervalReading/>", tag("IntervalReading", tag("value", 3))),
		want: []string{"consumption PT15M 0+900=0.001 1800+900=0.003"}, warning: "no value",
	},
	"milliseconds":       {doc: strings.NewReplacer("600</start>", "600000</start>", ">3600<", ">3600000<").Replace(plain), want: plainWant},
	"fractional seconds": {doc: strings.Replace(plain, "</start>", ".66</start>", 1), want: plainWant},
	"no namespaces":      {doc: strings.NewReplacer(` xmlns="http://naesb.org/espi"`, "", ` xmlns="http://www.w3.org/2005/Atom"`, "").Replace(plain), want: plainWant},
	"foreign elements, comments and CDATA": {
		doc:  simple(wh, reading(0, hour, "1<!-- c --><![CDATA[0]]>&#48;0", `<value xmlns="urn:other">7</value><x:value xmlns:x="urn:other"/>`)),
		want: plainWant,
	},
	"relative and absolute links": {
		doc: feed(entry("ReadingType", exported, "/ReadingType/2"), entry("ReadingType", wh, "ReadingType/1/"), anyPoint,
			entry("IntervalBlock", oneHour, "Blocks/9"), entry("MeterReading", "", home+"/MeterReading/1", base+"ReadingType/1", base+"Blocks")),
		want: plainWant,
	},
	"no links, one candidate": {doc: feed(block(oneHour), entry("ReadingType", wh), anyPoint), want: plainWant},
	"no links, types after": {
		doc:  feed(anyPoint, bareMeter, entry("ReadingType", wh), block(oneHour), bareMeter, entry("ReadingType", exported), block(reading(0, hour, 2))),
		want: twoWays,
	},
	"no links, types before": {
		doc:  feed(anyPoint, entry("ReadingType", wh), block(oneHour), entry("ReadingType", exported), block(reading(0, hour, 2))),
		want: twoWays,
	},
	"inline types": {
		doc:  feed(anyPoint, block(tag("ReadingType", wh), oneHour), entry("MeterReading", tag("ReadingType", exported)+tag("IntervalBlock", reading(0, hour, 2)))),
		want: twoWays,
	},
	"a missing type is not replaced by another's": {
		feed(anyPoint, channel(home, "1", wh, oneHour), entry("MeterReading", "", home+"/MeterReading/2", base+"ReadingType/2"),
			entry("IntervalBlock", reading(hour, hour, 2), home+"/MeterReading/2/IntervalBlock/1")),
		plainWant, "ReadingType is missing",
	},
	"a missing usage point is not replaced by another": {
		doc:  feed(anyPoint, channel(home+"1", "a", wh, oneHour), channel(home+"2", "b", wh, oneHour)),
		want: []string{plainWant[0], plainWant[0]},
	},
	"repeated entries": {doc: feed(anyPoint, channel(home, "1", wh, oneHour), anyPoint, channel(home, "1", wh, oneHour)), want: plainWant},
	"unit in the block": {
		doc: `<a:entry xmlns:a="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi"><a:content><e:IntervalBlock><e:interval>
			<e:servicePointId>6000123987</e:servicePointId><e:unitOfMeasure>kWH</e:unitOfMeasure><e:secondsPerInterval>1800</e:secondsPerInterval></e:interval>
			<e:IntervalReading><e:timePeriod><e:start>1735689600</e:start></e:timePeriod><e:readingQuality>ACTUAL</e:readingQuality><e:value>0.42</e:value></e:IntervalReading>
			</e:IntervalBlock></a:content></a:entry>`,
		want: []string{"consumption PT30M 0+1800=0.42"},
	},
	"doubtful Opower multiplier": {
		feed(tag("title", "Opower feed"), anyPoint, channel(home, "1", wh+tag("powerOfTenMultiplier", 3), reading(0, hour, 1))), plainWant, "1000 times",
	},
	"a block alone": {tag("IntervalBlock", tag("ReadingType", wh)+oneHour), plainWant, "another meter"},
}

func TestDecode(t *testing.T) {
	t.Parallel()
	for name, tc := range feeds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := decode(t, tc.doc)
			require.Equal(t, tc.want, summary(p))
			if tc.warning == "" {
				require.Empty(t, p.Warnings)
			} else {
				require.Len(t, p.Warnings, 1)
				require.Contains(t, p.Warnings[0], tc.warning)
			}
		})
	}
}

func TestUnits(t *testing.T) {
	t.Parallel()
	for codes, want := range map[[2]int]string{
		{72, -3}: "0.001 kWh ELECTRICITY", {73, 0}: "1 kvarh ELECTRICITY", {71, 3}: "1000 kVAh ELECTRICITY",
		{169, -3}: "29.3001 kWh NATURAL_GAS", {132, 0}: "0.29307107 kWh HEAT", {31, 3}: "0.277777778 kWh HEAT",
		{42, 0}: "1000 m3 NATURAL_GAS", {119, 0}: "28.316846592 m3 NATURAL_GAS", {128, 0}: "3.785411784 m3 WATER", {134, 0}: "1 m3 WATER",
	} {
		s := decode(t, simple(tag("uom", codes[0])+tag("powerOfTenMultiplier", codes[1]), oneHour)).Series[0]
		require.Equal(t, want, fmt.Sprint(s.Points[0].Value, " ", s.Quantity.Unit(), " ", s.Meter.EnergyType))
	}
}

func TestQuality(t *testing.T) {
	t.Parallel()
	marked := func(code int) string { return tag("ReadingQuality", tag("quality", code)) }
	p := decode(t, simple(wh+tag("defaultQuality", 8),
		oneHour, reading(hour, hour, 1, marked(17)), reading(2*hour, hour, 1, marked(7)), reading(3*hour, hour, 1, marked(10), marked(0))))
	for i, want := range []meter.Quality{meter.Estimated, meter.Measured, meter.Adjusted, meter.Questionable} {
		require.Equal(t, want, p.Series[0].Points[i].Quality)
	}
}

func TestEncodings(t *testing.T) {
	t.Parallel()
	doc := feed(headed(anyPoint, tag("title", "Café &amp; Co")), channel(home, "1", wh, oneHour))
	for _, tc := range []struct {
		declared string
		actual   encoding.Encoding
	}{
		{"UTF-8", unicode.UTF8BOM}, {"ISO-8859-1", charmap.ISO8859_1}, {"utf-16", unicode.UTF8},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)},
	} {
		data, err := tc.actual.NewEncoder().Bytes([]byte(`<?xml version="1.0" encoding="` + tc.declared + `"?>` + doc))
		require.NoError(t, err)
		_, clipped, err := espi.Clip(data, "", everything)
		require.NoError(t, err)
		require.Equal(t, "Café & Co", decode(t, string(clipped)).Series[0].Meter.Name)
	}
}

func TestRefused(t *testing.T) {
	t.Parallel()
	for _, tc := range [][2]string{
		{"", "empty"},
		{"date,kWh\n2025-01-01,3", "not XML"},
		{"PK\x03\x04", "ZIP"},
		{"<!doctype html><html>", "web page"},
		{"<!DOCTYPE html>\n<html lang=en>", "web page"},
		{"<prices/>", "not a Green Button feed"},
		{`<?xml version="1.0" encoding="runes"?><feed/>`, "unknown encoding"},
		{plain[:len(plain)-30], "cut short"},
		{plain + plain, "second document"},
		{plain + "x", "outside the root"},
		{feed("<a></b>"), `line 2: the XML is broken: "a" is closed by "</b>"`},
		{feed("<a b=c/>"), "quoted"},
		{feed(`<a b="" b=""/>`), "twice"},
		{feed("<1a/>"), "broken"},
		{feed("A & B"), "entity"},
		{feed("\xe9"), "not UTF-8"},
		{feed("\x00"), "NUL"},
		{`<!DOCTYPE feed [<!ENTITY e "text">]>` + feed("&e;"), "entity"},
		{feed(strings.Repeat("<a>", 100)), "nested"},
		{strings.ReplaceAll(plain, "naesb.org", "other.test"), "namespace"},
		{simple(wh, reading(0, hour, "1,5")), `line 3: the value "1,5"`},
		{simple(wh, reading(0, hour, "1e999999999")), "not a usable number"},
		{simple(wh, reading(0, hour, 1<<60)), "more than a meter can measure"},
		{simple(wh, reading(-t0, hour, 1)), "the start 0"},
		{simple(wh, reading(0, -1, 1)), "the duration -1"},
		{simple(wh+tag("powerOfTenMultiplier", 99), oneHour), "powerOfTenMultiplier 99"},
		{feed(entry("ReadingType", wh), entry("ReadingType", exported), block(oneHour)), "ReadingType is missing or ambiguous"},
		{feed(anyPoint, usagePoint(home+"1"), entry("ReadingType", wh), block(oneHour)), "UsagePoint is missing or ambiguous"},
	} {
		_, err := espi.Decode([]byte(tc[0]))
		require.ErrorContains(t, err, tc[1])
		require.Equal(t, fault.Invalid, fault.KindOf(err))
	}
	for n := range len(plain) {
		_, err := espi.Decode([]byte(plain[:n]))
		require.Equal(t, fault.Invalid, fault.KindOf(err), plain[:n])
	}
	_, err := espi.Decode(make([]byte, espi.MaxBytes+1))
	require.Equal(t, fault.TooLarge, fault.KindOf(err))
}

func TestParseAuthorization(t *testing.T) {
	t.Parallel()
	grant := func(status string) string { return entry("Authorization", tag("status", status)+tag("scope", "FB=4")) }
	for doc, want := range map[string]espi.Status{grant("0"): espi.Revoked, feed(grant("1")): espi.Active, grant(" 2 "): espi.Denied} {
		got, err := espi.ParseAuthorization([]byte(doc))
		require.NoError(t, err)
		require.Equal(t, espi.Authorization{Status: want, Scope: "FB=4"}, got)
	}
	for _, doc := range []string{grant(""), grant("7"), feed(), feed(grant("0"), grant("1")), "<html>"} {
		_, err := espi.ParseAuthorization([]byte(doc))
		require.Equal(t, fault.Invalid, fault.KindOf(err), doc)
	}
}
