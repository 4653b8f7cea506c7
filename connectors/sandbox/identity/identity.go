// Package identity stands in for an OpenID Connect provider. It signs in whoever names an address.
package identity

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	_ "embed" // for the sign-in page
	"encoding/base64"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// Where it is mounted, and its one client.
const (
	Provider     = "openid"
	ClientID     = "busbar"
	ClientSecret = "sandbox-openid-secret"
)

const grantLifetime = 5 * time.Minute

//go:embed signin.html
var signInSource string

var (
	signInPage = web.Page(signInSource)
	signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })
	encode     = base64.RawURLEncoding.EncodeToString
)

// grant is a sign-in, first under its code and then under its access token.
type grant struct {
	request        url.Values
	subject, email string
	verified       bool
	quirk          string
	expires        time.Time
}

// Issuer is the provider. The issuer's address is the one it is called by.
type Issuer struct {
	http.Handler
	now func() time.Time

	mu     sync.Mutex
	grants map[string]grant
}

// New returns an Issuer.
func New(now func() time.Time) *Issuer {
	mux := http.NewServeMux()
	i := &Issuer{Handler: http.MaxBytesHandler(mux, web.MaxBody), now: now, grants: map[string]grant{}}
	mux.HandleFunc("GET /.well-known/openid-configuration", discovery)
	mux.HandleFunc("GET /keys", keys)
	mux.HandleFunc("/authorize", i.authorize)
	mux.HandleFunc("POST /token", i.token)
	mux.HandleFunc("GET /userinfo", i.userInfo)
	return i
}

func issuer(r *http.Request) string { return "http://" + r.Host + "/" + Provider }

func discovery(w http.ResponseWriter, r *http.Request) {
	at := issuer(r)
	web.JSON(w, http.StatusOK, map[string]any{
		"issuer": at, "authorization_endpoint": at + "/authorize", "token_endpoint": at + "/token", "userinfo_endpoint": at + "/userinfo", "jwks_uri": at + "/keys",
		"response_types_supported": []string{"code"}, "subject_types_supported": []string{"public"},
		"id_token_signing_alg_values_supported": []string{"RS256"}, "code_challenge_methods_supported": []string{"S256"},
	})
}

func keys(w http.ResponseWriter, _ *http.Request) {
	key, err := signingKey()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	web.JSON(w, http.StatusOK, map[string][]map[string]string{"keys": {{"kty": "RSA", "use": "sig", "alg": "RS256", "n": encode(key.N.Bytes()), "e": "AQAB"}}})
}

func (i *Issuer) keep(kind string, g grant) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	now, token := i.now(), rand.Text()
	maps.DeleteFunc(i.grants, func(_ string, old grant) bool { return now.After(old.expires) })
	g.expires = now.Add(grantLifetime)
	i.grants[kind+token] = g
	return token
}

// take finds a grant once.
func (i *Issuer) take(key string) (grant, bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	g := i.grants[key]
	delete(i.grants, key)
	return g, i.now().Before(g.expires)
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	callback, err := web.Loopback("redirect_uri", q.Get("redirect_uri"))
	refuse := func(text string) {
		web.Tell(w, http.StatusBadRequest, web.Notice{Title: "This request is not valid", Text: text})
	}
	switch email := r.PostFormValue("email"); {
	case err != nil:
		refuse(err.Error())
	case q.Get("client_id") != ClientID:
		refuse("client_id must be " + ClientID)
	case q.Get("response_type") != "code" || !slices.Contains(strings.Fields(q.Get("scope")), "openid"):
		refuse("response_type must be code, and scope must hold openid")
	case q.Get("code_challenge_method") != "S256" || q.Get("code_challenge") == "" || q.Get("state") == "" || q.Get("nonce") == "":
		refuse("state, nonce and a code_challenge by S256 are required")
	case r.Method != http.MethodPost:
		web.Render(w, http.StatusOK, signInPage, struct{}{})
	case email == "" || r.PostFormValue("decision") == "deny":
		web.SendBack(w, r, *callback, url.Values{"state": {q.Get("state")}, "error": {"access_denied"}})
	default:
		code := i.keep("code ", grant{
			request: q, subject: cmp.Or(r.PostFormValue("subject"), "id-"+encode([]byte(strings.ToLower(email)))),
			email: email, verified: r.PostFormValue("unverified") == "", quirk: r.PostFormValue("quirk"),
		})
		web.SendBack(w, r, *callback, url.Values{"state": {q.Get("state")}, "code": {code}})
	}
}

func (i *Issuer) token(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		web.JSON(w, http.StatusUnauthorized, map[string]string{"error": "invalid_client"})
		return
	}
	g, ok := i.take("code " + r.PostFormValue("code"))
	challenge := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	if !ok || r.PostFormValue("grant_type") != "authorization_code" || r.PostFormValue("redirect_uri") != g.request.Get("redirect_uri") ||
		len(r.PostFormValue("code_verifier")) < 43 || encode(challenge[:]) != g.request.Get("code_challenge") {
		web.JSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
		return
	}
	signed, err := i.idToken(issuer(r), g)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	web.JSON(w, http.StatusOK, map[string]string{"token_type": "Bearer", "access_token": i.keep("Bearer ", g), "id_token": signed})
}

func (g grant) claims() jwt.MapClaims {
	return jwt.MapClaims{"sub": g.subject, "email": g.email, "email_verified": g.verified}
}

func (i *Issuer) idToken(issuer string, g grant) (string, error) {
	claims, now := g.claims(), i.now()
	maps.Copy(claims, jwt.MapClaims{"iss": issuer, "aud": ClientID, "nonce": g.request.Get("nonce"), "iat": now.Unix(), "exp": now.Add(grantLifetime).Unix()})
	switch g.quirk {
	case "thin":
		delete(claims, "email")
		delete(claims, "email_verified")
	case "expired":
		claims["exp"] = now.Add(-time.Hour).Unix()
	case "iss", "aud", "nonce":
		claims[g.quirk] = "another"
	case "unsigned":
		return jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
	}
	key, err := signingKey()
	if err != nil {
		return "", err
	}
	return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
}

func (i *Issuer) userInfo(w http.ResponseWriter, r *http.Request) {
	if g, ok := i.take(r.Header.Get("Authorization")); ok {
		web.JSON(w, http.StatusOK, g.claims())
	} else {
		web.JSON(w, http.StatusUnauthorized, map[string]string{"error": "invalid_token"})
	}
}

// Control serves nothing: the sign-in form has the switches.
func (*Issuer) Control() http.Handler { return http.NotFoundHandler() }

// Panel says how to use it.
func (*Issuer) Panel() (template.HTML, error) {
	return `<p>The issuer is this address with <code>/` + Provider + `</code>, the client id <code>` + ClientID + `</code>
		and its secret <code>` + ClientSecret + `</code>. It signs in whoever names an address.</p>`, nil
}

// Close does nothing.
func (*Issuer) Close() error { return nil }
