package api

import (
	"context"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// Provider is an outside system that can be connected to.
type Provider struct {
	ID          string              `json:"id"`
	Name        string              `json:"name"`
	Category    connection.Category `json:"category"`
	Description string              `json:"description"`
	Fields      []connection.Field  `json:"fields"`
	BuiltIn     bool                `json:"builtIn"`
	Retired     bool                `json:"retired"`
	Definition  string              `json:"definition,omitempty" doc:"Only for the operator"`
}

// ProviderRequest is a new provider.
type ProviderRequest struct {
	Definition string `json:"definition" doc:"YAML or JSON text, by /provider.schema.json"`
}

// ProviderChange is a change to a provider. What is left out stays as it is.
type ProviderChange struct {
	Definition *string `json:"definition,omitempty" doc:"Empty restores a built-in one"`
	Retired    *bool   `json:"retired,omitempty"`
}

// PreviewRequest is a definition and a reply to try it on.
type PreviewRequest struct {
	ProviderRequest
	Reply string `json:"reply"`
}

// Preview is what a definition makes of a reply.
type Preview struct {
	Series  string          `json:"series,omitempty"`
	Unit    string          `json:"unit,omitempty"`
	Points  []PreviewPoint  `json:"points,omitzero" required:"false" doc:"Of a definition with a series"`
	Records []PreviewRecord `json:"records,omitzero" required:"false" doc:"Of a definition with invoices"`
}

// PreviewPoint is one interval of a Preview.
type PreviewPoint struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Price *string   `json:"price" doc:"null if there will never be one"`
}

func toProvider(p connection.Provider) Provider {
	return Provider{p.ID, p.Name, p.Category, p.Description, append([]connection.Field{}, p.Fields...), p.BuiltIn, p.Retired, p.Source}
}

// Providers registers the routes of the catalogue.
func (a *API) Providers(connections *connection.Service, prices *price.Service, bills *billing.Service) {
	const tag = "Providers"
	route(a, tag, "GET /providers", "List providers", func(ctx context.Context, t tenant.ID, in *Paging) (List[Provider], error) {
		all, err := connections.Providers(ctx)
		if err != nil {
			return List[Provider]{}, err
		}
		if t != tenant.Installation {
			all = slices.DeleteFunc(all, func(p connection.Provider) bool { return !p.OpenTo(t) })
			for i := range all {
				all[i].Source = ""
			}
		}
		return slice(all, *in, func(p connection.Provider) string { return p.ID }, toProvider)
	})

	a = a.only(operatorKeys)
	route(a, tag, "POST /providers", "Add a provider", func(ctx context.Context, _ tenant.ID, in *struct{ Body ProviderRequest }) (Provider, error) {
		p, err := connections.AddProvider(ctx, in.Body.Definition)
		return toProvider(p), err
	})

	route(a, tag, "PATCH /providers/{id}", "Change a provider", func(ctx context.Context, _ tenant.ID, in *struct {
		ByID
		Body ProviderChange
	}) (Provider, error) {
		p, err := connections.Provider(ctx, in.Text)
		if err == nil && in.Body.Definition != nil {
			p, err = connections.EditProvider(ctx, p.ID, *in.Body.Definition)
		}
		if err == nil && in.Body.Retired != nil {
			p, err = connections.RetireProvider(ctx, p.ID, *in.Body.Retired)
		}
		return toProvider(p), err
	})

	route(a, tag, "DELETE /providers/{id}", "Retire a provider", func(ctx context.Context, _ tenant.ID, in *ByID) (Provider, error) {
		p, err := connections.RetireProvider(ctx, in.Text, true)
		return toProvider(p), err
	})

	route(a, tag, "POST /providers/preview", "Try a definition on a reply", func(ctx context.Context, _ tenant.ID, in *struct{ Body PreviewRequest }) (Preview, error) {
		p, err := connections.Parse(in.Body.Definition)
		if err != nil {
			return Preview{}, err
		}
		if p.Invoices != nil {
			records, err := bills.Try(ctx, p, []byte(in.Body.Reply))
			return Preview{Records: each(records, toPreviewRecord)}, err
		}
		tried, err := prices.Try(ctx, p, []byte(in.Body.Reply))
		return Preview{tried.Series.Key, tried.Series.UnitIn(tried.Series.Currency), each(tried.Points, func(p price.Point) PreviewPoint {
			return PreviewPoint{p.Start, p.End, map[bool]*string{false: new(p.Value.String())}[p.Void]}
		}), nil}, err
	})
}
