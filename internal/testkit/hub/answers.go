package hub

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
)

// Unworked serves an App that does no work of its own and whose clock stands at now, so that its answers show only the data.
func Unworked(t testing.TB, options app.Options, now time.Time) (address string) {
	t.Helper()
	options.Now = func() time.Time { return now }
	a, err := app.New(t.Context(), options)
	require.NoError(t, err)
	server := httptest.NewServer(a.Router)
	t.Cleanup(server.Close)
	return server.URL
}

// Answers calls every GET route of /openapi.json, with the first few records of the list that leads to it.
// It returns the bodies of those that answer 200, by their address, and the routes that never did.
// The query gives the values of required parameters, and of from and to.
func Answers(c *Client, query url.Values, records int) (bodies map[string]string, unanswered []string) {
	c.t.Helper()
	type parameter struct {
		Name, In string
		Required bool
	}
	routes := JSON[struct {
		Paths map[string]struct {
			Get *struct{ Parameters []parameter }
		}
	}](c.Get("/openapi.json").Want(http.StatusOK)).Paths

	bodies, ids := map[string]string{}, map[string][]string{}
	order := slices.Sorted(maps.Keys(routes)) // a list comes before its records, and invoices before their attachments
	late := func(route string) int { return strings.Count(route, "/attachments/") }
	slices.SortStableFunc(order, func(a, b string) int { return late(a) - late(b) })
	for _, route := range order {
		if routes[route].Get == nil {
			continue
		}
		values := url.Values{}
		for _, p := range routes[route].Get.Parameters {
			if p.In == "query" && (p.Required || strings.HasSuffix(route, "/readings") || strings.HasSuffix(route, "-prices")) && query.Has(p.Name) {
				values[p.Name] = query[p.Name]
			}
		}
		paths, answered := []string{route}, false
		if list, rest, ok := strings.Cut(route, "/{"); ok {
			_, rest, _ = strings.Cut(rest, "}")
			paths = nil
			for _, id := range ids[list][:min(records, len(ids[list]))] {
				paths = append(paths, list+"/"+url.PathEscape(id)+rest)
			}
		}
		for _, path := range paths {
			address := strings.TrimSuffix(path+"?"+values.Encode(), "?")
			reply := c.Get(address)
			require.Less(c.t, reply.Status, http.StatusInternalServerError, address)
			if reply.Status != http.StatusOK {
				continue
			}
			bodies[address], answered = reply.Body, true
			var found struct {
				Items       []struct{ ID, Name string }
				Attachments []struct{ ID string }
			}
			_ = json.Unmarshal([]byte(reply.Body), &found) // most answers hold neither
			for _, item := range found.Items {
				ids[route] = append(ids[route], cmp.Or(item.ID, item.Name))
			}
			for _, attachment := range found.Attachments {
				ids["/v1/attachments"] = append(ids["/v1/attachments"], attachment.ID)
			}
		}
		if !answered {
			unanswered = append(unanswered, route)
		}
	}
	return bodies, unanswered
}
