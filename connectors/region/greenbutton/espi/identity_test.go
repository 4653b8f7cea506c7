package espi_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
)

func TestIdentifier(t *testing.T) {
	t.Parallel()
	type file struct{ self, head string }
	identify := func(f file, value int) string {
		p := decode(t, feed(headed(usagePoint(f.self), f.head), channel(f.self, "1", wh, reading(0, hour, value))))
		require.LessOrEqual(t, len(p.Series[0].Meter.Identifier), 200)
		return p.Series[0].Meter.Identifier
	}
	const (
		copied = "User/9b6c7063/UsagePoint/01"
		sample = "https://services.greenbuttondata.org/DataCustodian/espi/1_1/resource/RetailCustomer/1/UsagePoint/1"
		short  = base + "Subscription/5/UsagePoint/1"
	)
	require.Equal(t, "utility.test/7001234", identify(file{self: home}, 1))
	for name, tc := range map[string]struct {
		a, b file
		same bool
	}{
		"renewed consent":     {file{self: home}, file{self: base + "Subscription/6/UsagePoint/7001234"}, true},
		"new atom id":         {file{short, tag("id", "a")}, file{short, tag("id", "b")}, true},
		"new loopback port":   {file{self: "http://127.0.0.1:81/gb/Subscription/1/UsagePoint/7001234"}, file{self: "http://127.0.0.1:82/gb/Subscription/2/UsagePoint/7001234"}, true},
		"relative, long ids":  {file{self: "User/481516/UsagePoint/1"}, file{self: "User/481516/UsagePoint/1"}, true},
		"same address":        {file{copied, tag("title", "1 Elm St")}, file{copied, tag("title", "1 ELM  ST")}, true},
		"other normal form":   {file{copied, tag("title", "1 Caf\u00e9 St")}, file{copied, tag("title", "1 Cafe\u0301 St")}, true},
		"renamed":             {file{base + "User/481516/UsagePoint/1", tag("title", "Home")}, file{base + "User/481516/UsagePoint/1", tag("title", "Cabin")}, true},
		"other address":       {file{copied, tag("title", "1 Elm St")}, file{copied, tag("title", "2 Elm St")}, false},
		"nothing to go by":    {file{copied, tag("id", "a")}, file{copied, tag("id", "a")}, false},
		"sample host":         {file{sample, tag("id", "a")}, file{sample, tag("id", "b")}, false},
		"other customer":      {file{self: short}, file{self: base + "Subscription/6/UsagePoint/1"}, false},
		"padded counter":      {file{self: base + "Subscription/5/UsagePoint/00000001"}, file{self: base + "Subscription/6/UsagePoint/00000001"}, false},
		"other utility":       {file{self: home}, file{self: strings.Replace(home, "utility", "other", 1)}, false},
		"utility on one host": {file{self: home}, file{self: strings.Replace(home, "DataCustodian", "other", 1)}, false},
		"long ids":            {file{self: home + strings.Repeat("1", 300)}, file{self: home + strings.Repeat("1", 301)}, false},
	} {
		require.Equal(t, tc.same, identify(tc.a, 1) == identify(tc.b, 2), name)
	}
}

func TestEnergyType(t *testing.T) {
	t.Parallel()
	of := func(category, readingType string) meter.Identity {
		const self = "/v1/BillingAccount/48151623/UsagePoint/NET_USAGE"
		return decode(t, feed(entry("UsagePoint", tag("ServiceCategory", tag("kind", category)), self), channel(self, "1", readingType, oneHour))).Series[0].Meter
	}
	require.Equal(t, meter.Heat, of("4", wh+tag("commodity", 1)).EnergyType)
	require.Equal(t, meter.Water, of("", tag("uom", 42)+tag("commodity", 9)).EnergyType)
	require.NotEqual(t, of("0", wh).Identifier, of("1", wh).Identifier, "one account's gas and electricity share a path")
}

func TestTimeZone(t *testing.T) {
	t.Parallel()
	for offsets, want := range map[[2]int]string{
		{-18000, hour}: "America/New_York", {-25200, hour}: "America/Denver", {-25200, 0}: "America/Phoenix",
		{-21600, 0}: "America/Regina", {-36000, 0}: "Pacific/Honolulu", {-12600, hour}: "America/St_Johns",
		{-18000, 0}: "Etc/GMT+5", {32400, 0}: "Etc/GMT-9", {0, 0}: "Etc/GMT", {-5, 0}: "",
	} {
		zone := entry("LocalTimeParameters", tag("tzOffset", offsets[0])+tag("dstOffset", offsets[1]))
		require.Equal(t, want, decode(t, feed(anyPoint, zone, channel(home, "1", wh, oneHour))).Series[0].Meter.TimeZone)
		_, err := time.LoadLocation(want)
		require.NoError(t, err)
	}
	require.Empty(t, decode(t, plain).Series[0].Meter.TimeZone)
}
