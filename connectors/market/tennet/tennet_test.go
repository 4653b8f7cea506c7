package tennet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/market/internal/decodertest"
	"github.com/busbar-energy/busbar/connectors/market/tennet"
)

const header = "Timeinterval Start Loc,Timeinterval End Loc,Isp,Price Shortage\n"

func TestTablesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"clean": header + "2025-10-26T02:45,2025-10-26T02:00,12,-1.5\n2025-10-26T02:00,2025-10-26T02:15,13,\n",
		"Dutch": "\ufeffExport\r\n\r\n" + strings.ReplaceAll(header, ",", " ;") + "26-10-2025 2:00;26-10-2025 2:15;13;\r\n26-10-2025 2:45;26-10-2025 3:00;12;-1,50\r\n",
		"UK":    header + "26/10/2025 02:45,26/10/2025 02:00,12,-1.5\n26/10/2025 02:00,26/10/2025 02:15,13,\n",
		"US":    header + "10/26/25 2:45 AM,10/26/25 2:00 AM,12,-1.5\n10/26/25 2:00 AM,10/26/25 2:15 AM,13,\n",
		"UTC":   strings.ReplaceAll(header, "Loc", "Utc") + "2025-10-26T00:45,2025-10-26T01:00,12,-1.5\n2025-10-26T01:00Z,2025-10-26T01:15Z,13,\n",
	} {
		payload, err := decodertest.Decode(t, tennet.Decode, []byte(body))
		require.NoError(t, err, name)
		require.Equal(t, "settlement prices", payload.Dataset, name)
		require.Equal(t, "shortage", payload.Curves[0].ID, name)
		require.Equal(t, []string{"2025-10-26T00:45Z 0.25h -1.5", "2025-10-26T01:00Z 0.25h void"}, decodertest.Lines(payload.Curves[0].Points), name)
	}
}

func TestNoData(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"", header, `{"error":"No data found"}`, `<Response><error>No data found</error></Response>`, `{"Response":{"TimeSeries":[]}}`} {
		require.Equal(t, "no_data", decodertest.Outcome(decodertest.Decode(t, tennet.Decode, []byte(body))), body)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	const first = "2025-01-01T00:00,2025-01-01T00:15,1,"
	decodertest.Refuses(t, tennet.Decode, []decodertest.Refusal{
		{Body: `{"error_message":"Rate limit exceeded"}`, Outcome: "temporary_error", Message: "Rate limit"},
		{Body: `<Error><Error_message>No valid API key</Error_message></Error>`, Outcome: "error", Message: "No valid API key"},
		{Body: `{"Response":{"TimeSeries":[`, Outcome: "invalid", Message: "cut off"},
		{Body: `{"data":[]}`, Outcome: "invalid", Message: "no Response.TimeSeries"},
		{Body: "a,b\n1,2", Outcome: "invalid", Message: "timeInterval_start"},
		{Body: header + "01/02/2025 0:00,01/02/2025 0:15,1,1", Outcome: "invalid", Message: "could mean 2025-02-01 or 2025-01-02"},
		{Body: header + first + "high", Outcome: "invalid", Message: `row 2: shortage "high"`},
		{Body: header + first + "1\n" + first + "2", Outcome: "invalid", Message: "conflicting values"},
		{Body: header + first + "1\n2025-01-01T01:00,2025-01-01T02:00,5,1", Outcome: "invalid", Message: "not as long"},
		{Body: header + "2025-10-26T02:00,2025-10-26T02:15,,1", Outcome: "invalid", Message: "comes twice"},
		{Body: header + "2026-03-29T02:00,2026-03-29T02:15,9,1", Outcome: "invalid", Message: "does not exist"},
	})
}
