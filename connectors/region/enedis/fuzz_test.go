package enedis

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/jsonsize"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzReadings(f *testing.F) {
	fuzzcheck.Seed(f,
		`{"idPrm":"1","etapeMetier":"BEST","grandeur":[{"grandeurMetier":"CONS","grandeurPhysique":"PA","unite":"W","points":[`+
			`{"v":"10","d":"2025-10-26 02:30:00","p":"PT30M","n":"B"},{"v":20,"d":"2025-10-26 02:00:00"},{"v":"1.5","d":"2025-10-26T03:00:00+01:00"}]}]}`,
		`[{"idPrm":1,"pas":"P1D","grandeur":[{"grandeurMetier":"PROD","unite":"kWh","points":[{"v":"7","d":"2026-03-29"},{"v":"8","d":"2026-03-30"}]}]}]`,
		`{"idPrm":1,"grandeur":[{"grandeurMetier":"CONS","unite":"Wh","points":[{"v":"7","d":"9026-03-29"}]}]}`,
		`{"meter_reading":{"usage_point_id":"1","reading_type":{"unit":"W"},"interval_reading":[{"value":"5","date":"2026-01-01 00:30:00","interval_length":"PT30M"}]}}`,
	)
	f.Fuzz(func(t *testing.T, data []byte) {
		if payload, err := Decode(data); !fuzzcheck.Refused(t, err) {
			fuzzcheck.Readings(t, payload)
			require.LessOrEqual(t, len(payload.Warnings), maxWarnings+1)
		}
		fuzzcheck.Clip(t, data, func(data []byte, keep fuzzcheck.Keep) (meter.Payload, []byte, error) { return clip(data, keep) })
	})
}

func FuzzContracts(f *testing.F) {
	fuzzcheck.Seed(f, `[{"usage_point_id":"1","segment":"C5","person":{"lastname":"A"},"customer":{"customer":{"adress":{"line6":"75001 Paris"}}}},{"usage_point_id":"2"}]`) //nolint:misspell // as Enedis spells it
	f.Fuzz(func(t *testing.T, data []byte) {
		contracts, _ := readContracts(data, "1")
		for _, c := range contracts {
			require.Contains(t, []string{"1", ""}, c.Point, "a neighbour's is left out")
			again, err := readContracts(c.raw, "1")
			require.NoError(t, err)
			require.Len(t, again, 1)
			require.Equal(t, c.accountingPoint("1", site{}), again[0].accountingPoint("1", site{}))
		}
	})
}

func FuzzServices(f *testing.F) {
	fuzzcheck.Seed(f, `{"nbTotalServices":2,"serviceSouscrit":[{"pointId":"14000000000001","etatCode":"ACTIF","dateDebut":"2026-01-31T00:00:00","soutirage":true,`+
		`"autorisation":{"autorisationId":7}},{"pointId":"14000000000002","etatCode":"ACTIF","autorisation":{"autorisationId":8}}]}`)
	f.Fuzz(func(t *testing.T, data []byte) {
		live, _, _ := readServices(data, "7")
		for _, s := range live {
			require.Contains(t, []string{"7", ""}, s.Authorisation.ID.String())
		}
		if len(live) == 0 {
			return
		}
		if grant, err := grantOf(live, "7"); !fuzzcheck.Refused(t, err) {
			require.Regexp(t, `^\d{14}$`, grant.MeteringPoint)
			require.NotZero(t, grant.Since)
		}
	})
}

func TestTooManyValuesAreRefused(t *testing.T) {
	_, err := Decode([]byte("[" + strings.Repeat("0,", jsonsize.MaxValues) + "0]"))
	require.ErrorContains(t, err, "limit of 2000000 values")
}
