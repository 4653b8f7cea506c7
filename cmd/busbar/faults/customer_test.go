package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"

	"github.com/stretchr/testify/assert"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

// customer is one who has been through the consent pages.
type customer struct {
	name, provider string
	choice         utility.Choice // at foo-bar, its account is the metering point
	told           string         // the last page's OK, DENIED or PENDING, or that the link was answered
	codes          []string       // the authorization codes that they brought
}

const answered = "answered"

var outcome = regexp.MustCompile(`data-state="(\w+)"`)

// consent plays a customer, who reloads a page that fails, and starts again from their link when a page tells them to.
func (l *load) consent(desk, n int, random *rand.Rand) {
	c := &customer{
		name: fmt.Sprintf("customer-%d-%d", desk, n), provider: []string{utility.Provider, utility.Provider, foobar.Provider}[desk],
		choice: utility.Choice{Allow: random.IntN(8) > 0, Household: "house", Account: fmt.Sprintf("1%d%06d", desk, n)},
	}
	var browser demo.Customer
	if c.provider == foobar.Provider {
		browser.MeteringPoint = c.choice.Account
	}
	link, _ := call[struct{ URL string }](l, http.MethodPost, "/v1/consent-links", fmt.Sprintf(`{"connectionId": %q, "dataNeedId": %q}`, c.name, l.need))
	form := url.Values{"utility": {l.via[c.provider].String()}, "meteringPointId": {browser.MeteringPoint}}
	for tries := 0; c.told == "" && !l.t.Failed() && l.ctx.Err() == nil && assert.Less(l.t, tries, 10, c.name); tries++ {
		chosen := l.insist(http.MethodPost, link.URL, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, form.Encode())
		if chosen.status != http.StatusSeeOther {
			c.told = answered
			break
		}
		callback, err := browser.Decide(l.ctx, chosen.location, c.choice)
		back, _ := url.Parse(callback)
		if l.ctx.Err() != nil || !assert.NoError(l.t, err, c.name) {
			return
		}
		c.codes = append(c.codes, back.Query().Get("code"))
		if state := outcome.FindStringSubmatch(l.insist(http.MethodGet, callback, nil, "").body); state != nil && state[1] != "ERROR" {
			c.told = state[1]
		}
	}
	l.note(func() { l.customers = append(l.customers, c) })
}
