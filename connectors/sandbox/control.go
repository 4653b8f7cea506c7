package sandbox

import (
	"cmp"
	_ "embed" // for the index page
	"encoding/json"
	"errors"
	"html/template"
	"net/http"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed index.html
var indexSource string

var indexPage = web.Page(indexSource)

// faultSettings is a Fault as JSON and forms spell it.
type faultSettings struct {
	Mode       Mode        `json:"mode"`
	Times      json.Number `json:"times"`
	PathPrefix string      `json:"pathPrefix"`
	Delay      string      `json:"delay"`
	RetryAfter string      `json:"retryAfter"`
}

// control serves the switches that every provider has, and passes the rest to the stand-in.
func (p *provider) control() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", p.standIn.Control())
	mux.Handle("POST /fault", web.Switch(func(s faultSettings) error {
		times, timesErr := strconv.Atoi(cmp.Or(s.Times.String(), "0"))
		delay, delayErr := time.ParseDuration(cmp.Or(s.Delay, "0"))
		retryAfter, retryErr := time.ParseDuration(cmp.Or(s.RetryAfter, "0"))
		if err := errors.Join(timesErr, delayErr, retryErr); err != nil {
			return err
		}
		return p.setFault(Fault{Mode: s.Mode, Times: times, PathPrefix: s.PathPrefix, Delay: delay, RetryAfter: retryAfter})
	}))
	mux.Handle("POST /clear-fault", web.Switch(func(struct{}) error {
		p.clearFault()
		return nil
	}))
	mux.HandleFunc("GET /requests", func(w http.ResponseWriter, _ *http.Request) {
		web.JSON(w, http.StatusOK, p.recentRequests())
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func (s *Sandbox) index(w http.ResponseWriter, _ *http.Request) {
	type section struct {
		ID, Title string
		Panel     template.HTML
		Fault     Fault
		Modes     []Mode
	}
	var sections []section
	for _, p := range s.providers {
		panel, err := p.standIn.Panel()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		sections = append(sections, section{p.id, p.title, panel, p.currentFault(), modes})
	}
	web.Render(w, http.StatusOK, indexPage, sections)
}
