package foobar

import (
	_ "embed" // for the portal
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed portal.html
var portalSource string

var portalPage = web.Page(portalSource)

// authorize shows a state's pending requests on GET, and takes one decision for all on POST.
func (a *Administrator) authorize(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, web.MaxBody)
	state := r.URL.Query().Get("state")
	status := map[string]string{"allow": accepted, "deny": rejected}[r.PostFormValue("decision")]

	a.mu.Lock()
	defer a.mu.Unlock()
	var open []request
	for _, req := range a.requests {
		if req.State == state && req.Status == pending {
			open = append(open, req)
		}
	}
	slices.SortFunc(open, func(a, b request) int { return strings.Compare(a.ID, b.ID) })
	switch {
	case len(open) == 0:
		web.Tell(w, http.StatusNotFound, web.Notice{
			Title: "Nothing to decide",
			Text:  "No request is waiting here. It may have been answered already, or be on its way: reload this page in a moment.",
		})
	case r.Method != http.MethodPost:
		web.Render(w, http.StatusOK, portalPage, open)
	case status == "":
		web.Tell(w, http.StatusBadRequest, web.Notice{Title: "This request is not valid", Text: "decision must be allow or deny"})
	default:
		a.decide(w, r, open, status)
	}
}

func (a *Administrator) decide(w http.ResponseWriter, r *http.Request, open []request, status string) {
	for i := range open {
		open[i].Status = status
	}
	callback, err := url.Parse(open[0].Callback)
	if err == nil {
		err = a.commit(open...)
	}
	if err != nil {
		web.Tell(w, http.StatusInternalServerError, web.Notice{Title: "Your decision was not saved", Text: err.Error()})
		return
	}
	result := url.Values{"state": {open[0].State}}
	if status == rejected {
		result.Set("error", rejected)
	}
	web.SendBack(w, r, *callback, result)
}
