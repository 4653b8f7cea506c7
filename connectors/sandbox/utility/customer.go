package utility

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// Choice is what a customer does on the consent screen.
type Choice struct {
	Allow bool
	// Household is "house" (the default), "solar", "dual", "shop", "gas" or "no-intervals".
	Household string
	// Account is up to 30 digits. Each number is a household with its own usage points and curve.
	Account string
}

// Decide plays the customer: it opens the consent screen, submits the choice, and returns the
// address that the utility sends the browser back to, without visiting it. That address carries
// an error when the utility turns the request away before showing the screen.
func Decide(ctx context.Context, client *http.Client, authorizeURL string, choice Choice) (callbackURL string, err error) {
	browser := *client
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	form := url.Values{"decision": {"deny"}, "household": {choice.Household}, "account": {choice.Account}}
	if choice.Allow {
		form.Set("decision", "allow")
	}
	callbackURL, err = visit(ctx, &browser, http.MethodGet, authorizeURL, nil, http.StatusOK)
	if err != nil || callbackURL != "" {
		return callbackURL, err
	}
	return visit(ctx, &browser, http.MethodPost, authorizeURL, form, http.StatusSeeOther)
}

// visit returns the Location of a reply, which must be a redirect or have the wanted status.
func visit(ctx context.Context, browser *http.Client, method, target string, form url.Values, want int) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(form.Encode()))
	if err != nil {
		return "", fmt.Errorf("consent screen: %w", err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := browser.Do(req)
	if err != nil {
		return "", fmt.Errorf("consent screen: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	page, err := io.ReadAll(io.LimitReader(resp.Body, web.MaxBody))
	if err != nil {
		return "", fmt.Errorf("consent screen: %w", err)
	}
	if resp.StatusCode != want && resp.StatusCode != http.StatusSeeOther {
		_, notice, _ := strings.Cut(string(page), "<p>")
		notice, _, _ = strings.Cut(notice, "</p>")
		return "", fmt.Errorf("consent screen: %s answered %s: %s", method, resp.Status, notice)
	}
	return resp.Header.Get("Location"), nil
}
