package push_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/dexma"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// forwarded registers a source whose MAC is its key after "mac-", and returns its address.
func (s site) forwarded(key, token string) string {
	body := fmt.Sprintf(`{"key": %q, "mac": "mac-%[1]s", "token": %q}`, key, token)
	return "/v1/data-sources/" + hub.JSON[api.Gateway](s.client.Send(http.MethodPost, "/v1/data-sources", body).Want(http.StatusCreated)).ID.String()
}

func (s site) forwarding(address string) push.Forwarding {
	return hub.JSON[api.Gateway](s.client.Get(address).Want(http.StatusOK)).Forwarding
}

// inserted spells what DEXMA has as "mac/device parameter quarter=value".
func (s site) inserted() (all []string) {
	for _, r := range s.Sandbox.DEXMA.Readings() {
		all = append(all, fmt.Sprintf("%s/%s %d %d=%v", r.Gateway, r.Device, r.Parameter, r.At.Sub(midnight)/(15*time.Minute), r.Value))
	}
	return all
}

func (s site) calls() int { return len(s.Sandbox.Requests(dexma.Provider)) }

func (s site) await(condition func() bool) {
	s.t.Helper()
	require.Eventually(s.t, condition, time.Minute, 20*time.Millisecond)
}

func TestForwardingTranslatesAndKeepsSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	address := s.forwarded("a", dexma.Token("mac-a"))
	s.push(trend("a/main"+kWh, "9=9"))
	require.Zero(t, s.Count("push_outbox"), "there is no readings service yet")

	id := s.A.Connect(dexma.Provider, "DEXMA", nil)
	s.push(
		trend("gw/main"+kWh, "0=1"),
		trend("a/main active_energy Wh interval PT15M", "1=7", "0=250", "1=500"),
		trend("a/main active_energy MWh counter", "0=18.2505"),
		trend("a/main water_volume l counter", "0=1"), // rejected: it is an electricity meter
		trend("a/fan active_power kW interval PT15M", "0=1.5"),
		trend("a/heat heat_energy GJ counter", "0=0.36"),
		trend("a/hourly active_energy kWh interval PT1H", "0=1", "4=1"),
	)
	require.Equal(t, []string{
		"mac-a/main 40202 0=0.25", "mac-a/main 402 0=18250.5", "mac-a/fan 401 0=1500", "mac-a/heat 802 0=100", "mac-a/main 40202 1=0.5",
	}, s.inserted())
	state := s.forwarding(address)
	require.Equal(t, push.Forwarding{Sent: 5, SentAt: state.SentAt, Unsent: map[string]int{"active_energy interval PT1H": 2}}, state)
	require.Equal(t, 1, s.Count("calls WHERE connection_id = ? AND outcome = 'succeeded' AND request = '' AND reply = ''", id))
	require.True(t, hub.JSON[api.ConnectorVerdict](s.client.Send(http.MethodPost, "/v1/external-connectors/"+id.String()+"/test", "")).OK)
	require.NotContains(t, s.Dump()+s.Logs.String()+s.Seen.String(), dexma.Token("mac-a"))
}

func TestABadTokenHoldsUpOnlyItsSourceAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id := s.A.Connect(dexma.Provider, "DEXMA", connection.Values{"token": dexma.SharedToken, "maxConcurrency": "1"})
	bad, dropped := s.forwarded("bad", "stale"), s.forwarded("dropped", "stale")
	s.forwarded("good", "")
	values, want := make([]string, 11_000), []string{"mac-good/main 40202 0=2"}
	for i := range values {
		values[i] = fmt.Sprintf("%d=%d", i, i)
		want = append(want, "mac-bad/main 40202 "+values[i])
	}
	s.push(trend("bad/main"+kWh, values...), trend("dropped/main"+kWh, "0=1"))
	s.push(trend("bad/main"+kWh, "0=77"), trend("good/main"+kWh, "0=2"))
	require.Equal(t, want[:1], s.inserted())
	require.Equal(t, 11_001, s.forwarding(bad).Backlog)
	require.Contains(t, s.forwarding(bad).Problem, "refused the credentials")
	require.Len(t, hub.All[api.Gateway](s.client, "/v1/data-sources?failing=true"), 2)
	require.Zero(t, s.Count("connections WHERE id = ? AND failure <> ''", id))

	before := s.calls()
	s.client.Send(http.MethodPatch, dropped, `{"mac": ""}`).Want(http.StatusOK)
	s.client.Send(http.MethodPatch, bad, `{"token": "token-mac-bad"}`).Want(http.StatusOK)
	s.Settle()
	require.Equal(t, slices.Insert(want, 9001, "mac-bad/main 40202 0=77"), s.inserted(), "once each; the correction leads the last call")
	require.Equal(t, 3, s.calls()-before)
	require.Empty(t, s.forwarding(bad).Problem)
	require.Zero(t, s.Count("push_outbox"))
}

