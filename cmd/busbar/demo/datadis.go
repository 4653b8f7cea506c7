package demo

import (
	"context"
	"net/http"
	"net/url"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/datadis"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// DatadisConnection returns the settings of a connection to the sandbox's Datadis.
func DatadisConnection() connection.Edit {
	return connection.Edit{Name: new("Datadis"), Values: connection.Values{"username": datadis.Username, "password": datadis.Password}}
}

// fillDatadis has a Spanish house with solar panels accept a request at Datadis.
func fillDatadis(ctx context.Context, a *app.App, t tenant.ID) error {
	const nif = "12345678Z"
	c := sampleCustomer{name: "customer-1013", need: Need("Solar monitoring", "To show how much you feed into the grid.", meter.Electricity, "-P7D", "P1Y")}
	need, made, err := c.permissions(ctx, a, t)
	if err != nil || (len(made) > 0 && !made[0].Status.Waiting()) {
		return err
	}
	if _, err := ensureConnection(ctx, a, t, datadis.Provider, DatadisConnection()); err != nil {
		return err
	}
	asked, err := a.Permissions.Need(ctx, t, need)
	if err != nil {
		return err
	}
	started, err := a.Permissions.Apply(ctx, permission.Application{
		RegionID: datadis.Provider, Customer: c.name, Needs: []permission.Need{asked},
		Values: connection.Values{"nif": nif, "meteringPointId": datadis.CUPS(31_0000_0000_1012)},
	})
	if err != nil {
		return err
	}
	portal, form := a.SandboxURL.JoinPath(datadis.Provider, connection.AuthorizeURL), url.Values{"nif": {nif}, "decision": {"allow"}}
	if _, _, err := (Customer{}).send(ctx, http.MethodPost, portal.String(), form.Encode(), http.StatusOK); err != nil {
		return err
	}
	if _, err := a.Permissions.Prompt(ctx, datadis.Provider, started.Permissions[0].ID); err != nil {
		return err
	}
	return awaitIdle(ctx, a)
}
