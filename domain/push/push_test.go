package push_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var midnight = time.Date(2026, 10, 24, 22, 0, 0, 0, time.UTC) // of the day on which Prague's clocks go back

// site is tenant A with the source "gw" in Prague.
type site struct {
	*hub.Hub
	client *hub.Client
	t      *testing.T
}

func newSite(t *testing.T, change ...func(*app.Options)) site {
	t.Helper()
	h := hub.New(t, change...)
	s := site{h, h.API(h.A.Key), t}
	s.register("gw")
	return s
}

func (s site) register(key string) {
	_, err := s.Pushes.Register(s.t.Context(), s.A.ID, push.Source{Key: key, TimeZone: "Europe/Prague"})
	require.NoError(s.t, err)
}

// trend spells "source/device quantity unit kind resolution" and values such as "3=0.5", which is 0.5 in the fourth quarter hour.
func trend(head string, values ...string) string {
	words := append(strings.Fields(strings.Replace(head, "/", " ", 1)), "")
	list := make([]string, len(values))
	for i, value := range values {
		var quarter time.Duration
		var v string
		_, _ = fmt.Sscanf(value, "%d=%s", &quarter, &v)
		list[i] = fmt.Sprintf(`{"ts": %q, "v": %s}`, midnight.Add(quarter*15*time.Minute).Format(time.RFC3339), v)
	}
	return fmt.Sprintf(`{"source": %q, "device": %q, "quantity": %q, "unit": %q, "kind": %q, "resolution": %q, "values": [%s]}`,
		words[0], words[1], words[2], words[3], words[4], words[5], strings.Join(list, ","))
}

const kWh = " active_energy kWh interval PT15M"

func (s site) send(trends ...string) hub.Reply {
	return s.client.Send(http.MethodPost, "/trends", "["+strings.Join(trends, ",")+"]")
}

// push sends trends, waits, and returns the receipt.
func (s site) push(trends ...string) push.Receipt {
	s.t.Helper()
	location := s.send(trends...).Want(http.StatusAccepted).Header.Get("Location")
	s.Settle()
	return hub.JSON[push.Receipt](s.client.Get(location).Want(http.StatusOK))
}

func (s site) meter(identifier string) api.Meter {
	s.t.Helper()
	meters := hub.All[api.Meter](s.client, "/v1/meters?identifier="+identifier)
	require.Len(s.t, meters, 1, identifier)
	return meters[0]
}

// readings spells a meter's readings as "from-to=value" in quarter hours, with ~ after an estimate.
func (s site) readings(identifier string) string {
	s.t.Helper()
	var all []string
	for _, r := range hub.All[api.Reading](s.client, "/v1/meters/"+s.meter(identifier).ID.String()+"/readings") {
		all = append(all, fmt.Sprintf("%d-%d=%s%s", r.Start.Sub(midnight)/(15*time.Minute), r.End.Sub(midnight)/(15*time.Minute), r.Value,
			map[meter.Quality]string{meter.Estimated: "~"}[r.Quality]))
	}
	return strings.Join(all, " ")
}

func TestValuesAreConvertedAndTheLaterWins(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := trend("gw/main"+kWh, "1=0.412", "0=1", "2=null", "1=0.5")
	require.Equal(t, "stored 3", func(r push.Receipt) string { return fmt.Sprint(r.Status, " ", r.Stored) }(s.push(first)))
	s.push(first)
	require.Equal(t, "0-1=1 1-2=0.5", s.readings("gw/main"))
	require.Equal(t, 1, s.Count("events WHERE type = 'meter.readings'"), "sending again changes nothing")
	s.push(trend("GW/Main active_energy Wh interval PT15M", "0=250", `3="1.5e3"`), trend("gw/main active_power kW interval PT15M", "4=2"))
	require.Equal(t, "0-1=0.25 1-2=0.5 3-4=1.5 4-5=0.5", s.readings("gw/main"))
	require.Equal(t, "Europe/Prague", s.meter("gw/main").TimeZone)

	for head, want := range map[string]string{
		"gw/a heat_energy GJ interval PT1H":   "0-4=83.333333333",
		"gw/b water_volume l interval P1D":    "0-100=0.00030000000000000004",
		"gw/c active_energy MWh interval P1D": "0-100=300.00000000000004",
	} {
		s.push(trend(head, "0=0.30000000000000004"))
		require.Equal(t, want, s.readings(strings.Fields(head)[0]), head)
	}

	mixed := s.push(trend("gw/b gas_volume m3 interval PT1H", "0=1"), trend("gw/d"+kWh, "0=1", "1=1"))
	require.Equal(t, "rejected 2", fmt.Sprint(mixed.Status, " ", mixed.Stored))
	require.Contains(t, mixed.Rejects[0].Cause, "measures WATER")
}

