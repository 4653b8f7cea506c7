package admin

import (
	"net/url"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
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
	return permission.NeedSpec{
		Type: permission.HistoricalData, Name: text("name"), Description: text("description"), Purpose: text("purpose"),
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
	s.route(admins, "GET /data-needs/new", func(r *request) error {
		return r.show(page.NewNeed(r.form(url.Values{
			"minGranularity": {string(meter.PT15M)}, "maxGranularity": {string(meter.P1D)}, "duration.start": {"-P1Y"}, "duration.end": {"-P1D"},
		})))
	})
	s.route(admins, "POST /data-needs", func(r *request) error {
		need, err := permissions.CreateNeed(r.ctx, r.tenant, needSpec(r), true)
		if err != nil {
			return r.refuse(plain(page.NewNeed), err)
		}
		return r.done("/data-needs/"+need.ID.String(), "The data need is created.")
	})
	s.route(members, "GET /data-needs/:id", func(r *request) error {
		need, err := permissions.Need(r.ctx, r.tenant, r.id())
		if err != nil {
			return err
		}
		offers, err := permissions.Offers(r.ctx, need)
		if err != nil {
			return err
		}
		return r.show(page.Need(need, offers))
	})
	s.route(admins, "POST /data-needs/:id/enabled", func(r *request) error {
		return r.finish(permissions.EnableNeed(r.ctx, r.tenant, r.id(), r.FormValue("enabled") == "true"), "/data-needs/"+r.id().String(), "")
	})
}
