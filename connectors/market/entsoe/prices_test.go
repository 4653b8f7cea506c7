package entsoe_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/market/entsoe"
	"github.com/busbar-energy/busbar/connectors/market/internal/decodertest"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func publication(curveType string, content ...string) string {
	return `<Publication_MarketDocument><type>A44</type><TimeSeries><in_Domain.mRID>10YCZ-CEPS-----N</in_Domain.mRID>
<currency_Unit.name>EUR</currency_Unit.name><price_Measure_Unit.name>MWH</price_Measure_Unit.name>
<curveType>` + curveType + `</curveType>` + strings.Join(content, "") + `</TimeSeries></Publication_MarketDocument>`
}

// period lists the given positions, each with its position as the price.
func period(start, end string, positions ...int) string {
	text := "<Period><timeInterval><start>" + start + "</start><end>" + end + "</end></timeInterval><resolution>PT15M</resolution>"
	for _, position := range positions {
		text += fmt.Sprintf("<Point><position>%d</position><price.amount>%[1]d</price.amount></Point>", position)
	}
	return text + "</Period>"
}

func acknowledgement(text string) string {
	return "<Acknowledgement_MarketDocument><Reason><code>999</code><text>" + text + "</text></Reason></Acknowledgement_MarketDocument>"
}

func curveOf(t *testing.T, body string) price.Curve {
	t.Helper()
	payload, err := decodertest.Decode(t, entsoe.Prices, []byte(body))
	require.NoError(t, err)
	require.Len(t, payload.Curves, 1)
	return payload.Curves[0]
}

const midnight, oneOClock = "2026-01-05T00:00Z", "2026-01-05T01:00Z"

func TestOmittedPoints(t *testing.T) {
	t.Parallel()
	periods := period(oneOClock, "2026-01-05T01:30Z", 2) + period(midnight, oneOClock, 3, 1)
	listed := []string{"2026-01-05T00:00Z 0.25h 1", "2026-01-05T00:30Z 0.25h 3", "2026-01-05T01:15Z 0.25h 2"}
	require.Equal(t, listed, decodertest.Lines(curveOf(t, publication("A01", periods)).Points))
	repeated := []string{listed[0], "2026-01-05T00:15Z 0.25h 1", listed[1], "2026-01-05T00:45Z 0.25h 3", listed[2]}
	require.Equal(t, repeated, decodertest.Lines(curveOf(t, publication("A03", periods)).Points))
}

func TestClockChanges(t *testing.T) {
	t.Parallel()
	require.Len(t, curveOf(t, publication("A03", period("2026-03-28T23:00Z", "2026-03-29T22:00Z", 1))).Points, 92)
	require.Len(t, curveOf(t, publication("A03", period("2026-10-24T22:00Z", "2026-10-25T23:00Z", 1))).Points, 100)
}

func TestIntradayAuctionIsSecondary(t *testing.T) {
	t.Parallel()
	curve := curveOf(t, publication("A03", "<contract_MarketAgreement.type>A07</contract_MarketAgreement.type>", period(midnight, oneOClock, 1)))
	require.Equal(t, "10YCZ-CEPS-----N/A07/-/PT15M/EUR", curve.ID)
	require.True(t, curve.Secondary)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	hour, year := period(midnight, oneOClock, 1), period(midnight, "2027-01-05T00:00Z", 1)
	decodertest.Refuses(t, entsoe.Prices, []decodertest.Refusal{
		{Body: acknowledgement("Authentication failed."), Outcome: "error", Message: "token is wrong or has expired"},
		{Body: acknowledgement("Too much"), Outcome: "error", Message: `refused the request: "Too much"`},
		{Body: "<html><p>Requester banned until '2026-01-05T00:10:00Z'</p>", Outcome: "temporary_error", Message: "too many requests"},
		{Body: publication("A03", year, year, year), Outcome: "invalid", Message: "more than 100000 intervals"},
		{Body: publication("A03", period(midnight, oneOClock, 5)), Outcome: "invalid", Message: "not between 1 and 4"},
		{Body: publication("A03", period(oneOClock, midnight, 1)), Outcome: "invalid", Message: "not a run of whole"},
		{Body: publication("A03", hour, period(midnight, oneOClock, 2)), Outcome: "invalid", Message: "conflicting values"},
		{Body: publication("A05", hour), Outcome: "invalid", Message: "curve type"},
		{Body: publication("A03"), Outcome: "invalid", Message: "holds no prices"},
		{Body: strings.Replace(publication("A03", hour), "MWH", "KWH", 1), Outcome: "invalid", Message: "not per MWH"},
		{Body: "<GL_MarketDocument/>", Outcome: "invalid", Message: "not a price document"},
	})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	const dir = "markets/entsoe/samples/"
	type expected struct {
		Outcome, Message string
		RetryAt          time.Time `json:"retry_at"`
		Series           []struct {
			decodertest.Summary
			Zone, Contract, Resolution, Currency string
			Sequence                             json.Number
		}
	}
	for name, want := range decodertest.Expected[expected](t, reference.Read(t, dir+"expected.json")) {
		t.Run(name, func(t *testing.T) {
			payload, err := decodertest.Decode(t, entsoe.Prices, reference.Read(t, dir+name))
			require.Equal(t, want.Outcome, decodertest.Outcome(payload, err), err)
			if err != nil {
				var source *price.SourceError
				require.ErrorAs(t, err, &source)
				require.Contains(t, source.Message, want.Message)
				require.Equal(t, want.RetryAt, source.RetryAt)
				return
			}
			require.Equal(t, want.Message, payload.NoData)
			require.Len(t, payload.Curves, len(want.Series))
			for i, s := range want.Series {
				id := strings.Join([]string{s.Zone, cmp.Or(s.Contract, "-"), cmp.Or(s.Sequence.String(), "-"), s.Resolution, s.Currency}, "/")
				points := payload.Curves[i].Points
				require.Equal(t, price.Curve{ID: id, Currency: s.Currency, Unit: "MWh", Market: s.Zone, Secondary: s.Sequence == "2", Points: points}, payload.Curves[i])
				s.Matches(t, points)
			}
		})
	}
}

func FuzzPrices(f *testing.F) {
	f.Add([]byte(publication("A03", period(midnight, oneOClock, 1, 3))))
	f.Add([]byte(acknowledgement("No matching data found")))
	f.Fuzz(func(t *testing.T, body []byte) { _, _ = decodertest.Decode(t, entsoe.Prices, body) })
}
