package demo

import (
	"context"
	"errors"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/receiver"
	"github.com/busbar-energy/busbar/connectors/webhook"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// fillDestinations adds a webhook that works, and one that finds each of its few events too large, to show dead letters.
func fillDestinations(ctx context.Context, a *app.App, t tenant.ID) error {
	connect := func(name, path, events, filter string) error {
		_, err := ensureConnection(ctx, a, t, webhook.Provider, connection.Edit{Name: &name, Values: connection.Values{
			"url": a.SandboxURL.JoinPath(receiver.Provider, path).String(), "events": events, "filter": filter, //nolint:gosec // our own paths
		}})
		return err
	}
	return errors.Join(
		connect("CRM: accepted consents", "crm", "permission.status", `.data.status == "ACCEPTED"`),
		connect("Old helpdesk", "status/413", "permission.status", `.data.status | IN("REJECTED", "REVOKED", "FULFILLED")`),
	)
}
