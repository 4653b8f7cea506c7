package tennet_test

import (
	"testing"

	"github.com/busbar-energy/busbar/connectors/market/internal/decodertest"
	"github.com/busbar-energy/busbar/connectors/market/tennet"
)

func FuzzDecode(f *testing.F) {
	f.Add([]byte(header + "2025-10-26T02:45,2025-10-26T02:00,12,-1.5\n26/10/2025 2:00,26/10/2025 2:15,13,\n"))
	f.Add([]byte(`{"Response":{"informationType":"SETTLEMENT_PRICES","TimeSeries":[{"currency_Unit_name":"EUR","price_Measurement_Unit_name":"MWh","Period":{"Points":[` +
		`{"timeInterval_start":"2025-01-01T00:00","timeInterval_end":"2025-01-01T00:15","isp":"1","shortage":"1.5","regulation_state":1,"surplus":null}]}}]}}`))
	f.Add([]byte(`<Response><TimeSeries><Period><Points><timeInterval_start>2025-01-01T00:00</timeInterval_start>` +
		`<timeInterval_end>2025-02-01T00:00</timeInterval_end><peak_price>3</peak_price></Points></Period></TimeSeries></Response>`))
	f.Fuzz(func(t *testing.T, body []byte) { _, _ = decodertest.Decode(t, tennet.Decode, body) })
}
