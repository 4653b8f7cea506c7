package admin

import (
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/busbar-energy/busbar/views/page"
)

// APIDocs registers the page that lists the operations of a finished OpenAPI document.
func (s *Site) APIDocs(spec *huma.OpenAPI) {
	var groups []page.OperationGroup
	for _, path := range slices.Sorted(maps.Keys(spec.Paths)) {
		item := spec.Paths[path]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil {
				continue
			}
			var query []string
			for _, p := range op.Parameters {
				if p.In == "query" {
					query = append(query, p.Name)
				}
			}
			i := slices.IndexFunc(groups, func(g page.OperationGroup) bool { return g.Name == op.Tags[0] })
			if i < 0 {
				i, groups = len(groups), append(groups, page.OperationGroup{Name: op.Tags[0]})
			}
			groups[i].Operations = append(groups[i].Operations, page.Operation{Method: op.Method, Path: path, Summary: op.Summary, Parameters: strings.Join(query, ", ")})
		}
	}
	s.route(users, "GET /api-docs", func(r *request) error { return r.show(page.APIDocs(s.publicURL, groups)) })
}
