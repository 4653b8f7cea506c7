package enedis_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	standin "github.com/busbar-energy/busbar/connectors/sandbox/enedis"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func connect(t *testing.T, h *hub.Hub) uuid.UUID {
	t.Helper()
	require.NoError(t, h.Sandbox.Enedis.Register(h.Permissions.CallbackURL(standin.Provider)))
	return h.A.Connect(standin.Provider, "Enedis", demo.EnedisConnection().Values)
}

func start(t *testing.T) *hub.Hub {
	t.Helper()
	h := hub.New(t)
	connect(t, h)
	return h
}

func apply(t *testing.T, h *hub.Hub, customer string, spec permission.NeedSpec) permission.Started {
	t.Helper()
	need, err := h.Permissions.Need(t.Context(), h.A.ID, h.A.AddNeed(spec))
	require.NoError(t, err)
	started, err := h.Permissions.Apply(t.Context(), permission.Application{RegionID: standin.Provider, Customer: customer, Needs: []permission.Need{need}})
	require.NoError(t, err)
	return started
}

func share(t *testing.T, h *hub.Hub, prm string, spec permission.NeedSpec) permission.Permission {
	t.Helper()
	started := apply(t, h, "customer-"+prm, spec)
	callback, err := demo.Customer{}.Decide(t.Context(), started.URL.String(), utility.Choice{Allow: true, Account: prm})
	require.NoError(t, err)
	require.Equal(t, "OK", h.Callback(callback))
	h.Settle()
	return load(t, h, started.Permissions[0])
}

func load(t *testing.T, h *hub.Hub, p permission.Permission) permission.Permission {
	t.Helper()
	p, err := h.Permissions.Get(t.Context(), h.A.ID, p.ID)
	require.NoError(t, err)
	return p
}

// stored checks each reading's kWh against the stand-in, and counts them by direction and resolution.
func stored(t *testing.T, h *hub.Hub, p permission.Permission) map[string]int {
	t.Helper()
	all, err := h.Permissions.StoredReadings(t.Context(), p, p.Span())
	require.NoError(t, err)
	counts := map[string]int{}
	for _, s := range all {
		for _, point := range s.Points {
			counts[string(s.Direction)+" "+string(s.Resolution)]++
			wh := 0
			for at := point.Start; at.Before(point.End); at = at.Add(30 * time.Minute) {
				wh += standin.Wh(s.Meter.Identifier, s.Direction == meter.Production, at)
			}
			require.Equal(t, decimal.New(int64(wh), -3).String(), point.Value.String(), point.Start)
		}
	}
	return counts
}

func TestWhatEachKindOfMeterDelivers(t *testing.T) {
	t.Parallel()
	h := start(t)
	p := share(t, h, "20000000000010", hub.Spec("-P17D", "-P10D"))
	require.Equal(t, permission.Fulfilled, p.Status, p.Problem)
	require.Equal(t, map[string]int{"consumption PT30M": 8*48 + 2, "production PT30M": 8*48 + 2}, stored(t, h, p))

	p = share(t, h, "30000000000010", hub.Spec("-P3D", "-P1D"))
	require.Equal(t, permission.Fulfilled, p.Status, p.Problem)
	require.Equal(t, map[string]int{"consumption P1D": 3}, stored(t, h, p))

	fine := hub.Spec("-P3D", "-P1D")
	fine.MaxGranularity = meter.PT30M
	p = share(t, h, "30000000000020", fine)
	require.Empty(t, stored(t, h, p))
	require.Contains(t, strings.Join(p.Progress.Warnings, ""), "switch on")

	p = share(t, h, "40000000000010", hub.Spec("-P30D", "-P9D"))
	require.Equal(t, map[string]int{"consumption PT30M": 2 * 48}, stored(t, h, p))
	require.Contains(t, strings.Join(p.Progress.Warnings, ""), "before 2026-10-31")

	details := permission.NeedSpec{Type: permission.AccountData, Name: "Details", Purpose: "Tests", Description: "Tests", PolicyLink: "https://example.com/privacy"}
	require.Equal(t, permission.Fulfilled, share(t, h, "20000000000020", details).Status)
	require.Contains(t, h.Dump(), "RUE DU COMPTEUR")
}

func TestAGuessedAuthorisationFetchesNothing(t *testing.T) {
	t.Parallel()
	h := start(t)
	share(t, h, "10000000000010", hub.Spec("-P1D", "P9D"))
	for _, guess := range []string{"1000000000001", "42", "x"} {
		started := apply(t, h, "other-"+guess, hub.Spec("-P1D", "P9D"))
		_, err := h.Permissions.Callback(t.Context(), standin.Provider, url.Values{
			"state": started.URL.Query()["state"], "autorisation_id": {guess}, "usage_point_id": {"10000000000010"},
		})
		require.NoError(t, err)
		h.Settle()
		p := load(t, h, started.Permissions[0])
		require.Zero(t, p.AcceptedAt, guess)
		require.Equal(t, guess == "1000000000001", p.Doubt != "", guess)
	}
}

func TestALateCurveIsPreferredToItsDailyValue(t *testing.T) {
	t.Parallel()
	h := start(t)
	// One half hour's hole stays a hole, and yesterday comes late.
	h.Sandbox.Enedis.Withhold(time.Date(2026, 11, 5, 12, 0, 0, 0, time.UTC), time.Date(2026, 11, 5, 12, 30, 0, 0, time.UTC))
	h.Sandbox.Enedis.Withhold(time.Date(2026, 11, 8, 23, 0, 0, 0, time.UTC), hub.Epoch)
	p := share(t, h, "10000000000010", hub.Spec("-P5D", "-P1D"))
	require.Equal(t, map[string]int{"consumption PT30M": 4*48 - 1}, stored(t, h, p))
	for _, r := range h.Sandbox.Requests(standin.Provider) {
		require.NotContains(t, r.Path, "quotidienne")
	}
	h.Sandbox.Enedis.Release()
	h.Advance(time.Hour)
	require.Equal(t, map[string]int{"consumption PT30M": 5 * 48}, stored(t, h, load(t, h, p)))
}
