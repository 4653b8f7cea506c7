package permission

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func FuzzImportFile(f *testing.F) {
	fuzzcheck.Seed(f,
		"customer,dataNeedId,utility,start,PRM\nc1,s3cr3t,u,31.1.2026,1.4E+13\ns3cr3t,n,u,s3cr3t,\"s3cr3t\n",
		`[{"customer":"c1","dataNeedId":["s3cr3t"],"connection":"u","start":"2026-01-31T00:00:00Z","PRM":14000000000001},"s3cr3t"]`,
	)
	columns := new(Service).importColumns()
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := readImport(data, columns)
		if fuzzcheck.Refused(t, err) {
			return
		}
		for _, row := range rows {
			require.Positive(t, row.number)
			if err := row.checks.Err(); fuzzcheck.Refused(t, err) {
				require.NotContains(t, err.Error(), "s3cr3t", "a fault quotes no cell")
			}
		}
	})
}

func FuzzNeedFile(f *testing.F) {
	fuzzcheck.Seed(f, `[{"type":"validated","name":"n","description":"d","purpose":"p","policyLink":"https://example.com","energyType":"ELECTRICITY",`+
		`"minGranularity":"PT15M","maxGranularity":"P1D","duration":{"type":"relativeDuration","start":"-P3M","end":"P1Y","stickyStartCalendarUnit":"WEEK"}}]`)
	const today = "2026-11-10"
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := readNeeds(data)
		if fuzzcheck.Refused(t, err) {
			return
		}
		for _, entry := range entries {
			if fuzzcheck.Refused(t, entry.normalize(today)) {
				continue
			}
			fuzzcheck.Text(t, entry.Name, entry.Description, entry.Purpose, entry.PolicyLink)
			if entry.Duration != nil {
				days := entry.Duration.days(today, Timeframe{today, today})
				require.True(t, days.Start.Valid() && days.End.Valid(), "%v", days)
			}
		}
	})
}
