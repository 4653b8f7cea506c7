package connection

import (
	"fmt"
	"maps"
	"strings"
)

func (r reviewer) invoices(in Invoices) {
	r.require(r.Category == Billing, "invoices", "is only for billing")
	style := string(in.Paging.Type)
	if r.all = maps.Clone(r.all); style != "" && in.Paging.Type != ByLink {
		_, taken := r.all[style]
		r.require(!taken, "invoices.paging.type", "needs the name %s, which a field has", style)
		r.require(in.List.uses(style), "invoices.list", "must use {%s}, or every page would be the first", style)
		r.all[style] = ""
	}
	r.endpoint("invoices.list", in.List)
	r.require(in.Paging.Type != ByCursor || in.Paging.Next != "", "invoices.paging.next", "is missing, and paging by cursor needs it")
	r.require(in.Cursor.Field == "" || in.List.uses("from"), "invoices.cursor", "has no effect unless list uses {from}")
	r.require(in.Mapping != "" || in.Files != "", "invoices", "needs a mapping, or files that are the invoices")
	for name, program := range map[string]string{
		"records": in.Records, "id": in.ID, "filter": in.Filter, "mapping": in.Mapping, "files": in.Files,
		"paging.next": in.Paging.Next, "cursor.field": in.Cursor.Field,
	} {
		r.program("invoices."+name, program)
	}
}

// uses reports whether one of the endpoint's templates has the placeholder.
func (e Endpoint) uses(name string) bool {
	return strings.Contains(fmt.Sprint(e.Path, e.Query, e.Headers, e.Body), "{"+name+"}")
}
