package enedis_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/enedis"
	standin "github.com/busbar-energy/busbar/connectors/sandbox/enedis"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func TestRefusals(t *testing.T) {
	t.Parallel()
	const prm = "10000000000010"
	h, spec := start(t), hub.Spec("-P1D", "-P1D")
	spec.MinGranularity = meter.P1D
	p := share(t, h, prm, spec)
	target, err := h.Connections.Open(t.Context(), h.A.ID, p.Via)
	require.NoError(t, err)
	region, access := enedis.New(h.Invoker), permission.Access{Permission: p, Need: permission.Need{Spec: spec}, Target: target, Now: h.Now()}
	access.Input.Values = connection.Values{"meteringPoint": prm, "autorisationId": prm[:13], "no production": "yes"}
	fetch := func(status int, body string) (permission.Delivery, error) {
		h.Skip(2 * time.Second)
		h.Sandbox.Enedis.Refuse(standin.Refusal{Status: status, Body: body})
		return region.Fetch(t.Context(), access, calendar.Date("2026-11-08").Through("2026-11-09", p.Location()), func(*meter.Series, meter.Point) bool { return true })
	}

	for _, body := range []string{`{"error":"ADAM-DC-0008"}`, `[{"code":"ADAM-DC-0007","message":""}]`} {
		_, err := fetch(403, body)
		require.ErrorIs(t, err, permission.ErrRevoked, body)
	}
	floor := connection.Values{"oldest consommation_quotidienne": "2026-11-10"}
	for _, c := range []struct {
		status int
		code   string
		learnt connection.Values
	}{
		{403, "ADAM-DC-0009", floor}, {400, "ADAM-ERR0123", floor}, {400, "ADAM-DC-0016", floor}, {400, "ADAM-ERR0125", floor},
		{400, "ADAM-ERR0069", connection.Values{"no consumption": "yes"}},
		{404, "no_data_found", connection.Values{}}, {404, "STM-ERR-0000014", connection.Values{}}, {404, "STM-ERR-0000020", connection.Values{}},
	} {
		d, err := fetch(c.status, `{"error":"`+c.code+`"}`)
		require.NoError(t, err, c.code)
		require.Empty(t, d.Series, c.code)
		require.Equal(t, c.learnt, d.Values, c.code)
	}

	_, err = fetch(400, `{"error":"ADAM-DC-0015"}`)
	require.ErrorContains(t, err, "too many")
	calls := h.Sandbox.Requests(standin.Provider)
	require.Equal(t, "2026-11-09", calls[len(calls)-1].Query.Get("dateFin"), "the range is halved")

	_, err = fetch(403, `{"fault":{"code":900908}}`)
	require.ErrorContains(t, err, "not subscribed to the API mesure_synchrone_auto")
	require.False(t, connection.FailureOf(err).Personal)
	for _, status := range []int{429, 500, 503} {
		_, err = fetch(status, "")
		require.True(t, connection.FailureOf(err).Temporary, status)
	}
	tokens := h.Count("calls WHERE operation = 'get token'")
	_, err = fetch(401, "")
	require.ErrorContains(t, err, "credentials")
	require.Equal(t, tokens+1, h.Count("calls WHERE operation = 'get token'"))

	imported, err := region.Confirm(t.Context(), access, nil)
	require.Error(t, err)
	require.Zero(t, imported)
	h.Sandbox.Enedis.Refuse(standin.Refusal{})
	imported, err = region.Confirm(t.Context(), access, nil)
	require.NoError(t, err)
	require.Equal(t, prm, imported.MeteringPoint)

	_, err = fetch(403, `{"error":"NEW-1"}`)
	require.ErrorContains(t, err, "HTTP 403, NEW-1")
	require.NoError(t, h.Sandbox.Enedis.Revoke(prm))
	_, err = fetch(403, `{"error":"NEW-1"}`)
	require.ErrorIs(t, err, permission.ErrRevoked)
}
