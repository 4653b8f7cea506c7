package espi_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	sample := func(name string) []byte { return reference.Read(t, "regions/us-green-button/samples/"+name) }
	var expected map[string]struct {
		Series []struct {
			ID        string          `json:"meter_reading"`
			Flow      int             `json:"flow_direction"`
			First     time.Time       `json:"first_start_utc"`
			Last      time.Time       `json:"last_end_utc"`
			Total     decimal.Decimal `json:"total_kwh"`
			Durations map[string]int  `json:"durations_s"`
		}
	}
	require.NoError(t, json.Unmarshal(sample("expected.json"), &expected))
	meters := map[string]bool{}
	for name, file := range expected {
		p := decode(t, string(sample(name)))
		require.Empty(t, p.Warnings)
		require.Len(t, p.Series, len(file.Series))
		for i, want := range file.Series {
			s, total, durations := p.Series[i], decimal.Zero, map[string]int{}
			for _, point := range s.Points {
				total = total.Add(point.Value)
				durations[fmt.Sprint(point.End.Unix()-point.Start.Unix())]++
			}
			require.Equal(t, want.ID, s.ID)
			require.Equal(t, map[int]meter.Direction{1: meter.Consumption, 19: meter.Production}[want.Flow], s.Direction)
			require.Equal(t, want.Durations, durations)
			require.Equal(t, want.First, s.Points[0].Start)
			require.Equal(t, want.Last, s.Points[len(s.Points)-1].End)
			require.Equal(t, want.Total.String(), total.String())
			meters[s.Meter.Identifier] = true
		}
		checkClip(t, sample(name), 1)
		_, clipped, err := espi.Clip(sample(name), "", everything)
		require.NoError(t, err)
		require.Equal(t, p, decode(t, string(clipped)))
	}
	require.Len(t, meters, len(expected))

	require.Zero(t, decode(t, string(sample("utilityapi_retail_customer.xml"))))
	require.Zero(t, decode(t, string(sample("espi_authorization.xml"))))
	grant, err := espi.ParseAuthorization(sample("espi_authorization.xml"))
	require.NoError(t, err)
	require.Equal(t, espi.Authorization{Status: espi.Active, Scope: "FB=36_40"}, grant)
}
