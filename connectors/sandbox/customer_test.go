package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

func TestCustomerFeedNamesTheMetersOfTheReadings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	issued := w.consent("FB=4_51;HistoryLength=86400", utility.Choice{Household: "dual", Account: "7"})
	readings, err := espi.Decode([]byte(w.get(issued.ResourceURI, issued.Access).body))
	require.NoError(t, err)
	points, _, err := espi.ClipCustomer([]byte(w.get(issued.CustomerResourceURI, issued.Access).body), func([]byte) bool { return true })
	require.NoError(t, err)
	require.Len(t, points, 2)
	for i, p := range points {
		require.Equal(t, readings.Series[i].Meter.Identifier, p.Identifier)
		require.Equal(t, readings.Series[i].Meter.EnergyType, p.EnergyType)
		require.Contains(t, p.Identifier, p.SerialNumber[2:])
		require.Equal(t, "A"+p.SerialNumber[1:], p.AgreementID)
		require.Equal(t, "7 Sample Street", p.Street)
		require.Equal(t, "House with gas heating 7", p.CustomerName)
	}
}
