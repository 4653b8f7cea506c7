package api

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// List is one page of any list.
type List[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"Pass as after to get the next page; null on the last"`
}

// Paging are the parameters of any list.
type Paging struct {
	After string `query:"after"`
	Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// LongPaging are the parameters of a list of intervals.
type LongPaging struct {
	After string `query:"after"`
	Limit int    `query:"limit" minimum:"1" maximum:"100000" default:"10000"`
}

// ByName are the parameters of a list in which a script can look a record up.
type ByName struct {
	Paging
	Name string `query:"name" doc:"Only those of this name, whatever its letter case"`
}

// named keeps the items of a name, or all for an empty one.
func named[T any](all []T, name string, nameOf func(T) string) []T {
	return slices.DeleteFunc(all, func(item T) bool { return name != "" && !strings.EqualFold(nameOf(item), strings.TrimSpace(name)) })
}

// ByID is the parameter of a route about one record.
type ByID struct {
	Text string `path:"id"`
}

func (b ByID) id() uuid.UUID { return web.ID(b.Text) }

func list[From, To any](page postgres.Page[From], convert func(From) To) List[To] {
	out := List[To]{Items: each(page.Items, convert)}
	if page.Next != "" {
		out.Next = &page.Next
	}
	return out
}

// slice pages a short list that is held whole. The cursor is the id of the last item.
func slice[From, To any](all []From, p Paging, id func(From) string, convert func(From) To) (List[To], error) {
	for found := p.After == ""; !found; all = all[1:] {
		if len(all) == 0 {
			return List[To]{}, postgres.ErrBadCursor
		}
		found = id(all[0]) == p.After
	}
	page := postgres.Page[From]{Items: all}
	if len(all) > p.Limit {
		page = postgres.Page[From]{Items: all[:p.Limit], Next: id(all[p.Limit-1])}
	}
	return list(page, convert), nil
}

// each never returns nil, so that an empty list is [] in JSON.
func each[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func same[T any](value T) T { return value }
