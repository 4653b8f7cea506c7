package cnb_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/market/cnb"
	"github.com/busbar-energy/busbar/connectors/market/internal/decodertest"
	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

const table = "Datum|1 EUR|100 HUF|\r\n29.03.2026|25,001|6,123|\r\n\r\nDatum|1000 IDR|1 EUR\r\n25.10.2026|1.234|24.5\r26.10.2026||24.6\r\n"

func fixing(day, amount, rate string) string {
	return fmt.Sprintf(`{"rates":[{"validFor":%q,"currencyCode":"JPY","amount":%s,"rate":%s}]}`, day, amount, rate)
}

func TestPoints(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]map[string][]string{
		table: {
			"EUR": {"2026-03-28T23:00Z 23h 25.001", "2026-10-24T22:00Z 25h 24.5", "2026-10-25T23:00Z 24h 24.6"},
			"HUF": {"2026-03-28T23:00Z 23h 0.06123"},
			"IDR": {"2026-10-24T22:00Z 25h 0.001234"},
		},
		fixing("2026-01-05", "100.0", "13.001"): {"JPY": {"2026-01-04T23:00Z 24h 0.13001"}},
		`{"rates":[]}`:                          {},
	} {
		payload, err := decodertest.Decode(t, cnb.Rates, []byte(body))
		require.NoError(t, err)
		got := map[string][]string{}
		for _, curve := range payload.Curves {
			require.Equal(t, "CZK/"+curve.ID, curve.Currency+"/"+curve.Unit)
			got[curve.ID] = decodertest.Lines(curve.Points)
		}
		require.Equal(t, want, got)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	decodertest.Refuses(t, cnb.Rates, []decodertest.Refusal{
		{Body: `{"errorCode":"VALIDATION_ERROR","description":"Bad year"}`, Outcome: "error", Message: `VALIDATION_ERROR: "Bad year"`},
		{Body: `{}`, Outcome: "invalid", Message: `no list of "rates"`},
		{Body: `{"rates":[`, Outcome: "invalid", Message: "cut off"},
		{Body: `{"rates":7}`, Outcome: "invalid", Message: "unexpected JSON number"},
		{Body: fixing("2026-01-05", "0", "1"), Outcome: "invalid", Message: "power of ten"},
		{Body: fixing("2026-01-05", "1", "0"), Outcome: "invalid", Message: "not above zero"},
		{Body: fixing("2026-01-05", "1", "1e-999999999"), Outcome: "invalid", Message: "not a number"},
		{Body: fixing("2026-02-30", "1", "1"), Outcome: "invalid", Message: "not a date"},
		{Body: table + "27.10.2026|1.2", Outcome: "invalid", Message: "line 7: it has 2 columns"},
		{Body: table + "26.10.2026||24.7", Outcome: "invalid", Message: "EUR: the reply has conflicting values"},
		{Body: "Date|1 EUR|100 H", Outcome: "invalid", Message: `heading "100 H"`},
		{Body: "Service down", Outcome: "invalid", Message: "neither"},
	})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	const dir = "markets/cnb/samples/"
	type expected struct {
		Outcome, ErrorCode string
		Rows               int
		Count              int                        `json:"eur_count"`
		First              string                     `json:"first_valid_for"`
		Last               string                     `json:"last_valid_for"`
		Sum                decimal.Decimal            `json:"eur_sum"`
		Min                decimal.Decimal            `json:"eur_min"`
		Max                decimal.Decimal            `json:"eur_max"`
		PerUnit            map[string]decimal.Decimal `json:"czk_per_one_unit"`
	}
	day := func(p price.Point) string { return p.Start.In(reply.Prague).Format(time.DateOnly) }
	for name, want := range decodertest.Expected[expected](t, reference.Read(t, dir+"expected.json")) {
		t.Run(name, func(t *testing.T) {
			payload, err := decodertest.Decode(t, cnb.Rates, reference.Read(t, dir+name))
			require.Equal(t, want.Outcome, decodertest.Outcome(payload, err), err)
			if err != nil {
				require.ErrorContains(t, err, want.ErrorCode)
				return
			}
			rows, points := 0, map[string][]price.Point{}
			for _, curve := range payload.Curves {
				rows, points[curve.ID] = rows+len(curve.Points), curve.Points
			}
			eur := decodertest.Summarize(points["EUR"])
			require.Equal(t, fmt.Sprint(want.Rows, want.Count, want.Sum, want.Min, want.Max), fmt.Sprint(rows, eur.Count, eur.Sum, eur.Min, eur.Max))
			require.Equal(t, []string{want.First, want.Last}, []string{day(points["EUR"][0]), day(points["EUR"][eur.Count-1])})
			for code, rate := range want.PerUnit {
				require.Equal(t, rate.String(), points[code][0].Value.String(), code)
			}
		})
	}
}

func FuzzRates(f *testing.F) {
	f.Add([]byte(table))
	f.Add([]byte(fixing("2026-01-05", "100", "13.001")))
	f.Fuzz(func(t *testing.T, body []byte) { _, _ = decodertest.Decode(t, cnb.Rates, body) })
}
