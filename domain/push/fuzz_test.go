package push

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/jsonrule"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

// FuzzParse holds the compact form against what encoding/json reads.
func FuzzParse(f *testing.F) {
	const head = `"source":"gw","device":"1","quantity":"active_energy","unit":"kWh",`
	fuzzcheck.Seed(f,
		`[{`+head+`"kind":"interval","resolution":"PT15M","values":[{"ts":"2026-01-01T00:00:00Z","v":1.25},{"ts":"2026-01-01T01:15:00+01:00","v":"-2e-3"},{"ts":"2026-01-01T00:30:00Z","v":null}]}]`,
		`[{`+head+`"kind":"counter","values":[{"ts":"1970-01-01T00:00:00Z","v":0},{"ts":"1969-01-01T00:00:00Z","v":123456789.0123456789012}]},{`+head+`"kind":"counter","values":[],"x":[{}]}]`,
	)
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := Parse(bytes.NewReader(body))
		if fuzzcheck.Refused(t, err) {
			return
		}
		if _, flaw := jsonrule.Parse(body); flaw != nil {
			require.NotContains(t, flaw.Message, "is not JSON")
			return // readers differ on a repeated member and on broken UTF-8
		}
		var sent []map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(body, &sent))
		require.Len(t, sent, request.Trends)
		trends, values := 0, 0
		for _, got := range trendsOf(appendBytes(nil, request.data)) {
			var source string
			var given []map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(sent[trends]["source"], &source))
			require.NoError(t, json.Unmarshal(sent[trends]["values"], &given))
			require.Equal(t, strings.TrimSpace(source), string(got.source))
			_, err := formatOf(string(got.format))
			require.NoError(t, err)
			rest := got.values
			for _, v := range given {
				if string(v["v"]) == "null" {
					continue
				}
				var ts string
				require.NoError(t, json.Unmarshal(v["ts"], &ts))
				at, err := time.Parse(time.RFC3339, ts)
				require.NoError(t, err)
				want, err := decimal.NewFromString(strings.Trim(string(v["v"]), `"`))
				require.NoError(t, err)
				require.Equal(t, at.Unix(), rest[0].At)
				require.Equal(t, meter.Rounded(want).String(), decimal.New(rest[0].Units, -int32(rest[0].Places)).String()) //nolint:gosec // a few places
				require.True(t, rest[0].Fits())
				rest = rest[1:]
			}
			require.Empty(t, rest)
			trends, values = trends+1, values+len(got.values)
		}
		require.Equal(t, [2]int{request.Trends, request.Values}, [2]int{trends, values})
	})
}
