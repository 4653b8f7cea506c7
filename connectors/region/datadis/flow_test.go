package datadis_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/region/datadis"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	standin "github.com/busbar-energy/busbar/connectors/sandbox/datadis"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/regiontest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const (
	nif         = "12345678Z"
	consumption = "/api/get-consumption-data-v2"
)

var (
	house   = standin.CUPS(21_0000_0000_0010) // at i-DE
	factory = standin.CUPS(31_0000_0000_0011)
	solar   = standin.CUPS(31_0000_0000_0012)
)

func connect(t hub.Tenant) uuid.UUID {
	return t.Connect(standin.Provider, "Datadis", demo.DatadisConnection().Values)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	regiontest.Run(t, regiontest.Region{
		ID: standin.Provider, Decode: datadis.Decode,
		Connect: func(c *regiontest.Case) uuid.UUID { return connect(c.Hub.A) },
		Values: func(*regiontest.Case) connection.Values {
			return connection.Values{"nif": nif, "meteringPointId": house}
		},
		Decide: func(c *regiontest.Case, accept bool) string {
			require.NoError(c.T, c.Hub.Sandbox.Datadis.Decide(nif, accept))
			return ""
		},
		Revoke: func(c *regiontest.Case) { require.NoError(c.T, c.Hub.Sandbox.Datadis.Revoke(nif)) },
		Wh: func(_ *regiontest.Case, span calendar.Span) int {
			taken, _ := standin.Wh(house, span.From, span.To)
			return taken
		},
	})
}

// spain is a hub whose tenant A is connected to Datadis.
type spain struct {
	*hub.Hub
	t   *testing.T
	via uuid.UUID
}

func newSpain(t *testing.T) spain {
	t.Helper()
	t.Parallel()
	h := hub.New(t)
	return spain{h, t, connect(h.A)}
}

func (s spain) apply(who hub.Tenant, nif, cups string, specs ...permission.NeedSpec) ([]permission.Permission, error) {
	a := permission.Application{RegionID: standin.Provider, Customer: "customer", Values: connection.Values{"nif": nif, "meteringPointId": cups}}
	for _, spec := range specs {
		need, err := s.Permissions.Need(s.t.Context(), who.ID, who.AddNeed(spec))
		require.NoError(s.t, err)
		a.Needs = append(a.Needs, need)
	}
	started, err := s.Permissions.Apply(s.t.Context(), a)
	return started.Permissions, err
}

// accept makes requests for one supply, accepts them at Datadis, and waits for the poll that finds out.
func (s spain) accept(cups string, specs ...permission.NeedSpec) (all []permission.Permission) {
	for _, spec := range specs {
		made, err := s.apply(s.A, nif, cups, spec)
		require.NoError(s.t, err)
		all = append(all, made...)
	}
	require.NoError(s.t, s.Sandbox.Datadis.Decide(nif, true))
	s.Advance(2 * time.Minute)
	return all
}

func (s spain) load(p permission.Permission) permission.Permission {
	p, err := s.Permissions.Get(s.t.Context(), p.TenantID, p.ID)
	require.NoError(s.t, err)
	return p
}

// months returns the months of all consumption queries so far.
func (s spain) months() (months []string) {
	for _, r := range s.Sandbox.Requests(standin.Provider) {
		if r.Path == consumption {
			months = append(months, r.Query.Get("startDate"))
		}
	}
	return months
}

// requireAll checks that a permission is fulfilled, with all the energy of its days in each direction.
func (s spain) requireAll(p permission.Permission, cups string, resolution meter.Resolution) {
	s.t.Helper()
	p = s.load(p)
	require.Equal(s.t, permission.Fulfilled, p.Status, p.Problem)
	all, err := s.Permissions.StoredReadings(s.t.Context(), p, p.Span())
	require.NoError(s.t, err)
	wh := map[meter.Direction]int{}
	for _, series := range all {
		require.Equal(s.t, resolution, series.Resolution)
		wh[series.Direction] += int(total(series).Shift(3).IntPart())
	}
	taken, given := standin.Wh(cups, p.Span().From, p.Span().To)
	require.Equal(s.t, []int{taken, given}, []int{wh[meter.Consumption], wh[meter.Production]})
}

func TestPermissionsShareEachMonthsOneQuery(t *testing.T) {
	s := newSpain(t)
	both := s.accept(solar, hub.Spec("2026-09-20", "2026-11-03"), hub.Spec("2026-10-24", "2026-11-05"))
	s.requireAll(both[0], solar, meter.PT1H)
	s.requireAll(both[1], solar, meter.PT1H)
	require.ElementsMatch(t, []string{"2026/11", "2026/10", "2026/09"}, s.months())
	require.NotContains(t, s.Dump()+s.Logs.String(), nif)

	require.Equal(t, 3, s.Count("credentials WHERE kind = 'reply'"))
	s.Skip(25 * time.Hour)
	require.NoError(t, s.Connections.PruneQuotas(t.Context()))
	require.Zero(t, s.Count("credentials WHERE kind = 'reply'"))
}

func TestQuarterHoursAndAccountData(t *testing.T) {
	s := newSpain(t)
	account := permission.NeedSpec{Type: permission.AccountData, Name: "Account", Purpose: "To test.", Description: "Test", PolicyLink: "https://example.com"}
	both, err := s.apply(s.A, nif, factory, hub.Spec("2026-10-25", "2026-10-25"), account)
	require.NoError(t, err)
	require.NoError(t, s.Sandbox.Datadis.Decide(nif, true))
	s.Advance(2 * time.Minute)
	s.requireAll(both[0], factory, meter.PT15M)
	meters, err := s.Permissions.Meters(t.Context(), s.load(both[1]))
	require.NoError(t, err)
	point, err := s.Permissions.Account(t.Context(), meters[0])
	require.NoError(t, err)
	require.Equal(t, &meter.AccountingPoint{
		Identifier: factory, EnergyType: meter.Electricity, Direction: meter.Consumption, Resolution: meter.PT15M,
		Street: "CALLE DEL EJEMPLO, 1", City: "MADRID", PostalCode: "28046",
	}, point)
}

