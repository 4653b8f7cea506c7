package datadis

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/jsonsize"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzReadings(f *testing.F) {
	const point = "ES1234123456789012JY"
	row := func(day, label string) string {
		return `{"cups":"` + point + `","date":"` + day + `","time":"` + label + `","consumptionKWh":0.25,"surplusEnergyKWh":"1e-2","obtainMethod":"Real"}`
	}
	fuzzcheck.Seed(f,
		`[`+row("2025/10/26", "02:00")+`,`+row("2025/10/26", "02:00")+`,`+row("2025/10/26", "24:00")+`]`,
		`{"timeCurve":[`+row("2026/03/29", "01:45")+`,`+row("2026/03/29", "03:00")+`],"distributorError":[{}]}`,
	)
	f.Fuzz(func(t *testing.T, data []byte) {
		if payload, err := Decode(data); !fuzzcheck.Refused(t, err) {
			fuzzcheck.Readings(t, payload)
		}
		fuzzcheck.Clip(t, data, func(data []byte, keep fuzzcheck.Keep) (meter.Payload, []byte, error) {
			l, err := readList(data, curveKey)
			if err != nil {
				return meter.Payload{}, nil, err
			}
			return clip(l.rows, point, keep)
		})
	})
}

func FuzzSupplies(f *testing.F) {
	fuzzcheck.Seed(f, `{"supplies":[{"cups":"ES0031000000000001AA0F","pointType":5,"distributorCode":"2","validDateTo":""}],"distributorError":[{}]}`,
		`[{"id":1,"ownerDocument":"x","cups":"es 0031","status":"VIGENTE","validityDateStart":"2026-01-31 00:00:00"}]`)
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := readList(data, "supplies")
		if fuzzcheck.Refused(t, err) {
			return
		}
		for _, row := range l.rows {
			var s supply
			var z authorization
			if json.Unmarshal(row, &s) == nil {
				again := remembered(permission.Access{Input: permission.Input{Values: s.values()}})
				require.Equal(t, s.hasQuarters(), again.hasQuarters())
				require.Equal(t, pointOf(s.CUPS), pointOf(again.CUPS))
			}
			if json.Unmarshal(row, &z) == nil {
				require.NotZero(t, z.since())
			}
		}
	})
}

func TestTooManyValuesAreRefused(t *testing.T) {
	_, err := Decode([]byte("[" + strings.Repeat("0,", jsonsize.MaxValues) + "0]"))
	require.ErrorContains(t, err, "limit of 2000000 values")
}
