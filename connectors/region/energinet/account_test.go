package energinet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func TestDetailsSample(t *testing.T) {
	t.Parallel()
	body := reference.Read(t, "regions/dk-energinet/samples/metering_point_details.json")
	found, raw, err := readDetails(body, "571313100000000011")
	require.NoError(t, err)
	assert.JSONEq(t, string(body), string(raw))
	assert.Equal(t, meter.AccountingPoint{
		Identifier: "571313100000000011", EnergyType: meter.Electricity, Direction: meter.Consumption, Resolution: meter.PT1H,
		SerialNumber: "10000001", CustomerName: "Jens Eksempel", Street: "Street 1A, 2", City: "København K", PostalCode: "1450",
	}, found.accountingPoint())

	found, raw, err = readDetails(body, "571313100000000028")
	require.NoError(t, err)
	assert.Empty(t, found.ID)
	assert.Empty(t, raw)
}
