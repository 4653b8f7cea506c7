package utility

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// notifier follows no redirect, which could lead off loopback.
var notifier = &http.Client{
	Timeout:       30 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Notify posts a BatchList to a loopback URL, naming the resourceURI that the subscription was
// last given with a token. An answer other than 2xx is an error.
func (u *Utility) Notify(ctx context.Context, subscription, notificationURL string) error {
	target, err := web.Loopback("the notification URL", notificationURL)
	if err != nil {
		return err
	}
	u.mu.Lock()
	g, _ := u.ledger.find(u.ledger.bySubscription, subscription)
	u.mu.Unlock()
	if g.Base == "" {
		return fmt.Errorf("no token has been issued for subscription %q", subscription)
	}
	list := fmt.Sprintf("<BatchList %s><resources>%s</resources></BatchList>\n", espiNamespace, html.EscapeString(g.links(g.Base).Resource))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), strings.NewReader(list))
	if err != nil {
		return fmt.Errorf("notify: %w", err)
	}
	req.Header.Set("Content-Type", "application/atom+xml")
	resp, err := notifier.Do(req)
	if err != nil {
		return fmt.Errorf("notify: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("notify: the receiver answered %s", resp.Status)
	}
	return nil
}
