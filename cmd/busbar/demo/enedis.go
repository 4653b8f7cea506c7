package demo

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/enedis"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// EnedisConnection returns the settings of a connection to the sandbox's Enedis.
func EnedisConnection() connection.Edit {
	return connection.Edit{Name: new("Enedis"), Values: connection.Values{"clientId": enedis.ClientID, "clientSecret": enedis.ClientSecret}}
}

// registerAtEnedis tells the stand-in where customers return to, which can differ at each start.
func registerAtEnedis(ctx context.Context, a *app.App) error {
	form := url.Values{"url": {a.Permissions.CallbackURL(enedis.Provider)}}
	_, _, err := Customer{}.send(ctx, http.MethodPost, a.SandboxURL.JoinPath("_control", enedis.Provider, "register").String(), form.Encode(), http.StatusSeeOther)
	return err
}

// fillEnedis has a French household with solar panels consent.
func fillEnedis(ctx context.Context, a *app.App, t tenant.ID) error {
	c := sampleCustomer{name: "customer-2001", need: Need("Solar check", "To see how much of your own power you use.", meter.Electricity, "-P5D", "P1Y")}
	need, made, err := c.permissions(ctx, a, t)
	if err != nil || slices.ContainsFunc(made, func(p permission.Permission) bool { return !p.Status.Waiting() || p.Progress.Answered }) {
		return err
	}
	via, err := ensureConnection(ctx, a, t, enedis.Provider, EnedisConnection())
	if err != nil {
		return err
	}
	link, err := a.Permissions.CreateLink(ctx, t, c.name, need.String())
	if err != nil {
		return err
	}
	// The stand-in shares a PRM only once, so each attempt has its own.
	return Customer{Origin: a.LocalURL}.Answer(ctx, link.URL, via, allow("", fmt.Sprintf("2100000020%03d0", len(made)+1)))
}
