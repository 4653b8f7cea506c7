package energinet_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/region/energinet"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	standin "github.com/busbar-energy/busbar/connectors/sandbox/energinet"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/regiontest"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

const home, hourly = "571313100000000013", "571313110000000019"

func TestMain(m *testing.M) { testdb.Main(m) }

func tokenFor(point string) string { return standin.Token(point, hub.Epoch.AddDate(1, 0, 0)) }

func TestConformance(t *testing.T) {
	t.Parallel()
	token := tokenFor(home)
	regiontest.Run(t, regiontest.Region{
		ID:      standin.Provider,
		Connect: func(c *regiontest.Case) uuid.UUID { return c.Hub.A.Connect(standin.Provider, "Energinet", nil) },
		Values: func(*regiontest.Case) connection.Values {
			return connection.Values{"refreshToken": token, "meteringPoint": home}
		},
		Refused: func(*regiontest.Case) connection.Values {
			return connection.Values{"refreshToken": token, "meteringPoint": hourly}
		},
		Revoke: func(c *regiontest.Case) { require.NoError(c.T, c.Hub.Sandbox.Energinet.Revoke(token)) },
		Wh:     func(_ *regiontest.Case, span calendar.Span) int { return standin.Wh(home, span.From, span.To) },
		Decode: energinet.Decode,
	})
}

// desk is a tenant with a connection to Energinet.
type desk struct {
	*hub.Hub

	t      *testing.T
	tenant hub.Tenant
	via    uuid.UUID
}

func newDesk(t *testing.T) desk {
	t.Helper()
	h := hub.New(t)
	return desk{h, t, h.A, h.A.Connect(standin.Provider, "Energinet", nil)}
}

// submit fills in the form of a new consent link.
func (d desk) submit(spec permission.NeedSpec, token, point string) (need uuid.UUID, reply hub.Reply) {
	need = d.tenant.AddNeed(spec)
	link, err := d.Permissions.CreateLink(d.t.Context(), d.tenant.ID, "customer", need.String())
	require.NoError(d.t, err)
	reply = d.Visitor().Form(strings.TrimPrefix(link.URL, d.PublicURL), "utility", d.via.String(), "refreshToken", token, "meteringPoint", point)
	d.Settle()
	return need, reply
}

// consent returns the need of a new permission, by which load finds it.
func (d desk) consent(spec permission.NeedSpec, point string) uuid.UUID {
	need, reply := d.submit(spec, tokenFor(point), point)
	reply.Want(http.StatusSeeOther)
	return need
}

func (d desk) load(need uuid.UUID) permission.Permission {
	made, err := d.Permissions.List(d.t.Context(), d.tenant.ID, permission.Filter{NeedID: need}, postgres.Paging{})
	require.NoError(d.t, err)
	require.Len(d.t, made.Items, 1)
	return made.Items[0]
}

func (d desk) exchanges() (n int) {
	for _, r := range d.Sandbox.Requests(standin.Provider) {
		if r.Path == "/api/token" {
			n++
		}
	}
	return n
}

// requireStored checks that a metering point has one series, which holds all the energy of a span.
func (d desk) requireStored(point string, span calendar.Span, direction meter.Direction, resolution meter.Resolution) {
	d.t.Helper()
	ctx := d.t.Context()
	ids, err := meter.Match(ctx, d.DB, d.tenant.ID, []string{point})
	require.NoError(d.t, err)
	m, err := d.Meters.Get(ctx, d.tenant.ID, ids[point])
	require.NoError(d.t, err)
	all, err := d.Meters.Series(ctx, m, meter.FromConsent, span)
	require.NoError(d.t, err)
	require.Len(d.t, all, 1)
	assert.Equal(d.t, direction, all[0].Direction)
	assert.Equal(d.t, resolution, all[0].Resolution)
	assert.Equal(d.t, decimal.New(int64(standin.Wh(point, span.From, span.To)), -3).String(), kWh(all[0]).String())
}

func ongoing() permission.NeedSpec { return hub.Spec("-P2D", "P60D") }

