package connection

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/mapping"
)

// reviewer finds the flaws that a JSON Schema cannot express.
type reviewer struct {
	*flaws
	Provider
	decoders []string
	// settings are sample values for the placeholders that may be shown, and all for those that a request may use.
	settings, all Values
}

func (c *Catalogue) review(p Provider, found *flaws) {
	r := reviewer{flaws: found, Provider: p, decoders: c.decoders, settings: p.Placeholders(p.SampleSettings())}
	r.all = Values{"from": "", "to": "", "lastDay": ""}
	for i, f := range p.Fields {
		_, taken := r.all[f.Name]
		r.require(!taken, fmt.Sprintf("fields.%d.name", i), "%s is taken", f.Name)
		r.require(f.Type != SelectField || len(f.Options) > 0, fmt.Sprintf("fields.%d.options", i), "is missing")
		r.require(!f.Secret() || f.Default == "", fmt.Sprintf("fields.%d.default", i), "a secret has no default")
		_, err := regexp.Compile(f.Pattern)
		r.require(err == nil, fmt.Sprintf("fields.%d.pattern", i), "must be a regular expression: %v", err)
		r.all[f.Name] = ""
	}
	maps.Copy(r.all, r.settings)

	r.require(c.builtIn == nil || (p.Category == Grid) == (c.builtIn[p.ID].Category == Grid), "category", "grid is the category of the built-in regions, and only theirs")
	r.require(c.builtIn == nil || (p.Category == Destination) == (c.builtIn[p.ID].Category == Destination), "category", "destination is only for the built-in destinations")
	r.require(c.builtIn == nil || (p.Category == Readings) == (c.builtIn[p.ID].Category == Readings), "category", "readings is only for the built-in readings service")
	r.require((p.Category == Readings) == (p.Forwarding != nil), "forwarding", "and the category readings need each other")
	r.require(p.Auth.Type != OAuthCode || p.Category == Grid, "auth.type", "oauth2-code is only for regions")
	r.require(p.Auth.Type != APIKey || (p.Auth.Header == "") != (p.Auth.Query == ""), "auth", "api-key needs either header or query")
	r.require(!p.Auth.UsesTokenURL() || p.URLs[TokenURL] != "", "urls.token", "is missing, and OAuth 2 needs it")
	for name, template := range p.URLs {
		r.template("urls."+name, template, r.settings)
		_, err := p.url(name, p.SampleSettings())
		r.require(err == nil, "urls."+name, "must be a web address")
	}
	r.templates("headers", p.Headers)
	if p.Check != nil {
		r.endpoint("check", *p.Check)
	}
	r.login(p.Auth)
	r.program("errors", p.Errors)
	if p.Invoices != nil {
		r.invoices(*p.Invoices)
	}
	if p.Series != nil {
		r.series(*p.Series)
	}
	r.resources()
	shipped, builtIn := c.builtIn[p.ID]
	hasOwnDriver := c.builtIn == nil || (builtIn && shipped.Series == nil && shipped.Invoices == nil && shipped.Check == nil && shipped.Resources == nil)
	r.require(p.URLs != nil || (hasOwnDriver && shipped.URLs == nil), "urls", "is missing")
	r.require(p.Series != nil || p.Invoices != nil || p.Check != nil || p.Resources != nil || p.Category == Grid || hasOwnDriver,
		"series", "is missing; a provider needs a series, invoices, resources or a check")
}

func (r reviewer) require(ok bool, path, format string, args ...any) {
	if !ok {
		r.add(path, format, args...)
	}
}

func (r reviewer) template(path, template string, known Values) {
	for _, name := range placeholder.FindAllString(template, -1) {
		_, ok := known[name[1:len(name)-1]]
		r.require(ok, path, "%s is no field that can be used here", name)
	}
}

func (r reviewer) templates(path string, templates map[string]string) {
	for name, template := range templates {
		r.template(path+"."+name, template, r.all)
	}
}

func (r reviewer) zone(path, template string) {
	_, err := calendar.Zone(r.settings.Expand(template, nil))
	r.require(template == "" || err == nil, path, "must be a time zone such as Europe/Prague")
}

func (r reviewer) series(s Series) {
	r.require(r.Category == MarketData || r.Category == OpenData, "series", "is only for market-data and open-data")
	for name, template := range map[string]string{"key": s.Key, "name": s.Name, "market": s.Market, "currency": s.Currency, "unit": s.Unit} {
		r.template("series."+name, template, r.settings)
	}
	r.zone("series.timeZone", cmp.Or(s.TimeZone, "none"))
	r.zone("series.marketZone", s.MarketZone)
	for i, e := range s.Endpoints {
		path := fmt.Sprintf("series.endpoints.%d", i)
		r.endpoint(path, e)
		r.require((e.Mapping == "") != (e.Decoder == ""), path, "needs either mapping or decoder")
	}
}

func (r reviewer) endpoint(path string, e Endpoint) {
	r.require(e.URL == "" || r.URLs[e.URL] != "", path+".url", "is not one of urls")
	r.template(path+".path", e.Path, r.all)
	r.template(path+".body", e.Body, r.all)
	r.templates(path+".query", e.Query)
	r.templates(path+".headers", e.Headers)
	r.zone(path+".dateZone", e.DateZone)
	r.require(e.Since == "" || e.Since.Valid(), path+".since", "is not a date")
	r.require(e.Until == "" || (e.Until.Valid() && e.Since <= e.Until), path+".until", "must be a date that is not before since")
	r.require(e.Decoder == "" || slices.Contains(r.decoders, e.Decoder), path+".decoder", "must be one of %v", r.decoders)
	r.program(path+".mapping", e.Mapping)
}

func (r reviewer) program(path, program string) {
	if program != "" {
		err := mapping.Check(program)
		r.require(err == nil, path, "%v", err)
	}
}

func (r reviewer) login(a Auth) {
	r.require((a.Type == Login) == (a.Login != nil), "auth.login", "and the type login need each other")
	if a.Login != nil {
		r.endpoint("auth.login", *a.Login)
		r.require(a.Token != "", "auth.token", "is missing, and a login needs it")
		r.require(a.Header == "" || a.Query == "", "auth", "login takes either header or query")
		r.program("auth.token", a.Token)
	}
}

// SampleSettings returns a plausible value for each field, to try a definition without a connection.
func (p Provider) SampleSettings() Values {
	values := Values{}
	for _, f := range p.Fields {
		sample := cmp.Or(map[FieldType]string{URLField: "https://example.com", ZoneField: "UTC"}[f.Type], "sample")
		if len(f.Options) > 0 {
			sample = f.Options[0]
		}
		values[f.Name] = cmp.Or(f.Default, sample)
	}
	return values
}
