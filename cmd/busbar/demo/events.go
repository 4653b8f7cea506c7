package demo

import (
	"context"
	"fmt"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

type visit struct {
	Site    string `json:"site"`
	Purpose string `json:"purpose"`
	Minutes int    `json:"minutes,omitempty"`
}

const siteVisited event.Type[visit] = "site.visited"

const visitSchema = `{"type": "object", "required": ["site", "purpose"], "properties": {
	"site": {"type": "string"}, "purpose": {"enum": ["audit", "installation", "repair"]}%s}}`

// fillEvents defines a type of the tenant's own, and publishes events of both its versions.
func fillEvents(ctx context.Context, a *app.App, t tenant.ID) error {
	d, err := a.Events.Definition(ctx, t, string(siteVisited))
	if fault.KindOf(err) == fault.NotFound {
		d = event.Definition{Name: string(siteVisited), Topic: "field-work", Description: "A technician has been at a customer's site."}
		d, err = a.Events.AddDefinition(ctx, t, d, fmt.Appendf(nil, visitSchema, ""))
	}
	if err == nil && d.Version == 1 {
		_, err = a.Events.AddVersion(ctx, t, d.Name, fmt.Appendf(nil, visitSchema, `, "minutes": {"type": "integer", "minimum": 1}`))
	}
	if err != nil {
		return err
	}
	for i, v := range []visit{{"bakery", "audit", 0}, {"school", "audit", 0}, {"bakery", "installation", 240}, {"school", "repair", 45}} {
		draft := siteVisited.New(v).WithKey(v.Site).WithHeader("source", "dispatch")
		if v.Minutes == 0 {
			draft = draft.WithVersion(1)
		}
		if _, err := a.Events.Submit(ctx, t, draft, fmt.Sprint("demo-visit-", i)); err != nil {
			return err
		}
	}
	return nil
}