func TestFormRefusesInWordsAndKeepsTheTokenSecret(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	good, deleted := tokenFor(home), tokenFor(home)
	require.NoError(t, d.Sandbox.Energinet.Revoke(deleted))
	ofKind := func(kind string) string {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"tokenType": kind, "exp": hub.Epoch.AddDate(1, 0, 0).Unix()}).SignedString([]byte("key"))
		require.NoError(t, err)
		return token
	}
	tokens := []string{good}
	for _, c := range []struct{ token, point, want string }{
		{good, home[1:], "must be the 18 digits"},
		{good[:len(good)/2], home, "is not a whole token"},
		{standin.Token(home, hub.Epoch.Add(-time.Hour)), home, "has expired"},
		{standin.Token(home, hub.Epoch.AddDate(0, 0, 20)), home, "expires before the permission ends"},
		{ofKind("CustomerAPI_DataAccess"), home, "wrong kind of token"},
		{ofKind("THIRDPARTYAPI_Refresh"), home, "wrong kind of token"},
		{deleted, home, "does not accept this token"},
		{good, "571313100000000031", "compare its 18 digits"},
		{good, hourly, "is not linked to your account"},
	} {
		_, reply := d.submit(ongoing(), c.token, c.point)
		assert.Equal(t, 4, reply.Status/100, c.want)
		assert.Contains(t, strings.ToLower(reply.Page().Text()), c.want)
		tokens = append(tokens, c.token)
		d.Skip(2 * time.Minute)
	}
	assert.Equal(t, 3, d.exchanges(), "what can be seen to be wrong costs no call")
	assert.Zero(t, d.Count("credentials WHERE owner_id IN (SELECT id FROM permissions)"))

	need, _ := d.submit(ongoing(), " \""+good[:40]+"\r\n"+good[40:]+"\"\u200b", "57 1313 1000\u00a00000 0013\n")
	p := d.load(need)
	assert.Equal(t, permission.Accepted, p.Status)
	d.SignIn(d.A.Admin).Get("/permissions/" + p.ID.String()).Want(http.StatusOK)
	written := d.Dump() + d.Logs.String() + d.Seen.String()
	header, _, _ := strings.Cut(good, ".") // access tokens begin with it too
	for _, secret := range append(tokens, header) {
		assert.False(t, strings.Contains(written, secret), "a token was written in the clear") //nolint:testifylint // NotContains would print it all
	}
}

func TestDirectionsResolutionsAndDetails(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	settled := func(spec permission.NeedSpec, point string) permission.Permission {
		d.Skip(2 * time.Minute)
		return d.load(d.consent(spec, point))
	}
	between := func(spec permission.NeedSpec, finest, coarsest meter.Resolution) permission.NeedSpec {
		spec.MinGranularity, spec.MaxGranularity = finest, coarsest
		return spec
	}
	past := hub.Spec("-P4D", "-P2D")
	span := settled(past, standin.SamplePoint).Span()
	d.requireStored(standin.SamplePoint, span, meter.Consumption, meter.PT15M)
	d.requireStored(standin.ExportOf(standin.SamplePoint), span, meter.Production, meter.PT15M)
	settled(past, "571313130000000014")
	d.requireStored("571313130000000014", span, meter.Production, meter.PT15M)
	settled(past, hourly)
	d.requireStored(hourly, span, meter.Consumption, meter.PT1H)

	year := hub.Epoch.Year() - 1
	p := settled(between(hub.Spec(fmt.Sprint(year, "-01-01"), fmt.Sprint(year, "-12-31")), meter.P1M, meter.P1M), home)
	assert.Equal(t, permission.Fulfilled, p.Status)
	d.requireStored(home, p.Span(), meter.Consumption, meter.P1M)

	p = settled(between(past, meter.PT15M, meter.PT15M), hourly)
	assert.Equal(t, permission.Unfulfillable, p.Status)
	assert.Contains(t, p.Message, "not read as often")

	p = settled(permission.NeedSpec{Type: permission.AccountData, Name: "n", Purpose: "p", Description: "d", PolicyLink: past.PolicyLink}, home)
	assert.Equal(t, permission.Fulfilled, p.Status)
	assert.Equal(t, 1, d.Count("permission_meters WHERE account->>'street' = 'Prøvevej 12'"))
	assert.Equal(t, 6, d.exchanges(), "one for each permission, however many calls it made")
}

