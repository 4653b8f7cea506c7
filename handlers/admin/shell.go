package admin

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/views/kit"
)

type menuItem struct {
	who         audience
	label, href string
	icon        kit.IconName
}

var menu = []struct {
	label string
	items []menuItem
}{
	{"", []menuItem{
		{members, "Dashboard", "/", kit.IconDashboard},
		{readers, "Attention", "/attention", kit.IconAlert},
		{members, "Permissions", "/permissions", kit.IconShield},
		{readers, "Approvals", "/approvals", kit.IconClipboard},
		{members, "Commands", "/commands", kit.IconSend},
		{members, "Meters", "/meters", kit.IconMeter},
		{readers, "Prices", "/prices", kit.IconTrend},
	}},
	{"Billing", []menuItem{
		{members, "Costs", "/costs", kit.IconTrend},
		{members, "Tariffs", "/tariffs", kit.IconClipboard},
		{members, "Invoices", "/invoices", kit.IconReceipt},
		{members, "Findings", "/findings", kit.IconSearch},
		{members, "Inbox", "/inbox", kit.IconInbox},
		{members, "Suppliers", "/suppliers", kit.IconBuilding},
	}},
	{"Sources", []menuItem{
		{members, "Data needs", "/data-needs", kit.IconClipboard},
		{members, "Data sources", "/data-sources", kit.IconActivity},
		{readers, "Connections", "/connections", kit.IconPlug},
		{readers, "Files", "/files", kit.IconFile},
		{readers, "Invocations", "/invocations", kit.IconSend},
		{readers, "Schedules", "/schedules", kit.IconClock},
		{members, "Health", "/health", kit.IconHeart},
		{readers, "Calls", "/calls", kit.IconActivity},
	}},
	{"Events", []menuItem{
		{readers, "Event log", "/events", kit.IconClock},
		{readers, "Event types", "/event-definitions", kit.IconBook},
		{readers, "Destinations", "/destinations", kit.IconSend},
		{readers, "Dead letters", "/dead-letters", kit.IconAlert},
	}},
	{"Access", []menuItem{
		{admins, "Users", "/users", kit.IconUsers},
		{members, "Connect button", "/button", kit.IconPlug},
		{admins, "Logo", "/brand", kit.IconBuilding},
		{editors, "API keys", "/keys", kit.IconKey},
		{editors, "Activity", "/activity", kit.IconClock},
		{users, "API", "/api-docs", kit.IconBook},
	}},
	{"Installation", []menuItem{
		{operators, "Tenants", "/tenants", kit.IconBuilding},
		{operators, "Providers", "/providers", kit.IconInbox},
		{operators, "Jobs", "/jobs", kit.IconActivity},
	}},
}

// dress puts what surrounds a signed-in user's page into the request's context.
func (r *request) dress() error {
	req := r.Request()
	shell := kit.Shell{User: r.session.User.Email, TenantName: r.session.TenantName, CanEdit: editors.admits(r.session)}
	if readers.admits(r.session) {
		shell.TenantID = r.tenant.String()
	}
	for _, m := range r.session.Memberships {
		shell.Tenants = append(shell.Tenants, kit.Option{Value: m.TenantID.String(), Label: m.TenantName})
	}
	for _, group := range menu {
		nav := kit.NavGroup{Label: group.label}
		for _, item := range group.items {
			if item.who.admits(r.session) {
				current := strings.HasPrefix(req.URL.Path+"/", item.href+"/")
				nav.Items = append(nav.Items, kit.NavItem{Label: item.label, Href: item.href, Icon: item.icon, Current: current})
			}
		}
		if nav.Items != nil {
			shell.Nav = append(shell.Nav, nav)
		}
	}
	if zone, err := r.Cookie("tz"); err == nil {
		name, _ := url.PathUnescape(zone.Value)
		shell.Zone = calendar.ZoneOrUTC(name)
	}
	if req.Method == http.MethodGet && req.Header.Get("HX-Request") == "" {
		if flashes := r.cookie.Flashes(); len(flashes) > 0 {
			shell.Flash, _ = flashes[len(flashes)-1].(string)
			if err := r.cookie.Save(req, r.Response()); err != nil {
				return err
			}
		}
	}
	r.ctx = kit.WithShell(r.ctx, shell)
	r.SetRequest(req.WithContext(r.ctx))
	return nil
}
