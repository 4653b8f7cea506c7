package admin

import (
	"encoding/csv"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// ConsentLinks registers the making of consent links.
func (s *Site) ConsentLinks(permissions *permission.Service) {
	linkPage := func(r *request, links []permission.Link) formPage {
		return func(form kit.Form) (templ.Component, error) {
			needs, err := permissions.Needs(r.ctx, r.tenant)
			made := page.MadeLinks{Links: links, CSV: linkSheet(links, ','), Tabbed: linkSheet(links, '\t')}
			return page.NewLink(slices.DeleteFunc(needs, func(n permission.Need) bool { return !n.Enabled }), made, form), err
		}
	}
	s.route(admins, "GET /consent-links/new", func(r *request) error { return r.respond(linkPage(r, nil), r.form(nil), nil) })
	s.route(admins, "POST /consent-links", func(r *request) error {
		links, err := permissions.CreateLinks(r.ctx, r.tenant, distinctLines(r.FormValue("connectionId")), r.FormValue("dataNeedId"))
		return r.respond(linkPage(r, links), kit.Form{Values: url.Values{"dataNeedId": {r.FormValue("dataNeedId")}}}, err)
	})
}

// distinctLines returns the trimmed lines that are not blank, each once.
func distinctLines(text string) (lines []string) {
	seen := map[string]bool{"": true}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !seen[line] {
			lines, seen[line] = append(lines, line), true
		}
	}
	return lines
}

func linkSheet(links []permission.Link, separator rune) string {
	rows := [][]string{{"connectionId", "url", "expiresAt"}}
	for _, link := range links {
		rows = append(rows, []string{web.Cell(link.Customer), link.URL, link.ExpiresAt.Format(time.RFC3339)})
	}
	var text strings.Builder
	out := csv.NewWriter(&text)
	out.Comma = separator
	_ = out.WriteAll(rows) // a Builder never fails
	return text.String()
}
