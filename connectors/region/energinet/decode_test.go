package energinet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/energinet"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

const samples = "regions/dk-energinet/samples/"

func kWh(s meter.Series) (sum decimal.Decimal) {
	for _, p := range s.Points {
		sum = sum.Add(p.Value)
	}
	return sum
}

func summary(s meter.Series) string {
	return fmt.Sprintf("%d %s %s %s", len(s.Points), s.Points[0].Start.Format(time.RFC3339), s.Points[len(s.Points)-1].End.Format(time.RFC3339), kWh(s))
}

func TestSamples(t *testing.T) {
	t.Parallel()
	var expected map[string]struct {
		Series []struct {
			Point     string          `json:"metering_point"`
			Direction meter.Direction `json:"direction"`
			Intervals int             `json:"intervals"`
			From      string          `json:"first_start_utc"`
			To        string          `json:"last_end_utc"`
			KWh       decimal.Decimal `json:"total_kwh"`
		} `json:"series"`
	}
	require.NoError(t, json.Unmarshal(reference.Read(t, samples+"expected.json"), &expected))
	require.NotEmpty(t, expected)
	for name, file := range expected {
		payload, err := energinet.Decode(reference.Read(t, samples+name))
		require.NoError(t, err)
		assert.Empty(t, payload.Warnings)
		require.Len(t, payload.Series, len(file.Series))
		for i, want := range file.Series {
			got := payload.Series[i]
			assert.Equal(t, want.Point, got.Meter.Identifier)
			assert.Equal(t, want.Direction, got.Direction)
			assert.Equal(t, fmt.Sprintf("%d %s %s %s", want.Intervals, want.From, want.To, want.KWh), summary(got))
		}
	}
}

func row(position int, quantity, quality string) string {
	return fmt.Sprintf(`{"position": "%d", "out_Quantity.quantity": %s, "out_Quantity.quality": %q}`, position, quantity, quality)
}

func halves(n int) (rows []string) {
	for i := range n {
		rows = append(rows, row(i+1, `"0.5"`, "A04"))
	}
	return rows
}

func period(resolution, from, to string, rows ...string) string {
	return fmt.Sprintf(`{"resolution": %q, "timeInterval": {"start": %q, "end": %q}, "Point": [%s]}`, resolution, from, to, strings.Join(rows, ","))
}

func reply(periods ...string) []byte {
	return []byte(`{"result": [{"success": true, "errorCode": "10000", "MyEnergyData_MarketDocument": {"TimeSeries": [{"mRID": "` + home +
		`", "businessType": "A64", "measurement_Unit.name": "KWH", "Period": [` + strings.Join(periods, ",") + `]}]}}]}`)
}

func TestPeriodsKeepTheirTrueLength(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		wire, from, to string
		points         int
		want           meter.Resolution
		kWh            string
	}{
		{"PT1H", "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z", 23, meter.PT1H, "11.5"},
		{"PT1H", "2026-10-24T22:00:00Z", "2026-10-25T23:00:00Z", 25, meter.PT1H, "12.5"},
		{"PT15M", "2026-03-28T23:00:00Z", "2026-03-29T22:00:00Z", 92, meter.PT15M, "46"},
		{"PT15M", "2026-10-24T22:00:00Z", "2026-10-25T23:00:00Z", 100, meter.PT15M, "50"},
		{"PT1D", "2026-10-24T22:00:00Z", "2026-10-25T23:00:00Z", 1, meter.P1D, "0.5"},
		{"P1D", "2026-10-23T22:00:00Z", "2026-10-26T23:00:00Z", 3, meter.P1D, "1.5"},
		{"P1M", "2026-01-31T23:00:00Z", "2026-02-28T23:00:00Z", 1, meter.P1M, "0.5"},
		{"PT1Y", "2023-12-31T23:00:00Z", "2024-12-31T23:00:00Z", 1, meter.P1Y, "0.5"},
		{"PXD", "2026-01-31T23:00:00Z", "2026-02-10T23:00:00Z", 1, meter.Irregular, "0.5"},
	} {
		payload, err := energinet.Decode(reply(period(c.wire, c.from, c.to, halves(c.points)...)))
		require.NoError(t, err)
		require.Len(t, payload.Series, 1, c)
		assert.Equal(t, c.want, payload.Series[0].Resolution)
		assert.Equal(t, fmt.Sprintf("%d %s %s %s", c.points, c.from, c.to, c.kWh), summary(payload.Series[0]))
	}
}

func TestOddRowsLoseNoOthers(t *testing.T) {
	t.Parallel()
	const from, to = "2026-01-01T00:00:00Z", "2026-01-01T08:00:00Z"
	payload, err := energinet.Decode(append([]byte("\uFEFF"), reply(
		period("PT1H", from, to, row(5, `"4"`, "A05"), row(1, `1`, "A04"), row(2, `null`, "A02"), row(3, `"2"`, "A03"),
			row(3, `"9"`, "A04"), row(4, `"1e999999999"`, "A04"), row(0, `"9"`, "A04"), row(9, `"9"`, "A04"), `7`),
		period("PT7M", from, to, halves(1)...), period("PT1H", "yesterday", to, halves(1)...),
		period("PT15M", to, "2026-01-01T09:00:00Z", halves(4)...),
	)...))
	require.NoError(t, err)
	require.Len(t, payload.Series, 2)
	assert.Equal(t, "3 2026-01-01T00:00:00Z 2026-01-01T05:00:00Z 7", summary(payload.Series[0]))
	assert.Equal(t, meter.Estimated, payload.Series[0].Points[1].Quality)
	assert.Equal(t, meter.Questionable, payload.Series[0].Points[2].Quality)
	assert.Equal(t, "2", kWh(payload.Series[1]).String())
	assert.Len(t, payload.Warnings, 7)
}

func TestRepliesWithoutReadings(t *testing.T) {
	t.Parallel()
	for _, body := range []string{`{"result": []}`, `{"result": [{"success": true, "MyEnergyData_MarketDocument": null}]}`, string(reply())} {
		payload, err := energinet.Decode([]byte(body))
		require.NoError(t, err)
		assert.Empty(t, payload.Series)
		assert.Empty(t, payload.Warnings)
	}
	for body, want := range map[string]string{
		`{"result": [{"success": false, "errorCode": 20010}]}`: "not linked", `{"result": "text"}`: "not a list", `{"result": [`: "not a whole", `{}`: "result",
	} {
		_, err := energinet.Decode([]byte(body))
		require.ErrorContains(t, err, want)
		assert.Equal(t, fault.Invalid, fault.KindOf(err))
	}
}