func TestOlderMonthsDoNotWaitForTheNewest(t *testing.T) {
	for name, trouble := range map[string]func(spain){
		"not yet published": func(s spain) { s.Sandbox.Datadis.Withhold(time.Date(2026, 10, 31, 23, 0, 0, 0, time.UTC), hub.Epoch) },
		"429": func(s spain) {
			s.Fault(standin.Provider, sandbox.Fault{Mode: sandbox.RateLimited, Times: 1, PathPrefix: consumption})
		},
		"cut short": func(s spain) {
			s.Fault(standin.Provider, sandbox.Fault{Mode: "cut-short", Times: 1, PathPrefix: consumption})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpain(t)
			trouble(s)
			p := s.accept(house, hub.Spec("2026-09-28", "2026-11-02"))[0]
			s.Advance(time.Minute)
			s.Advance(12 * time.Hour)
			require.Equal(t, []string{"2026/11", "2026/10", "2026/09"}, s.months())
			p = s.load(p)
			require.Equal(t, calendar.Date("2026-11-01"), calendar.DateOf(p.Progress.Gaps(p.Span())[0].From.Add(2*time.Hour)))
			require.Equal(t, name == "not yet published", p.Problem == "", p.Problem)

			s.Sandbox.Datadis.Release()
			s.Advance(13 * time.Hour)
			s.requireAll(p, house, meter.PT1H)
			require.Len(t, s.months(), 4)
			require.Zero(t, s.Sandbox.Datadis.Refused())
		})
	}
}

func TestErrorsThatAreNoRevocation(t *testing.T) {
	s := newSpain(t)
	p := s.accept(house, hub.Spec("-P1D", "P30D"))[0]
	poll := func(after time.Duration) permission.Permission {
		s.Skip(after)
		_, err := s.Permissions.Retry(t.Context(), s.A.ID, p.ID)
		require.NoError(t, err)
		s.Settle()
		p := s.load(p)
		require.Equal(t, permission.Accepted, p.Status)
		return p
	}
	edit := func(values connection.Values) {
		_, err := s.Connections.Update(t.Context(), s.A.ID, s.via, connection.Edit{Values: values})
		require.NoError(t, err)
	}
	s.Sandbox.Datadis.FailDistributors(true)
	require.Contains(t, poll(25*time.Hour).Problem, "the distributor did not answer")
	s.Sandbox.Datadis.FailDistributors(false)

	early := poll(23*time.Hour + 45*time.Minute)
	require.Len(t, s.months(), 2)
	require.WithinDuration(t, s.Now().Add(16*time.Minute), early.DueAt, time.Minute, "a poll that is a little early waits")

	edit(connection.Values{"userAgent": "Go-http-client/1.1"})
	require.Contains(t, poll(time.Hour).Problem, "blocks this client")
	edit(connection.Values{"userAgent": "Busbar", "password": "wrong"})
	s.Sandbox.Datadis.EndSessions()
	require.Contains(t, poll(time.Minute).Problem, "refused the credentials")

	edit(connection.Values{"password": standin.Password})
	s.Fault(standin.Provider, sandbox.Fault{Mode: "401", Times: 1, PathPrefix: consumption})
	p = poll(time.Minute)
	require.Empty(t, p.Problem)
	require.Empty(t, p.Progress.Gaps(p.Published(s.Now())), "no refusal at the door used up the day's query")
	require.Zero(t, s.Sandbox.Datadis.Refused())
}

func TestMonthsThatDatadisRefusesAreNotAsked(t *testing.T) {
	s := newSpain(t)
	p := s.accept(house, hub.Spec("2024-11-20", "2024-12-02"))[0]
	require.Equal(t, []string{"2024/12"}, s.months())
	require.Empty(t, s.load(p).Problem)
}

func TestTypingIdentifiersGivesNoData(t *testing.T) {
	s := newSpain(t)
	_, err := s.apply(s.A, standin.Unregistered, house, hub.Spec("-P3D", "P3D"))
	require.Equal(t, fault.Invalid, fault.KindOf(err))
	require.ErrorContains(t, err, "Register at datadis.es")

	s.accept(house, hub.Spec("-P3D", "P3D"))
	connect(s.B)
	other, err := s.apply(s.B, nif, house+"0F", hub.Spec("-P3D", "P3D"))
	require.NoError(t, err)
	s.Advance(time.Hour)
	require.Equal(t, permission.OtherTenant, s.load(other[0]).Doubt)
	require.Zero(t, s.Count("meters WHERE tenant_id = ?", s.B.ID))
}

func TestTheCheckSignsIn(t *testing.T) {
	s := newSpain(t)
	target, err := s.Connections.Open(t.Context(), s.A.ID, s.via)
	require.NoError(t, err)
	s.Fault(standin.Provider, sandbox.Fault{Mode: "outage-page", PathPrefix: "/login"})
	require.ErrorContains(t, s.Invoker.Check(t.Context(), target), "web page")
	s.Sandbox.ClearFault(standin.Provider)
	require.NoError(t, s.Invoker.Check(t.Context(), target))
}