func TestTheLastOfManyRequestsWins(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var group sync.WaitGroup
	for device := range 8 {
		group.Go(func() {
			for v := range 40 {
				s.send(trend(fmt.Sprint("gw/", device, kWh), fmt.Sprint("0=", v))).Want(http.StatusAccepted)
			}
		})
	}
	group.Wait()
	s.Settle()
	require.Equal(t, 8, s.Count("meter_days WHERE count = 1 AND total = 39"))
}

func TestCountersBecomeConsumptionInAnyOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	random := rand.New(rand.NewPCG(1, 2))
	for name, tc := range map[string]struct{ totals, want string }{
		"plain":   {"0=100 1=100.5 2=101.25 3=101.25", "0-1=0.5 1-2=0.75 2-3=0"},
		"days":    {"0=10 1=11 200=50 400=90 600=95", "0-1=1 1-200=39 200-400=40 400-600=5"},
		"months":  {"0=10 1=11 3000=50 3001=52 6000=90 9000=95", "0-1=1 1-3000=39 3000-3001=2 3001-6000=38 6000-9000=5"},
		"restart": {"0=100 1=101 2=0.5 3=1.5 4=2", "0-1=1 1-2=0.5~ 2-3=1 3-4=0.5"},
		"swap":    {"0=9000 1=9001 2=500 3=501 4=502", "0-1=1 2-3=1 3-4=1"},
		"zero":    {"0=100 1=101 2=0 3=103 4=104", "0-1=1 1-3=2 3-4=1"},
		"spike":   {"0=100 1=101 2=65535 3=103 4=104 5=105", "0-1=1 1-3=2 3-4=1 4-5=1"},
	} {
		totals := strings.Fields(tc.totals)
		for order := range 3 {
			device := fmt.Sprint("gw/", name, order)
			head := device + " active_energy kWh counter"
			if order == 0 {
				s.push(trend(head, totals...))
			}
			for _, i := range random.Perm(len(totals)) {
				s.send(trend(head, totals[i])).Want(http.StatusAccepted)
				if order > 0 {
					s.Settle()
				}
			}
			s.Settle()
			require.Equal(t, tc.want, s.readings(device), device)
		}
	}
	s.push(trend("gw/plain0 active_energy Wh counter", "1=101000"))
	require.Equal(t, "0-1=1 1-2=0.25 2-3=0", s.readings("gw/plain0"))
}

func TestUnknownSourcesAreParked(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *app.Options) { o.PushBacklog = 5 })
	first := s.push(trend("new/main"+kWh, "0=1", "1=1"), trend("gw/main"+kWh, "0=7"))
	require.Equal(t, "parked 2 1", fmt.Sprint(first.Status, " ", first.Parked, " ", first.Stored))
	s.push(trend("new/main"+kWh, "1=2"))
	var stray push.Receipt
	require.Eventually(t, func() bool { return s.send().Status == http.StatusAccepted }, time.Minute, 50*time.Millisecond)
	stray = s.push(trend("stray/main"+kWh, "0=1", "1=1"))
	require.Eventually(t, func() bool {
		return strings.Contains(s.send(trend("stray/main"+kWh)).Body, "are parked")
	}, time.Minute, 50*time.Millisecond)
	parked, err := s.Pushes.Parked(t.Context(), s.A.ID)
	require.NoError(t, err)
	require.Equal(t, "stray 2 new 3", fmt.Sprint(parked[0].Key, " ", parked[0].Total, " ", parked[1].Key, " ", parked[1].Total))
	s.push(trend("gw/main"+kWh, "1=7"))

	s.register("NEW")
	require.NoError(t, s.Pushes.Discard(t.Context(), s.A.ID, "stray"))
	s.Settle()
	require.Equal(t, "0-1=1 1-2=2", s.readings("new/main"))
	require.Equal(t, "stored", hub.JSON[push.Receipt](s.client.Get("/trends/"+first.ID)).Status)
	require.Equal(t, "rejected", hub.JSON[push.Receipt](s.client.Get("/trends/"+stray.ID)).Status)
	require.Zero(t, s.Count("push_parked")+s.Count("push_parked_totals"))
	s.API(s.B.Key).Get("/trends/" + first.ID).Want(http.StatusNotFound)
}

