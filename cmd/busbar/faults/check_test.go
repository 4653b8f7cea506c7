package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
)

// ledger compares what the API now says with what the clients were told, and what the outside world has.
type ledger struct {
	*load
	feed []api.Event
}

func check(s *site, l *load) {
	g := ledger{l, hub.All[api.Event](s.direct(s.t), "/v1/events?limit=1000")}
	s.settle() // an audit may have added an event, which has to be delivered too
	for _, each := range []struct {
		name string
		run  func(*testing.T, *hub.Client)
	}{
		{"consents", g.consents}, {"trends", g.trends}, {"invoices", g.books}, {"events", g.events}, {"broker", g.kafka}, {"webhook", g.webhook},
	} {
		s.t.Run(each.name, func(t *testing.T) { each.run(t, s.direct(t)) })
	}
	require.Positive(s.t, s.balancer.lost.Load(), "replies that were lost")
	require.True(s.t, s.holds("NOT EXISTS (SELECT FROM dead_letters)"))
	require.True(s.t, s.holds("NOT EXISTS (SELECT FROM meter_corrections)"))
	for _, r := range s.replicas {
		require.NotContains(s.t, r.log.String(), "panic", r.role)
	}
}

// payloads returns the data of the feed's events of one type, by subject.
func payloads[T any](t *testing.T, feed []api.Event, kind string) map[uuid.UUID][]T {
	found := map[uuid.UUID][]T{}
	for _, e := range feed {
		if e.Type == kind {
			var data T
			require.NoError(t, json.Unmarshal(e.Data, &data))
			found[e.Subject] = append(found[e.Subject], data)
		}
	}
	return found
}

func (g ledger) consents(t *testing.T, c *hub.Client) {
	statuses := payloads[permission.StatusMessage](t, g.feed, string(permission.StatusChanged))
	deliveries := payloads[permission.ReadingsMessage](t, g.feed, string(permission.ReadingsReceived))
	told, spent := map[string]int{}, 0
	for _, customer := range g.customers {
		told[customer.told]++
		ends := map[permission.Status]int{}
		for _, listed := range hub.All[api.Permission](c, "/v1/permissions?connectionId="+customer.name) {
			p := hub.JSON[api.PermissionDetail](c.Get("/v1/permissions/" + listed.ID.String()).Want(200))
			var history, announced []permission.Status
			var last permission.Status
			for _, entry := range p.History {
				require.True(t, last.Allows(entry.Status), "%s: %v", customer.name, p.History)
				last, history = entry.Status, append(history, entry.Status)
			}
			for _, m := range statuses[p.ID] {
				announced = append(announced, m.Status)
			}
			require.Equal(t, history, announced, "the status events of %s", customer.name)
			require.Contains(t, []permission.Status{permission.Fulfilled, permission.ExternallyTerminated, permission.Rejected, permission.Invalid}, p.Status, customer.name)
			if p.Ending == "" {
				ends[p.Status]++
				require.Empty(t, deliveries[p.ID], customer.name)
				continue
			}
			ends[p.Ending]++
			requireReadings(t, c, customer, p, deliveries[p.ID])
		}
		// The one loss that nothing can prevent: the utility has taken the single-use code, and its reply reached no commit.
		var presentedAgain int
		g.outside.locked(func() {
			presentedAgain = len(slices.DeleteFunc(customer.codes, func(code string) bool { return g.outside.codes[code] < 2 }))
		})
		about := fmt.Sprintf("%+v: %v", customer, ends)
		require.LessOrEqual(t, ends[permission.Invalid], presentedAgain, about)
		spent += ends[permission.Invalid]
		switch {
		case !customer.choice.Allow:
			require.Equal(t, "DENIED", customer.told, about)
			require.Equal(t, map[permission.Status]int{permission.Rejected: len(customer.codes)}, ends, about)
		case customer.told == "OK" || ends[permission.Invalid] == 0:
			require.Equal(t, 1, ends[permission.Fulfilled], about)
		default:
			require.LessOrEqual(t, ends[permission.Fulfilled], 1, about)
		}
	}
	require.Positive(t, told["OK"])
	t.Logf("%d customers were told %v; %d requests are INVALID as their code was spent", len(g.customers), told, spent)
}

// requireReadings checks that each of the utility's quarter hours is stored, and is in one event.
func requireReadings(t *testing.T, c *hub.Client, customer *customer, p api.PermissionDetail, deliveries []permission.ReadingsMessage) {
	zone := calendar.ZoneOrUTC(p.TimeZone)
	from, to := p.Start.In(zone), p.End.AddDays(1).In(zone)
	want, err := utility.Expected(utility.Lakeside, customer.choice, from, to, 15*time.Minute)
	require.NoError(t, err)
	if customer.provider == foobar.Provider {
		want = utility.Totals{}
		for at := from; at.Before(to); at = at.Add(15 * time.Minute) {
			want.Wh, want.Intervals = want.Wh+int64(foobar.Wh(customer.choice.Account, at)), want.Intervals+1
		}
	}
	require.Len(t, p.MeterIDs, 1, customer.name)
	readings := hub.All[api.Reading](c, "/v1/meters/"+p.MeterIDs[0].String()+"/readings")
	var total decimal.Decimal
	for _, r := range readings {
		total = total.Add(decimal.RequireFromString(r.Value))
	}
	var delivered int
	for _, m := range deliveries {
		for _, series := range m.Series {
			delivered += len(series.Points)
		}
	}
	require.Equal(t, want.Intervals, len(readings), "the stored readings of %s", customer.name)
	require.Equal(t, want.Intervals, delivered, "the readings in the events of %s", customer.name)
	require.Equal(t, decimal.New(want.Wh, -3).String(), total.String(), customer.name)
}

