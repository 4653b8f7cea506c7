package cost

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzAssignments(f *testing.F) {
	fuzzcheck.Seed(f, "meter;tariff;from;to;kW;kWh/m3;gas day\n1;Day;31/01/2026;1.3.2026;12,5;10,55;yes\n1;;;;12,50;;x\n")
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := sheet.Read(data, fileColumns)
		if fuzzcheck.Refused(t, err) {
			return
		}
		file := &termsFile{
			meters: map[string]uuid.UUID{"1": {1}}, tariffs: map[string]uuid.UUID{"day": {2}},
			values: map[uuid.UUID]Values{}, said: map[uuid.UUID]map[string]string{}, lastRow: map[uuid.UUID]int{},
		}
		for row, err := range table.Rows() {
			if err == nil {
				err = file.read(row)
			}
			if err != nil {
				fuzzcheck.Text(t, err.Error())
			}
		}
		require.Len(t, file.rows, len(file.assignments))
		for _, a := range file.assignments {
			require.True(t, a.FirstDay == "" || a.FirstDay.Valid(), a.FirstDay)
			require.True(t, a.LastDay == "" || a.LastDay.Valid() && a.LastDay >= a.FirstDay, a.LastDay)
		}
		for _, v := range file.values {
			for _, amount := range []Amount{v.KW, v.KVA, v.Amperes, v.KWhPerM3} {
				require.True(t, amount == "" || amount.Decimal().IsPositive(), amount)
			}
		}
	})
}