func TestBackPressureIsPerTenant(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *app.Options) { o.PushBacklog = 3 })
	require.NoError(t, s.DB.InTx(t.Context(), func(tx *postgres.Tx) error { // storing is held up meanwhile
		_, err := tx.ExecContext(t.Context(), "INSERT INTO meter_epochs VALUES (?, 0)", s.A.ID)
		location := s.send(trend("gw/main"+kWh, "0=1", "1=1", "2=1")).Want(http.StatusAccepted).Header.Get("Location")
		require.Equal(t, "queued", hub.JSON[push.Receipt](s.client.Get(location)).Status)
		require.NotEmpty(t, s.send(trend("gw/main"+kWh, "3=1")).Want(http.StatusTooManyRequests).Header.Get("Retry-After"))
		s.API(s.B.Key).Send(http.MethodPost, "/trends", "["+trend("gw/main"+kWh, "0=1")+"]").Want(http.StatusAccepted)
		return err
	}))
	require.Eventually(t, func() bool { return s.send(trend("gw/main"+kWh, "4=1")).Status == http.StatusAccepted }, time.Minute, 50*time.Millisecond)
	s.Settle()
	require.Equal(t, "0-1=1 1-2=1 2-3=1 4-5=1", s.readings("gw/main"))
}

func TestBadRequestsStoreNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	good := trend("gw/main"+kWh, "0=1", "1=2")
	for edit, location := range map[[2]string]string{
		{`"gw"`, `" "`}: "[1].source", {`"gw"`, `"a/b"`}: "[1].source", {`"main"`, `7`}: "[1].device", {`"main"`, `"a\u0000"`}: "[1].device",
		{"active_energy", "mood"}: "[1].quantity", {"kWh", "m3"}: "[1].unit", {"kWh", "mWh"}: "[1].unit", {"interval", "gauge"}: "[1].kind",
		{"PT15M", "PT7M"}: "[1].resolution", {"PT15M", "PT1H"}: "[1].values", {`"values"`, `"other"`}: "[1].values",
		{"22:15:00Z", "22:15:00"}: "[1].values[1].ts", {"2026-10-24T22:15", "0001-01-01T00:00"}: "[1].values[1].ts",
		{`"v": 2`, `"v": 1e999999999`}: "[1].values[1].v", {`"v": 2`, `"v": "two"`}: "[1].values[1].v", {`"v": 2`, `"w": 2`}: "[1].values[1].v",
		{`"v": 2`, `"v": "1.2.3"`}: "[1].values[1].v", {`"v": 2`, `"v": ""`}: "[1].values[1].v",
	} {
		reply := s.send(good, strings.Replace(good, edit[0], edit[1], 1)).Want(http.StatusUnprocessableEntity)
		require.Contains(t, reply.Body, `"location":"`+location+`"`, edit)
	}
	for _, body := range []string{"", good, "[" + good, "[" + good + "] []", "[" + good + "]x", "[null]", `[{"x":` + strings.Repeat("[", 100_000)} {
		s.client.Send(http.MethodPost, "/trends", body).Want(http.StatusUnprocessableEntity)
	}
	packed := func(body string) hub.Reply {
		var data bytes.Buffer
		w := gzip.NewWriter(&data)
		_, _ = w.Write([]byte(body))
		require.NoError(t, w.Close())
		client := s.API(s.A.Key)
		client.Header.Set("Content-Encoding", "gzip")
		client.Do(http.MethodPost, "/trends", "", bytes.NewReader(data.Bytes()[:20])).Want(http.StatusBadRequest)
		return client.Do(http.MethodPost, "/trends", "", &data)
	}
	packed("[" + strings.Repeat(" ", 17<<20) + "]").Want(http.StatusRequestEntityTooLarge)
	require.Zero(t, s.Count("push_inbox")+s.Count("push_receipts"))
	packed("[" + good + "]").Want(http.StatusAccepted)
}

func TestKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	gateway := s.API(s.A.AddKey(tenant.PushOnly))
	gateway.Get(gateway.Send(http.MethodPost, "/trends", "[]").Want(http.StatusAccepted).Header.Get("Location")).Want(http.StatusOK)
	gateway.Get("/v1/meters").Want(http.StatusForbidden)
	keys, err := s.Tenants.Keys(t.Context(), s.A.ID)
	require.NoError(t, err)
	_, err = s.Tenants.RevokeKey(t.Context(), s.A.ID, keys[0].ID)
	require.NoError(t, err)
	gateway.Send(http.MethodPost, "/trends", "[]").Want(http.StatusUnauthorized)
}

func TestPushesFollowAMergedMeter(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.push(trend("gw/old"+kWh, "0=1"), trend("gw/new"+kWh, "1=2"))
	require.NoError(t, s.Meters.Merge(t.Context(), s.A.ID, s.meter("gw/old").ID, s.meter("gw/new").ID))
	s.push(trend("gw/old"+kWh, "2=3"), trend("gw/new"+kWh, "3=4"))
	require.Equal(t, "0-1=1 1-2=2 2-3=3 3-4=4", s.readings("gw/new"))
}

func TestOneSeriesUnderSeveralNames(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.push(trend("gw/main"+kWh, "0=1"), trend("gw/MAIN"+kWh, "0=2"), trend("gw/main"+kWh, "0=3"))
	require.Equal(t, "0-1=3", s.readings("gw/main"))
	s.push(trend("gw/gas gas_volume m3 counter", "0=10", "1=11"), trend("gw/gas volume m3 counter", "2=13", "3=16"))
	require.Equal(t, "0-1=1 1-2=2 2-3=3", s.readings("gw/gas"))
	totals, amount := " active_energy kWh counter PT15M", "0=5"
	s.push(trend("gw/a"+totals, "0=10", "1=11"), trend("gw/a"+kWh, amount), trend("gw/b"+kWh, amount), trend("gw/b"+totals, "0=10", "1=11"))
	require.Equal(t, []string{"0-1=5", "0-1=1"}, []string{s.readings("gw/a"), s.readings("gw/b")})
}

func TestOddTrendsNeverBlockTheInbox(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	random := rand.New(rand.NewPCG(8, 9))
	pick := func(all ...string) string { return all[random.IntN(len(all))] }
	for range 12 {
		trends := make([]string, 40)
		for i := range trends {
			trends[i] = fmt.Sprintf(`{"source":"gw","device":%q,%s,"kind":%q,"resolution":%q,"values":[{"ts":%q,"v":%s}]}`,
				pick("a", "A", "é / ?", strings.Repeat("x", 120)),
				pick(`"quantity":"active_energy","unit":"J"`, `"quantity":"active_energy","unit":"Wh"`, `"quantity":"gas_energy","unit":"kWh"`),
				pick("counter", "interval"), pick("PT1M", "P1D", "P1Y"),
				pick("1950-01-02T00:00:00Z", "1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z", "2026-10-24T22:00:00Z", "2026-10-25T22:59:30Z", "2198-01-31T00:00:00Z"),
				pick("0", "null", "1e-400", "1e-40", "999999999999999", "-999999999999999", "999999999999999.99999", "0.1234567890123456789"))
		}
		require.Contains(t, []string{"stored", "rejected"}, fmt.Sprint(s.push(trends...).Status))
	}
}