func TestMissingAndIncompleteReadingsAreAskedForAgain(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	spec := hub.Spec("-P3D", "-P2D")
	spec.MinGranularity = meter.P1D
	hole := hub.Epoch.Truncate(24 * time.Hour).Add(-40 * time.Hour)
	d.Sandbox.Energinet.Withhold(hole, hole.Add(time.Hour))
	need := d.consent(spec, home)
	assert.Equal(t, permission.Accepted, d.load(need).Status)
	d.Sandbox.Energinet.Release()
	d.Advance(time.Hour)
	assert.Equal(t, permission.Fulfilled, d.load(need).Status)
	d.requireStored(home, d.load(need).Span(), meter.Consumption, meter.P1D)
}

func TestTenantsShareTheLimitOnExchanges(t *testing.T) {
	t.Parallel()
	a := newDesk(t)
	b := desk{a.Hub, t, a.B, a.B.Connect(standin.Provider, "Energinet", nil)}
	a.consent(ongoing(), home)
	a.consent(ongoing(), hourly)
	third := b.consent(ongoing(), home)
	assert.True(t, b.load(third).Status.Waiting())
	assert.Equal(t, 2, a.exchanges())
	a.Advance(2 * time.Minute)
	assert.Equal(t, permission.Accepted, b.load(third).Status)

	a.Advance(48 * time.Hour)
	assert.Equal(t, 4, a.exchanges(), "renewals leave one exchange a minute to new customers")
	assert.Equal(t, permission.Accepted, b.load(b.consent(ongoing(), hourly)).Status)
	assert.Zero(t, a.Sandbox.Energinet.Refused())
}

func TestErrorCodes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		codes   []int
		want    permission.Status
		problem bool
	}{
		"revoked":       {[]int{20012, 10007, 50002, 50005}, permission.Revoked, false},
		"unfulfillable": {[]int{50000, 50001, 20000, 20001, 20003, 20008, 20009, 20013}, permission.Unfulfillable, false},
		"reported":      {[]int{20010, 10001, 30000, 30001, 30002, 30003, 30004, 30006, 30008, 30010, 30012, 30014, 20011, 30011, 99999}, permission.Accepted, true},
		"not yet":       {[]int{30007, 30007}, permission.Accepted, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.Sandbox.Energinet.Withhold(time.Time{}, hub.Epoch.AddDate(1, 0, 0)) // so that it keeps asking
			var need uuid.UUID
			for i, code := range c.codes {
				if i == 0 || c.want != permission.Accepted {
					d.Sandbox.Energinet.Fail(standin.Failure{})
					need = d.consent(ongoing(), home)
				}
				d.Sandbox.Energinet.Fail(standin.Failure{Code: code, As: []string{"200", "400"}[i%2]})
				d.Advance(25 * time.Hour)
				p := d.load(need)
				assert.Equal(t, c.want, p.Status, code)
				if c.problem {
					assert.Contains(t, p.Problem, fmt.Sprint("code ", code))
				} else {
					assert.Empty(t, p.Problem, code)
				}
				d.Skip(2 * time.Minute)
			}
		})
	}
}

func TestRefusedAccessTokensAndOverload(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Sandbox.Energinet.Withhold(time.Time{}, hub.Epoch.AddDate(1, 0, 0))
	need := d.consent(ongoing(), home)
	d.Fault(standin.Provider, sandbox.Fault{Mode: "401", Times: 1})
	d.Advance(time.Hour)
	assert.Equal(t, permission.Accepted, d.load(need).Status)
	assert.Equal(t, 2, d.exchanges())

	d.Fault(standin.Provider, sandbox.Fault{Mode: "429"})
	d.Advance(2 * time.Hour)
	assert.Contains(t, d.load(need).Problem, "fewer calls")

	d.Fault(standin.Provider, sandbox.Fault{Mode: "401", PathPrefix: "/api/meterdata"})
	d.Advance(time.Hour)
	assert.Equal(t, permission.Revoked, d.load(need).Status)
	assert.Equal(t, 3, d.exchanges())
}

func TestHealth(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	target, err := d.Connections.Open(t.Context(), d.A.ID, d.via)
	require.NoError(t, err)
	require.NoError(t, d.Invoker.Check(t.Context(), target))
	d.Fault(standin.Provider, sandbox.Fault{Mode: sandbox.ServerError})
	require.ErrorContains(t, d.Invoker.Check(t.Context(), target), "outage")
}
