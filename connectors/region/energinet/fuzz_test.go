package energinet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/jsonsize"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzReadings(f *testing.F) {
	series := func(period string) string {
		return `{"result":[{"success":true,"id":"57","MyEnergyData_MarketDocument":{"TimeSeries":[{"mRID":"57","businessType":"A04","measurement_Unit.name":"KWH","Period":[` + period + `]}]}}]}`
	}
	const (
		interval = `"timeInterval":{"start":"2026-01-01T23:00:00Z","end":"2026-01-04T23:00:00Z"}`
		points   = `[{"position":"1","out_Quantity.quantity":"0.5","out_Quantity.quality":"A04"},{"position":2,"out_Quantity.quantity":1e-3}]`
	)
	fuzzcheck.Seed(f,
		series(`{"resolution":"PT1H",`+interval+`,"Point":`+points+`}`),
		series(`{"resolution":"PT1D",`+interval+`,"Point":`+points+`}`),
		series(`{"resolution":"PT1H",`+interval+`,"Point":`+points+`,"point":`+points+`}`),
		series(`{"resolution":"PT1H",`+interval+`,"Point":[{"position":1,"out_Quantity.quantity":1e-99}]}`),
		`{"result":[{"success":false,"errorCode":20010,"id":"57"}]}`,
	)
	f.Fuzz(func(t *testing.T, data []byte) {
		if payload, err := Decode(data); !fuzzcheck.Refused(t, err) {
			fuzzcheck.Readings(t, payload)
		}
		kept, inRaw := fuzzcheck.Clip(t, data, func(data []byte, keep fuzzcheck.Keep) (meter.Payload, []byte, error) {
			return clip(data, []string{"57"}, keep)
		})
		require.Equal(t, kept, inRaw)
	})
}

func FuzzDetails(f *testing.F) {
	fuzzcheck.Seed(f, `{"result":[{"success":true,"id":"57","result":{"meteringPointId":"57","typeOfMP":"E17","streetName":"Vej",`+
		`"childMeteringPoints":[{"meteringPointId":58,"typeOfMP":"D06"}]}},{"result":{"meteringPointId":"59"}}]}`)
	f.Fuzz(func(t *testing.T, data []byte) {
		found, raw, err := readDetails(data, "57")
		if err != nil || found.ID == "" {
			return
		}
		require.LessOrEqual(t, len(found.exports()), mostExports)
		again, _, err := readDetails(raw, "57")
		require.NoError(t, err)
		require.Equal(t, found.accountingPoint(), again.accountingPoint())
		neighbour, _, _ := readDetails(raw, "59")
		require.Zero(t, neighbour)
	})
}

func TestTooManyValuesAreRefused(t *testing.T) {
	_, err := Decode([]byte("[" + strings.Repeat("0,", jsonsize.MaxValues) + "0]"))
	require.ErrorContains(t, err, "limit of 2000000 values")
}
