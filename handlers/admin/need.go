package admin

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

func needSpec(r *request) permission.NeedSpec {
	text := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	duration := &permission.Duration{
		Type: permission.Relative, Start: text("duration.start"), End: text("duration.end"), Sticky: text("duration.stickyStartCalendarUnit"),
	}
	if bounds := duration.Start + duration.End; bounds != "" && !strings.ContainsAny(bounds, "Pp") {
		duration.Type = permission.Absolute
	}
	var regions *permission.RegionFilter
	if kind := text("regionConnectorFilter.type"); kind != "" {
		regions = &permission.RegionFilter{Type: kind, IDs: r.form(nil).Values["regionConnectorFilter.regionConnectorIds"]}
	}
	return permission.NeedSpec{
		Type: cmp.Or(permission.NeedType(text("type")), permission.HistoricalData), Regions: regions,
		Name: text("name"), Description: text("description"), Purpose: text("purpose"),
		PolicyLink: text("policyLink"), EnergyType: meter.EnergyType(text("energyType")), Duration: duration,
		MinGranularity: meter.Resolution(text("minGranularity")), MaxGranularity: meter.Resolution(text("maxGranularity")),
	}
}

// DataNeeds registers the pages of data needs.
func (s *Site) DataNeeds(permissions *permission.Service) {
	s.route(members, "GET /data-needs", func(r *request) error {
		needs, err := permissions.Needs(r.ctx, r.tenant)
		if err != nil {
			return err
		}
		return r.show(page.Needs(needs))
	})
	var regions []string
	for _, region := range permissions.Regions() {
		regions = append(regions, region.Info().ID)
	}
	needForm := func(previews []permission.Preview) formPage {
		return plain(func(form kit.Form) templ.Component { return page.NewNeed(form, regions, previews) })
	}
	s.route(admins, "GET /data-needs/new", func(r *request) error {
		return r.respond(needForm(nil), r.form(url.Values{
			"type": {string(permission.HistoricalData)}, "duration.start": {"-P1Y"}, "duration.end": {"-P1D"},
			"minGranularity": {string(meter.PT15M)}, "maxGranularity": {string(meter.P1D)},
		}), nil)
	})
	s.route(admins, "POST /data-needs/preview", func(r *request) error {
		previews, err := permissions.Preview(r.ctx, r.tenant, needSpec(r))
		return r.respond(needForm(previews), r.form(nil), err)
	})
	s.route(admins, "POST /data-needs", func(r *request) error {
		need, err := permissions.CreateNeed(r.ctx, r.tenant, needSpec(r), true)
		if err != nil {
			return r.refuse(needForm(nil), err)
		}
		return r.done("/data-needs/"+need.ID.String(), "The data need is created.")
	})
	s.route(members, "GET /data-needs/:id", func(r *request) error {
		need, err := permissions.Need(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		previews, err := permissions.Preview(r.ctx, r.tenant, need.Spec)
		if err != nil {
			return err
		}
		return r.show(page.Need(need, previews))
	})
	s.route(admins, "POST /data-needs/:id/enabled", func(r *request) error {
		return r.finish(permissions.EnableNeed(r.ctx, r.tenant, r.id(), r.FormValue("enabled") == "true"), "/data-needs/"+r.id().String(), "")
	})
	s.route(admins, "POST /data-needs/:id/delete", func(r *request) error {
		return r.finish(permissions.DeleteNeed(r.ctx, r.tenant, r.id()), "/data-needs", "The data need is deleted.")
	})

	s.route(admins, "GET /data-needs/upload", func(r *request) error { return r.show(page.ImportNeeds(kit.Form{}, nil)) })
	s.route(admins, "POST /data-needs/upload", func(r *request) error {
		imported, err := importNeeds(r, permissions)
		return r.respond(plain(func(form kit.Form) templ.Component { return page.ImportNeeds(form, imported) }), kit.Form{}, err)
	})
}

func importNeeds(r *request, permissions *permission.Service) (*permission.ImportedNeeds, error) {
	file, _, err := r.Request().FormFile("file")
	if err != nil {
		return nil, fault.OnField(fault.Invalid, "file", "choose a file")
	}
	data, err := web.ReadAll(file)
	if err != nil {
		return nil, err
	}
	imported, err := permissions.ImportNeeds(r.ctx, r.tenant, data)
	if err != nil {
		return nil, err
	}
	return &imported, nil
}
