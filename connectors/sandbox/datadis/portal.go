package datadis

import (
	_ "embed" // for the portal
	"net/http"
	"strings"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed portal.html
var portalSource string

var portalPage = web.Page(portalSource)

// portal asks for a NIF on GET, and takes one decision for all its pending requests on POST.
func (p *Platform) portal(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		web.Render(w, http.StatusOK, portalPage, struct{}{})
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, web.MaxBody)
	if err := p.Decide(strings.ToUpper(strings.TrimSpace(r.PostFormValue("nif"))), r.PostFormValue("decision") == "allow"); err != nil {
		web.Tell(w, http.StatusNotFound, web.Notice{Title: "Nothing to decide", Text: err.Error()})
		return
	}
	web.Tell(w, http.StatusOK, web.Notice{Title: "Your answer is saved", Text: "Go back to the page that sent you here."})
}
