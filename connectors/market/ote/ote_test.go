package ote_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/market/internal/decodertest"
	"github.com/busbar-energy/busbar/connectors/market/ote"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func soap(body string) string {
	return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>` + body + `</s:Body></s:Envelope>`
}

func result(operation string, rows ...string) string {
	return soap("<" + operation + "Response><Result><Item>" + strings.Join(rows, "</Item><Item>") + "</Item></Result></" + operation + "Response>")
}

func periods(rows ...string) string { return result("GetDamPricePeriodE", rows...) }

func period(date string, minutes, index int, rest string) string {
	return fmt.Sprintf("<Date>%s</Date><PeriodResolution>PT%dM</PeriodResolution><PeriodIndex>%d</PeriodIndex>%s", date, minutes, index, rest)
}

func soapFault(code, text string) string {
	return soap("<s:Fault><faultcode>s:" + code + "</faultcode><faultstring>" + text + "</faultstring></s:Fault>")
}

const one = "<Price>1</Price>"

var stories = map[string]struct {
	decode price.Decoder
	body   string
	want   []string
}{
	"long day": {ote.Electricity,
		periods(period("2026-10-25", 15, 100, one), period("2026-10-25", 15, 9, "<Price>-0.01</Price>"), period("2026-10-25", 15, 13, "<Price>0.00</Price>")),
		[]string{"2026-10-25T00:00Z 0.25h -0.01", "2026-10-25T01:00Z 0.25h 0", "2026-10-25T22:45Z 0.25h 1"}},
	"short day, with a repeated row": {ote.Electricity,
		periods(period("2026-03-29", 15, 9, one), period("2026-03-29", 15, 92, one), period("2026-03-29", 15, 9, one)),
		[]string{"2026-03-29T01:00Z 0.25h 1", "2026-03-29T21:45Z 0.25h 1"}},
	"hourly price stands in only for an hour": {ote.Electricity,
		periods(period("2026-01-05", 60, 2, "<HourlyPrice>7</HourlyPrice>"), period("2026-01-05", 15, 1, "<HourlyPrice>7</HourlyPrice>")),
		[]string{"2026-01-05T00:00Z 1h 7"}},
	"emergency": {ote.Electricity,
		result("GetDamPriceE", "<Date>2024-10-27</Date><Hour>25</Hour><Emerg>1</Emerg>", "<Date>2024-10-27</Date><Hour>1</Hour><Emerg>0</Emerg>"+one),
		[]string{"2024-10-26T22:00Z 1h 1", "2024-10-27T22:00Z 1h void"}},
	"gas days": {ote.Gas,
		result("GetImPriceG", "<Date>2026-03-28</Date>"+one, "<Date>2026-10-24</Date><Price>0.00</Price>", "<Date>2026-10-25</Date><Price/>"),
		[]string{"2026-03-28T05:00Z 23h 1", "2026-10-24T04:00Z 25h void", "2026-10-25T05:00Z 24h void"}},
}

func TestPoints(t *testing.T) {
	t.Parallel()
	for name, story := range stories {
		payload, err := decodertest.Decode(t, story.decode, []byte(story.body))
		require.NoError(t, err, name)
		require.Equal(t, story.want, decodertest.Lines(payload.Curves[0].Points), name)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const day = "2026-03-29"
	decodertest.Refuses(t, ote.Electricity, []decodertest.Refusal{
		{Body: periods(period(day, 15, 93, one)), Outcome: "invalid", Message: `PeriodIndex "93" is not between 1 and 92`},
		{Body: periods(period(day, 15, 1, one), period(day, 15, 1, "<Price>2</Price>")), Outcome: "invalid", Message: "conflicting values"},
		{Body: periods(period(day, 15, 2, one), period(day, 60, 1, one)), Outcome: "invalid", Message: "conflicting values"},
		{Body: periods(period("9999-01-01", 15, 1, one)), Outcome: "invalid", Message: "1990 to 2100"},
		{Body: periods(period(day, 15, 1, "<Price>1e999999999</Price>")), Outcome: "invalid", Message: "is not a number"},
		{Body: stories["gas days"].body, Outcome: "invalid", Message: "holds gas prices"},
		{Body: `{"data":{}}`, Outcome: "invalid", Message: "charts of OTE's website"},
		{Body: " \n", Outcome: "invalid", Message: "the reply is empty"},
		{Body: soapFault("Client", "Bad date"), Outcome: "error", Message: `"Bad date"`},
		{Body: soapFault("Server", "Maximal range is a month"), Outcome: "error", Message: "Maximal range"},
		{Body: soapFault("Server", "Busy"), Outcome: "temporary_error", Message: `"Busy"`},
		{Body: "<!DOCTYPE html><title>OTE</title><h1>Back\n soon</h1>", Outcome: "temporary_error", Message: `web page, not data: "Back soon"`},
	})
	decodertest.Refuses(t, ote.Gas, []decodertest.Refusal{{Body: stories["long day"].body, Outcome: "invalid", Message: "holds electricity prices"}})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	const dir = "markets/ote/samples/"
	type expected struct {
		decodertest.Summary
		Outcome, Unit, Message string
	}
	for name, want := range decodertest.Expected[expected](t, reference.Read(t, dir+"expected.json")) {
		t.Run(name, func(t *testing.T) {
			decode := ote.Electricity
			if strings.Contains(name, "_gas_") {
				decode = ote.Gas
			}
			if strings.HasPrefix(name, "chart_") {
				want.Outcome, want.Message = "invalid", "website"
			}
			payload, err := decodertest.Decode(t, decode, reference.Read(t, dir+name))
			require.Equal(t, want.Outcome, decodertest.Outcome(payload, err), err)
			if err != nil {
				require.ErrorContains(t, err, want.Message)
			}
			if want.Outcome == "data" {
				require.Len(t, payload.Curves, 1)
				curve := payload.Curves[0]
				require.Equal(t, want.Unit, curve.Currency+"/"+curve.Unit)
				require.Equal(t, curve.Currency == "CZK", curve.AssumedCurrency)
				want.Matches(t, curve.Points)
			}
		})
	}
}

func FuzzElectricity(f *testing.F) { fuzz(f, ote.Electricity) }

func FuzzGas(f *testing.F) { fuzz(f, ote.Gas) }

func fuzz(f *testing.F, decode price.Decoder) {
	for _, story := range stories {
		f.Add([]byte(story.body))
	}
	f.Fuzz(func(t *testing.T, body []byte) { _, _ = decodertest.Decode(t, decode, body) })
}
