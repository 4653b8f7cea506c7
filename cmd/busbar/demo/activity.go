package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/handlers/api"
)

const colleague = "maria@example.com"

// staff plays someone at the company, with a browser's cookies or with a key. After a failure it does nothing more.
type staff struct {
	origin, key string
	client      http.Client
	err         error
}

func newStaff(origin, key string) *staff {
	s := &staff{origin: origin, key: key, client: *client}
	s.client.Jar, s.err = cookiejar.New(nil)
	return s
}

func (s *staff) send(ctx context.Context, method, address, body string, want ...int) (header http.Header, reply []byte) {
	if strings.HasPrefix(address, "/") {
		address = s.origin + address
	}
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if s.err = errors.Join(s.err, err); s.err != nil {
		return nil, nil
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if s.key != "" {
		req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + s.key}}
	}
	res, err := s.client.Do(req)
	if s.err = err; err != nil {
		return nil, nil
	}
	defer res.Body.Close()
	if reply, s.err = io.ReadAll(res.Body); s.err == nil && !slices.Contains(want, res.StatusCode) {
		s.err = fmt.Errorf("%s %s: status %d", method, req.URL.Path, res.StatusCode)
	}
	return res.Header, reply
}

// fillActivity leaves a trail in the activity log: a script at work, a colleague who joins by single sign-on, and a mistyped password.
func (d *Demo) fillActivity(ctx context.Context, a *app.App, need string) error {
	script := newStaff(a.LocalURL, d.APIKey)
	script.send(ctx, http.MethodPost, "/v1/invitations", `{"email": "`+colleague+`", "role": "admin"}`, http.StatusCreated, http.StatusConflict)
	script.send(ctx, http.MethodPost, "/v1/keys", `{"name": "Old reports", "access": "read-only"}`, http.StatusCreated, http.StatusConflict)
	script.send(ctx, http.MethodPatch, "/v1/data-needs/"+need, `{"enabled": false}`, http.StatusOK)
	script.send(ctx, http.MethodPatch, "/v1/data-needs/"+need, `{"enabled": true}`, http.StatusOK)
	_, listed := script.send(ctx, http.MethodGet, "/v1/keys?name=Old+reports", "", http.StatusOK)
	// The stand-in sends users back to loopback only, and another provider would not know the colleague.
	if script.err != nil || a.PublicURL != a.LocalURL || !strings.HasPrefix(a.LocalURL, "http://127.0.0.1:") || !strings.HasPrefix(a.Access.OIDCIssuer, d.SandboxURL+"/") {
		return script.err
	}
	var keys api.List[api.AccessKey]
	if err := json.Unmarshal(listed, &keys); err != nil {
		return err
	}

	maria := newStaff(a.LocalURL, "")
	header, _ := maria.send(ctx, http.MethodPost, "/sign-in/oidc", "", http.StatusOK)
	header, _ = maria.send(ctx, http.MethodPost, strings.TrimPrefix(header.Get("Refresh"), "0; url="), "email="+url.QueryEscape(colleague), http.StatusSeeOther)
	maria.send(ctx, http.MethodGet, header.Get("Location"), "", http.StatusSeeOther)
	for _, key := range keys.Items {
		maria.send(ctx, http.MethodPost, "/keys/"+key.ID.String()+"/revoke", "", http.StatusSeeOther)
	}
	maria.send(ctx, http.MethodPost, "/sign-out", "", http.StatusSeeOther)
	maria.send(ctx, http.MethodPost, "/sign-in", "password=mistyped&email="+url.QueryEscape(colleague), http.StatusUnprocessableEntity, http.StatusTooManyRequests)
	return maria.err
}
