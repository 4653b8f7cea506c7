package enedis

import (
	"cmp"
	_ "embed" // for the portal
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed portal.html
var portalSource string

var (
	portalPage      = web.Page(portalSource)
	prmPattern      = regexp.MustCompile(`^\d{14}$`)
	durationPattern = regexp.MustCompile(`^P\d{1,4}D$`)
)

// holder returns the autorisation_id of a PRM's holder.
func holder(prm string) int64 {
	id, _ := strconv.ParseInt(prm[:13], 10, 64) // PRMs are digits
	return id
}

func (d *DataConnect) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	days, _ := strconv.Atoi(strings.Trim(query.Get("duration"), "PD")) // zero is refused below
	fresh := fmt.Sprintf("14%011d0", len(d.consents)+1)
	prm, decision := cmp.Or(r.PostFormValue("account"), fresh), r.PostFormValue("decision")
	refuse := func(why string) {
		web.Tell(w, http.StatusBadRequest, web.Notice{Title: "This request is not valid", Text: why})
	}
	callback, err := web.Loopback("url", d.redirect)
	result := url.Values{"state": {query.Get("state")}}
	switch {
	case query.Get("client_id") != ClientID || query.Get("response_type") != "code":
		refuse("client_id must be the application's, and response_type must be code.")
	case query.Get("state") == "" || len(query.Get("state")) > 100 || query.Has("redirect_uri"):
		refuse("state must have 1 to 100 characters, and there must be no redirect_uri.")
	case !durationPattern.MatchString(query.Get("duration")) || days < 1 || days > 1096:
		refuse("duration must be a number of days, up to three years.")
	case err != nil:
		refuse("The application has no redirect URL. Register the connection's callback address on the sandbox's first page.")
	case r.Method != http.MethodPost:
		web.Render(w, http.StatusOK, portalPage, struct {
			Days int
			PRM  string
		}{days, fresh})
	case decision == "deny":
		result.Set("error", "access_denied")
		web.SendBack(w, r, *callback, result)
	case decision != "allow" || !prmPattern.MatchString(prm):
		refuse("Allow or deny, for a PRM of 14 digits.")
	case d.live(d.consents[prm]):
		refuse("This meter is shared with the application already.")
	default:
		if err := d.commit(change{Consent: consent{PRM: prm, From: d.now(), To: d.now().AddDate(0, 0, days)}}); err != nil {
			web.Tell(w, http.StatusInternalServerError, web.Notice{Title: "Your decision was not saved", Text: err.Error()})
			return
		}
		result.Set("autorisation_id", strconv.FormatInt(holder(prm), 10))
		web.SendBack(w, r, *callback, result)
	}
}
