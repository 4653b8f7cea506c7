package hub

import (
	"strings"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Password is every test user's.
const Password = "correct horse battery"

// Tenant is a tenant with an admin, a read-write key and a connection to the sandbox's Lakeside utility.
type Tenant struct {
	tenant.Tenant
	Admin   string // e-mail address
	Key     string
	Utility uuid.UUID

	h *Hub
}

func (h *Hub) addTenants() {
	t, ctx := h.t, h.t.Context()
	token, err := h.Tenants.NewSetupToken(ctx)
	require.NoError(t, err)
	h.A, h.B = Tenant{Admin: "admin@alpha.example", h: h}, Tenant{h: h}
	_, err = h.Tenants.SetUp(ctx, token, "Alpha Energy", h.A.Admin, Password)
	require.NoError(t, err)
	h.A.Tenant, err = h.Tenants.ByName(ctx, "Alpha Energy")
	require.NoError(t, err)

	operator := h.A.UserID(h.A.Admin)
	h.B.Tenant, err = h.Tenants.Create(ctx, "Beta Energy", operator)
	require.NoError(t, err)
	h.B.Admin = h.B.AddUser("admin@beta.example", tenant.Admin)
	_, err = h.Tenants.RemoveMember(ctx, h.B.ID, operator)
	require.NoError(t, err)

	for _, each := range []*Tenant{&h.A, &h.B} {
		each.Key = each.AddKey(tenant.ReadWrite)
		c, err := h.Connections.Create(ctx, each.ID, utility.Provider, demo.UtilityConnection(utility.Lakeside))
		require.NoError(t, err)
		each.Utility = c.ID
	}
}

// AddUser makes a member, and returns their address.
func (t Tenant) AddUser(email string, role tenant.Role) string {
	token, err := t.h.Tenants.Invite(t.h.t.Context(), t.ID, email, role)
	require.NoError(t.h.t, err)
	_, err = t.h.Tenants.Accept(t.h.t.Context(), token, Password, "test")
	require.NoError(t.h.t, err)
	return email
}

// UserID returns a member's id.
func (t Tenant) UserID(email string) (id uuid.UUID) {
	require.NoError(t.h.t, t.h.DB.NewRaw("SELECT id FROM users WHERE email = ?", email).Scan(t.h.t.Context(), &id))
	return id
}

// AddKey makes an API key.
func (t Tenant) AddKey(access tenant.Access) string {
	key, err := t.h.Tenants.CreateKey(t.h.t.Context(), t.ID, "Test key", access)
	require.NoError(t.h.t, err)
	return key
}

// Spec returns a need for electricity between two dates, or two periods from today.
func Spec(start, end string) permission.NeedSpec {
	spec := demo.Need("Test need", "To test.", meter.Electricity, start, end)
	if !strings.Contains(start, "P") {
		spec.Duration.Type = permission.Absolute
	}
	return spec
}

// AddNeed makes a data need.
func (t Tenant) AddNeed(spec permission.NeedSpec) uuid.UUID {
	t.h.t.Helper()
	need, err := t.h.Permissions.CreateNeed(t.h.t.Context(), t.ID, spec, true)
	require.NoError(t.h.t, err)
	return need.ID
}

// Request is a permission request whose customer is at the utility's consent screen.
type Request struct {
	ID           uuid.UUID
	Link, Screen string

	tenant   Tenant
	customer demo.Customer
}

// Ask makes a need and a consent link for it, and follows that to the utility.
func (t Tenant) Ask(spec permission.NeedSpec) Request {
	tb, ctx := t.h.t, t.h.t.Context()
	tb.Helper()
	need := t.AddNeed(spec)
	link, err := t.h.Permissions.CreateLink(ctx, t.ID, "customer-"+need.String()[28:], need.String())
	require.NoError(tb, err)
	screen, err := demo.Customer{}.Choose(ctx, link.URL, t.Utility)
	require.NoError(tb, err)
	made, err := t.h.Permissions.List(ctx, t.ID, permission.Filter{NeedID: need}, postgres.Paging{})
	require.NoError(tb, err)
	return Request{ID: made.Items[0].ID, Link: link.URL, Screen: screen, tenant: t}
}

// Decide answers at the utility, and returns the callback's address without going there.
func (r Request) Decide(choice utility.Choice) string {
	h := r.tenant.h
	callback, err := r.customer.Decide(h.t.Context(), r.Screen, choice)
	require.NoError(h.t, err)
	return callback
}

// Accept consents for a sample household (any at foo-bar), returns to Busbar, and waits for the work that follows.
func (r Request) Accept(household string) Request {
	h := r.tenant.h
	h.t.Helper()
	require.Equal(h.t, "OK", h.Callback(r.Decide(utility.Choice{Allow: true, Household: household})))
	h.Settle()
	return r
}

// Load returns the permission as it is now.
func (r Request) Load() permission.Permission {
	h := r.tenant.h
	p, err := h.Permissions.Get(h.t.Context(), r.tenant.ID, r.ID)
	require.NoError(h.t, err)
	return p
}

// Statuses returns the permission's history.
func (r Request) Statuses() (statuses []permission.Status) {
	h := r.tenant.h
	history, err := h.Permissions.History(h.t.Context(), r.Load())
	require.NoError(h.t, err)
	for _, e := range history {
		statuses = append(statuses, e.Status)
	}
	return statuses
}

// Callback opens a callback page, and returns the state that it shows.
func (h *Hub) Callback(address string) string {
	h.t.Helper()
	return h.Visitor().Get(address).Want(200).Page().Find("#outcome").AttrOr("data-state", "")
}

// Connect adds a connection, and returns its id.
func (t Tenant) Connect(provider, name string, values connection.Values) uuid.UUID {
	t.h.t.Helper()
	c, err := t.h.Connections.Create(t.h.t.Context(), t.ID, provider, connection.Edit{Name: &name, Values: values})
	require.NoError(t.h.t, err)
	return c.ID
}

// Installation returns the operator's own place, with a new key.
func (h *Hub) Installation() Tenant {
	t := Tenant{ID: tenant.Installation, Admin: h.A.Admin, h: h}
	t.Key = t.AddKey(tenant.ReadWrite)
	return t
}

// AddFooBar connects the tenant to the sandbox's foo-bar administrator, and returns the connection's id.
func (t Tenant) AddFooBar() uuid.UUID {
	return t.Connect(foobar.Provider, *demo.FooBarConnection().Name, demo.FooBarConnection().Values)
}

// Apply makes a need and a request for it at foo-bar, for a metering point, and waits for the sending. AddFooBar must have been called.
func (t Tenant) Apply(spec permission.NeedSpec, meteringPoint string) Request {
	tb, ctx := t.h.t, t.h.t.Context()
	tb.Helper()
	need, err := t.h.Permissions.Need(ctx, t.ID, t.AddNeed(spec))
	require.NoError(tb, err)
	started, err := t.h.Permissions.Apply(ctx, permission.Application{
		RegionID: foobar.Provider, Customer: "customer-" + meteringPoint, Needs: []permission.Need{need}, Values: connection.Values{"meteringPointId": meteringPoint},
	})
	require.NoError(tb, err)
	t.h.Settle()
	return Request{ID: started.Permissions[0].ID, Screen: started.URL.String(), tenant: t, customer: demo.Customer{MeteringPoint: meteringPoint}}
}
