package utility

import (
	"crypto/rand"
	"io"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const (
	codeLifetime  = 10 * time.Minute
	tokenLifetime = time.Hour
)

// refusal is an OAuth error reply (RFC 6749, section 5.2, and RFC 6750, section 3).
type refusal struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func badRequest(code, description string) *refusal {
	return &refusal{http.StatusBadRequest, code, description}
}

func serverError(err error) *refusal {
	return &refusal{http.StatusInternalServerError, "server_error", err.Error()}
}

// write names the authentication scheme that a 401 calls for.
func (f *refusal) write(w http.ResponseWriter, scheme string) {
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", scheme+` realm="sandbox", error="`+f.Code+`"`)
	}
	web.JSON(w, f.status, f)
}

type tokenReply struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token,omitempty"`
	Scope        string `json:"scope,omitempty"`
	links
}

func (u *Utility) token(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	clientID, form, refused := readTokenRequest(w, r)
	var issued change
	if refused == nil {
		issued, refused = u.issue(clientID, apiBase(r), form)
	}
	if refused != nil {
		refused.write(w, "Basic")
		return
	}
	reply := tokenReply{AccessToken: issued.Token.Value, TokenType: "Bearer", ExpiresIn: int(tokenLifetime.Seconds())}
	if g := issued.Grant; g != nil {
		reply.RefreshToken, reply.Scope, reply.links = g.Refresh, g.Scope, g.links(g.Base)
	}
	web.JSON(w, http.StatusOK, reply)
}

func readTokenRequest(w http.ResponseWriter, r *http.Request) (clientID string, form url.Values, refused *refusal) {
	clientID, secret, _ := r.BasicAuth()
	if c, ok := custodians[clientID]; !ok || secret != c.Secret {
		return "", nil, &refusal{http.StatusUnauthorized, "invalid_client", "send a registered client id and its secret by HTTP Basic"}
	}
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "application/x-www-form-urlencoded" || r.URL.RawQuery != "" {
		return "", nil, badRequest("invalid_request", "the parameters belong in a form-urlencoded body")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, web.MaxBody))
	if err == nil {
		form, err = parseParameters(string(body))
	}
	if err != nil {
		return "", nil, badRequest("invalid_request", err.Error())
	}
	if form.Has("client_secret") {
		return "", nil, badRequest("invalid_request", "client_secret does not belong in the body")
	}
	return clientID, form, nil
}

func (u *Utility) issue(clientID, base string, form url.Values) (issued change, refused *refusal) {
	now := u.now()
	u.mu.Lock()
	defer u.mu.Unlock()
	switch form.Get("grant_type") {
	case "authorization_code":
		issued.Grant, refused = u.ledger.spendCode(clientID, form, now)
	case "refresh_token":
		issued.Grant, refused = u.ledger.rotate(clientID, form.Get("refresh_token"))
	case "client_credentials":
	case "":
		refused = badRequest("invalid_request", "grant_type is missing")
	default:
		refused = badRequest("unsupported_grant_type", "use authorization_code, refresh_token or client_credentials")
	}
	if refused != nil {
		return change{}, refused
	}
	issued.Token = &accessToken{Value: rand.Text(), ClientID: clientID, Expires: now.Add(tokenLifetime)}
	if g := issued.Grant; g != nil {
		issued.Token.Subscription, g.AccessExpires, g.Base = g.Subscription, issued.Token.Expires, base
	}
	if err := u.ledger.commit(issued); err != nil {
		return change{}, serverError(err)
	}
	return issued, nil
}

// redeem returns a copy of the client's live grant that a code or refresh token was issued for.
func (l *ledger) redeem(clientID, parameter, secret string) (*grant, *refusal) {
	g, ok := l.find(l.bySecret, secret)
	switch {
	case secret == "":
		return nil, badRequest("invalid_request", parameter+" is missing")
	case !ok || g.ClientID != clientID:
		return nil, badRequest("invalid_grant", parameter+" is unknown")
	case g.Revoked:
		return nil, badRequest("invalid_grant", "the authorization is revoked")
	}
	return &g, nil
}

func (l *ledger) spendCode(clientID string, form url.Values, now time.Time) (*grant, *refusal) {
	g, refused := l.redeem(clientID, "code", form.Get("code"))
	switch {
	case refused != nil:
		return nil, refused
	case g.Code != form.Get("code"):
		return nil, badRequest("invalid_grant", "the code has been used")
	case !now.Before(g.GrantedAt.Add(codeLifetime)):
		return nil, badRequest("invalid_grant", "the code has expired")
	case g.RedirectURI != form.Get("redirect_uri"):
		return nil, badRequest("invalid_grant", "redirect_uri differs from that of the authorization request")
	}
	g.Code, g.Refresh = "", rand.Text()
	return g, nil
}

func (l *ledger) rotate(clientID, token string) (*grant, *refusal) {
	g, refused := l.redeem(clientID, "refresh_token", token)
	switch {
	case refused != nil:
		return nil, refused
	case token == g.Refresh:
		g.PreviousRefresh, g.Refresh = token, rand.Text()
	case token != g.PreviousRefresh:
		return nil, badRequest("invalid_grant", "the refresh token has been replaced")
	}
	return g, nil
}
