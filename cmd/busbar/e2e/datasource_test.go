package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/dexma"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	const aSource = "SELECT id FROM data_sources WHERE tenant_id = ?"
	maps.Copy(rules, map[string]rule{
		"GET /data-sources":                {access: member},
		"GET /data-sources/new":            {access: admin},
		"POST /data-sources":               {access: admin},
		"POST /data-sources/discard":       {access: admin},
		"GET /data-sources/:id":            {access: member, record: aSource},
		"POST /data-sources/:id":           {access: admin, record: aSource},
		"POST /data-sources/:id/delete":    {access: admin, record: aSource},
		"GET /v1/data-sources":             {access: readKey},
		"POST /v1/data-sources":            {access: writeKey},
		"GET /v1/data-sources/:id":         {access: readKey, record: aSource},
		"GET /v1/data-sources/:id/rejects": {access: readKey, record: aSource},
		"PATCH /v1/data-sources/:id":       {writeKey, aSource, "{}"},
		"DELETE /v1/data-sources/:id":      {access: writeKey, record: aSource},
		"GET /v1/parked-sources":           {access: readKey},
		"POST /v1/parked-sources/discard":  {access: writeKey},
	})
}

// TestDataSourcesInTheBrowser takes an unknown gateway from parked to forwarded.
func TestDataSourcesInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.A.Connect(dexma.Provider, "DEXMA", nil)
	b := signedInBrowser(t, h)
	b.Click("API keys")
	b.Fill("Name", "Gateway")
	b.Check("Push-only")
	b.Click("Create key")
	b.WaitText("Copy the key now")
	gateway := h.API(b.Text(".copy-field code"))
	gateway.Get("/v1/meters").Want(http.StatusForbidden)
	push := func(source, device, quantity, unit, kind string) {
		var values []string
		for i := range 97 {
			values = append(values, fmt.Sprintf(`{"ts": %q, "v": %d}`, hub.Epoch.Add(time.Duration(i-96)*time.Hour).Format(time.RFC3339), 70_000+3*i+i%2))
		}
		gateway.Send(http.MethodPost, "/trends", fmt.Sprintf(`[{"source": %q, "device": %q, "quantity": %q, "unit": %q, "kind": %q, "resolution": "PT1H", "values": [%s]}]`,
			source, device, quantity, unit, kind, strings.Join(values, ","))).Want(http.StatusAccepted)
		h.Settle()
	}
	push("bakery", "main", "active_energy", "kWh", "counter")

	b.Click("Dashboard")
	b.WaitText("Unknown source")
	b.Click("bakery")
	b.Click("Register")
	b.WaitText("bakery/main")
	b.Fill("MAC", "02:07")
	b.Fill("Token", "wrong")
	b.Click("Save")
	b.WaitText("is saved")
	push("bakery", "main", "active_energy", "kWh", "counter")
	push("bakery", "main", "water_volume", "l", "counter")
	push("bakery", "ovens", "active_energy", "Wh", "interval")
	push("stray", "main", "active_energy", "kWh", "counter")
	b.Click("Data sources")
	b.Audit("data-sources")
	b.Click("Discard")
	b.WaitText("are discarded")
	b.Click("bakery")
	b.WaitText("refused the credentials")
	b.Fill("Token", dexma.Token("02:07"))
	b.Click("Save and try again")
	b.WaitText("is saved")
	h.Settle()
	require.Len(t, h.Sandbox.DEXMA.Readings(), 97)
	b.Open(b.URL())
	b.WaitText("97 values of active_energy interval PT1H")
	b.Audit("data-source")

	b.Click("bakery/main")
	b.WaitFor("canvas")
	b.Audit("counter-meter")
	b.Click("API")
	b.WaitText("/trends/{id}")
}
