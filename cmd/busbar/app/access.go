package app

import (
	"cmp"

	"github.com/busbar-energy/busbar/connectors/openid"
	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/handlers/admin"
	"github.com/busbar-energy/busbar/internal/config"
)

// wireAccess sets up the ways to sign in, and the activity log.
func (a *App) wireAccess() {
	if s := a.Access; s.OIDCIssuer != "" {
		a.Tenants.Ways.NoPasswords = s.OIDCOnly
		a.Tenants.Ways.Provider = &openid.Client{
			Issuer: s.OIDCIssuer, ID: s.OIDCClientID, Secret: s.OIDCClientSecret, RedirectURL: a.PublicURL + admin.SignOnCallback, Log: a.Log, Now: a.Now,
		}
	}
	a.Activity = &activity.Log{DB: a.DB, Now: a.Now, Days: cmp.Or(a.Access.ActivityDays, config.DefaultActivityDays), Kinds: []activity.Kind{
		{Table: "connections", Name: "name", Path: "/connections/"},
		{Table: "data_needs", Name: "spec->>'name'", Path: "/data-needs/"},
		{Table: "meters", Name: "name", Path: "/meters/"},
		{Table: "tariffs", Name: "spec->>'name'", Path: "/tariffs/"},
		{Table: "schedules", Name: "name", Path: "/schedules/"},
		{Table: "permissions", Name: "'Permission'", Path: "/permissions/"},
		{Table: "invoices", Name: "'Invoice'", Path: "/invoices/"},
	}}
}