func TestForwardingIsBoundedAndAHungServiceDelaysNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var replica sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer replica.Wait()
	defer stop()
	replica.Go(func() { push.NewService(s.Pushes.Deps).Forward(ctx) })

	s.A.Connect(dexma.Provider, "DEXMA", connection.Values{"token": dexma.SharedToken, "maxConcurrencyPerRequest": "2", "maxConcurrency": "3"})
	s.Fault(dexma.Provider, sandbox.Fault{Mode: sandbox.Hang})
	for request, want := range []int{2, 3} {
		var trends []string
		for i := range 5 {
			key := fmt.Sprintf("s%d-%d", request, i)
			s.forwarded(key, "")
			trends = append(trends, trend(key+"/main"+kWh, "0=1"))
		}
		receipt := s.send(trends...).Want(http.StatusAccepted).Header.Get("Location")
		s.await(func() bool { return s.calls() >= want })
		require.Never(t, func() bool { return s.calls() > want }, 1200*time.Millisecond, 50*time.Millisecond)
		require.Equal(t, "stored", hub.JSON[push.Receipt](s.client.Get(receipt)).Status)
	}
	receipt := s.send(trend("s0-0/main"+kWh, "1=2")).Want(http.StatusAccepted).Header.Get("Location")
	s.await(func() bool { return s.Count("push_inbox") == 0 })
	require.Equal(t, "stored", hub.JSON[push.Receipt](s.client.Get(receipt)).Status)
	require.Equal(t, "0-1=1 1-2=2", s.readings("s0-0/main"))
	require.Empty(t, s.inserted())

	s.Sandbox.ClearFault(dexma.Provider)
	s.Settle()
	require.Len(t, s.inserted(), 11)
}

func TestForwardingSlowsDownAndOutlastsOutages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.A.Connect(dexma.Provider, "DEXMA", connection.Values{"token": dexma.SharedToken})
	address := s.forwarded("a", "")
	s.forwarded("b", "")
	s.Fault(dexma.Provider, sandbox.Fault{Mode: sandbox.RateLimited, Times: 1, RetryAfter: 10 * time.Minute})
	s.push(trend("a/main"+kWh, "0=1"))
	s.push(trend("b/main"+kWh, "0=1"))
	s.Advance(5 * time.Minute)
	require.Equal(t, 1, s.calls(), "every source waits")
	require.Equal(t, 1, s.Count("push_paces WHERE width = 4"))
	s.Advance(5 * time.Minute)
	require.Len(t, s.inserted(), 2)

	for i, mode := range []sandbox.Mode{sandbox.ServerError, sandbox.OutagePage, sandbox.Empty} {
		s.Fault(dexma.Provider, sandbox.Fault{Mode: mode})
		require.Equal(t, "stored", s.push(trend("a/main"+kWh, fmt.Sprintf("%d=5", i+1))).Status)
		require.Equal(t, 1, s.forwarding(address).Backlog, mode)
		require.NotEmpty(t, s.forwarding(address).Problem, mode)
		s.Sandbox.ClearFault(dexma.Provider)
		s.Advance(time.Hour)
		require.Len(t, s.inserted(), 3+i, mode)
	}
	require.Zero(t, s.Count("connections WHERE failure <> ''"))
}

func TestDataSourcesByAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	post := func(path, body string) hub.Reply { return s.client.Send(http.MethodPost, "/v1/"+path, body) }
	post("data-sources", `{"key": " GW "}`).Want(http.StatusConflict)
	for field, body := range map[string]string{"key": `{"key": "a/b"}`, "timeZone": `{"key": "x", "timeZone": "Mars"}`, "token": `{"key": "x", "token": "a\nb"}`} {
		require.Contains(t, post("data-sources", body).Want(http.StatusUnprocessableEntity).Body, `"location":"`+field)
	}
	s.push(trend("new/main"+kWh, "0=1", "1=2"), trend("stray/main"+kWh, "0=1"))
	require.Len(t, hub.All[push.Parked](s.client, "/v1/parked-sources"), 2)
	post("parked-sources/discard", `{"key": "stray"}`).Want(http.StatusOK)
	address := s.forwarded("new", "secret")
	s.push(trend("new/main water_volume l counter", "0=1"))
	require.Empty(t, hub.All[push.Parked](s.client, "/v1/parked-sources"))
	found := hub.All[api.Gateway](s.client, "/v1/data-sources?q=MAC-N")
	require.Len(t, found, 1)
	require.Equal(t, "true 2 1", fmt.Sprint(found[0].HasToken, found[0].LastDay, found[0].Rejected))
	require.Len(t, hub.All[push.Reject](s.client, address+"/rejects"), 1)

	s.client.Send(http.MethodDelete, address, "").Want(http.StatusOK)
	s.client.Get(address).Want(http.StatusNotFound)
	require.Zero(t, s.Count("credentials WHERE owner_id = ?", found[0].ID))
	require.Equal(t, "0-1=1 1-2=2", s.readings("new/main"))
}

func TestPushedReadingsAreSummedInTheMetersZone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var intervals, totals []string
	for i := range 196 { // a day of 25 hours, and one of 24
		intervals, totals = append(intervals, fmt.Sprintf("%d=1", i)), append(totals, fmt.Sprintf("%d=%d", i, 500+i))
	}
	totals = append(totals, "196=696")
	s.push(trend("gw/i"+kWh, intervals...), trend("gw/c active_energy kWh counter PT15M", totals...), trend("gw/bare active_energy kWh counter", totals...))
	for _, device := range []string{"gw/i", "gw/c", "gw/bare"} {
		for resolution, want := range map[string]string{
			"PT30M": strings.Repeat("2 ", 98), "PT1H": strings.Repeat("4 ", 49), "P1D": "100 96 ", "P1M": "196 ", "P1Y": "196 ",
		} {
			var got strings.Builder
			for _, r := range hub.All[api.Reading](s.client, "/v1/meters/"+s.meter(device).ID.String()+"/readings?resolution="+resolution) {
				got.WriteString(r.Value + " ")
			}
			require.Equal(t, want, got.String(), device+" "+resolution)
		}
	}
}

func BenchmarkDataSourcePages(b *testing.B) {
	h := hub.New(b)
	_, err := h.DB.ExecContext(b.Context(), `
		INSERT INTO data_sources SELECT gen_random_uuid(), ?0, 'gw-' || n, 'gw-' || n, 'mac-' || n, 'UTC', now(), now() FROM generate_series(1, 100000) n;
		INSERT INTO push_activity SELECT id, ?1, 96 FROM data_sources;
		INSERT INTO push_forwarding (source_id, tenant_id, backlog, due_at) SELECT id, tenant_id, 96, now() FROM data_sources;
		ANALYZE`, h.A.ID, h.Now())
	require.NoError(b, err)
	c := h.SignIn(h.A.Admin).Unrecorded()
	one := hub.JSON[api.List[api.Gateway]](h.API(h.A.Key).Get("/v1/data-sources")).Items[0].ID.String()
	for name, path := range map[string]string{"list": "", "search": "?q=gw-99999", "failing": "?state=failing", "one": "/" + one} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.Get("/data-sources" + path).Want(http.StatusOK)
			}
		})
	}
}