func (g ledger) trends(t *testing.T, c *hub.Client) {
	meters := hub.All[api.Meter](c, "/v1/meters")
	for _, gateway := range gateways {
		own := slices.DeleteFunc(slices.Clone(meters), func(m api.Meter) bool { return m.Identifier != gateway+"/main" })
		require.Len(t, own, 1)
		readings := hub.All[api.Reading](c, "/v1/meters/"+own[0].ID.String()+"/readings")
		require.Equal(t, len(g.receipts[gateway])*valuesInTrend, len(readings), gateway)
		for i, r := range readings {
			require.Equal(t, strconv.Itoa(i), r.Value, gateway)
			require.Equal(t, firstValue.Add(time.Duration(i)*15*time.Minute), r.Start.UTC(), gateway)
		}
		for _, id := range g.receipts[gateway] {
			require.Equal(t, "stored", hub.JSON[struct{ Status string }](c.Get("/trends/"+id).Want(200)).Status, id)
		}
		t.Logf("%s: %d values", gateway, len(readings))
	}
}

func (g ledger) books(t *testing.T, c *hub.Client) {
	var want, got []string
	for number := range g.invoices {
		want = append(want, number)
	}
	for _, issued := range g.outside.Suppliers.EInvoiceList.Invoices() {
		want = append(want, issued.Number)
	}
	created := payloads[struct{}](t, g.feed, string(invoice.Created))
	for _, listed := range hub.All[struct{ ID uuid.UUID }](c, "/v1/invoices") {
		stored := hub.JSON[api.Invoice](c.Get("/v1/invoices/" + listed.ID.String()).Want(200))
		files := 2 // the supplier's XML, and the PDF in it
		if id, posted := g.invoices[stored.Number]; posted {
			require.Equal(t, id, stored.ID, stored.Number)
			files = 1
		}
		require.Len(t, stored.Attachments, files, stored.Number)
		require.Len(t, created[stored.ID], 1, "the events of %s", stored.Number)
		got = append(got, stored.Number)
	}
	require.ElementsMatch(t, want, got)
	require.Len(t, created, len(got))
	t.Logf("%d posted, %d of them stored before a repeat; %d fetched", len(g.invoices), g.repeats, len(got)-len(g.invoices))
}

func (g ledger) events(t *testing.T, _ *hub.Client) {
	stored := map[string][]string{}
	for _, e := range g.feed {
		if e.Type == counted {
			require.JSONEq(t, fmt.Sprintf(`{"n": %d}`, len(stored[e.Key])), string(e.Data), e.Key)
			stored[e.Key] = append(stored[e.Key], e.ID)
		}
	}
	require.Equal(t, g.published, stored)
	for more := true; more; {
		more = g.follow()
	}
	require.GreaterOrEqual(t, len(g.followed), len(g.feed))
	for i, e := range g.feed {
		require.Equal(t, e, g.followed[i], "what a reader of the feed saw meanwhile")
	}
	t.Logf("%d published, %d in all", len(stored[publishers[0]])+len(stored[publishers[1]]), len(g.feed))
}

// arrivals is what a destination has yet to get, in order, by topic and key.
type arrivals struct {
	t       *testing.T
	awaited map[[2]string][]api.Event
	left    map[string]int  // by topic
	came    map[string]bool // by id, for all that are awaited
	repeats int
}

func (g ledger) expect(t *testing.T) *arrivals {
	a := &arrivals{t: t, awaited: map[[2]string][]api.Event{}, left: map[string]int{}, came: map[string]bool{}}
	for _, e := range g.feed {
		number, err := strconv.ParseInt(e.ID, 10, 64)
		require.NoError(t, err)
		if number > g.setUp {
			lane := [2]string{e.Topic, e.Key}
			a.awaited[lane], a.came[e.ID] = append(a.awaited[lane], e), false
			a.left[e.Topic]++
		}
	}
	return a
}

// take checks that an event is a repeat, or the next of its key.
func (a *arrivals) take(topic, key, id string, data []byte) {
	if came, awaited := a.came[id]; came {
		a.repeats++
	} else if awaited {
		lane := [2]string{topic, key}
		require.NotEmpty(a.t, a.awaited[lane], "event %s has another key", id)
		require.Equal(a.t, a.awaited[lane][0].ID, id, "the next event of %s", lane)
		require.JSONEq(a.t, string(a.awaited[lane][0].Data), string(data))
		a.awaited[lane], a.came[id] = a.awaited[lane][1:], true
		a.left[topic]--
	}
}

func (a *arrivals) requireAll() {
	for topic, left := range a.left {
		require.Zero(a.t, left, "missing events of %s", topic)
	}
	a.t.Logf("%d events, and %d repeats", len(a.came), a.repeats)
}

func (g ledger) kafka(t *testing.T, _ *hub.Client) {
	a := g.expect(t)
	for topic := range a.left {
		g.broker.Follow("busbar."+topic, func(r *kgo.Record) bool {
			a.take(topic, string(r.Key), kafkatest.Header(r, "event-id"), r.Value)
			return a.left[topic] == 0
		})
	}
	a.requireAll()
}

func (g ledger) webhook(t *testing.T, _ *hub.Client) {
	a := g.expect(t)
	g.outside.locked(func() {
		for _, e := range g.outside.received {
			a.take(e.Topic, e.Key, e.ID, e.Data)
		}
	})
	a.requireAll()
}
