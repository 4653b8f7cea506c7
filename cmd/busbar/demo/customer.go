package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
)

// Customer plays a final customer over HTTP.
type Customer struct {
	// Origin, if set, is where Busbar is reached from here, whatever its links say.
	Origin string
	// MeteringPoint is set for a customer of foo-bar.
	MeteringPoint string
	// Transport, if set, replaces one that opens a connection for each request.
	Transport http.RoundTripper
}

var client = &http.Client{
	Timeout:       time.Minute,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (c Customer) browser() *http.Client {
	own := *client
	own.Transport = cmp.Or(c.Transport, own.Transport)
	return &own
}

// Choose picks a utility on a consent link's page, and returns the address of the utility's consent screen.
func (c Customer) Choose(ctx context.Context, link string, via uuid.UUID) (string, error) {
	form := url.Values{"utility": {via.String()}, "meteringPointId": {c.MeteringPoint}}
	header, _, err := c.send(ctx, http.MethodPost, link, form.Encode(), http.StatusSeeOther)
	return header.Get("Location"), err
}

// Decide answers on the utility's consent screen, and returns the callback's address without going there.
func (c Customer) Decide(ctx context.Context, screen string, choice utility.Choice) (string, error) {
	if c.MeteringPoint == "" {
		return utility.Decide(ctx, c.browser(), screen, choice)
	}
	header, _, err := Customer{}.send(ctx, http.MethodPost, screen, "decision="+map[bool]string{true: "allow", false: "deny"}[choice.Allow], http.StatusSeeOther)
	return header.Get("Location"), err
}

// Return goes to the callback, and returns its page.
func (c Customer) Return(ctx context.Context, callback string) (string, error) {
	_, page, err := c.send(ctx, http.MethodGet, callback, "", http.StatusOK)
	return page, err
}

func (c Customer) send(ctx context.Context, method, address, form string, want int) (http.Header, string, error) {
	if u, err := url.Parse(address); err == nil && c.Origin != "" {
		address = c.Origin + u.RequestURI()
	}
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form))
	if err != nil {
		return nil, "", err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	res, err := c.browser().Do(req)
	if err != nil {
		return nil, "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err == nil && res.StatusCode != want {
		err = fmt.Errorf("%s %s: status %d, not %d", method, req.URL.Path, res.StatusCode, want)
	}
	return res.Header, string(body), err
}

// UtilityConnection returns the settings of a connection to one of the sandbox's utilities.
// Its URLs lead nowhere: the sandbox stands in for them.
func UtilityConnection(c utility.Client) connection.Edit {
	origin := "https://" + c.ID + ".example"
	return connection.Edit{Name: &c.Name, Values: connection.Values{
		"clientId": c.ID, "clientSecret": c.Secret, "timeZone": c.TimeZone, "companyId": strings.ToUpper(c.ID),
		"authorizeUrl": origin + "/oauth/authorize", "tokenUrl": origin + "/oauth/token", "resourceUrl": origin + "/espi/1_1/resource",
	}}
}

// FooBarConnection returns the settings of a connection to the sandbox's foo-bar administrator.
func FooBarConnection() connection.Edit {
	return connection.Edit{Name: new("Foo-Bar Grid"), Values: connection.Values{"apiKey": foobar.Key, "partyId": "party-1"}}
}

// Answer goes all the way from a consent link to the callback, or, without a choice, only as far as the utility's screen.
func (c Customer) Answer(ctx context.Context, link string, via uuid.UUID, choice *utility.Choice) error {
	screen, err := c.Choose(ctx, link, via)
	if err != nil || choice == nil {
		return err
	}
	callback, err := c.Decide(ctx, screen, *choice)
	if err == nil {
		_, err = c.Return(ctx, callback)
	}
	return err
}
