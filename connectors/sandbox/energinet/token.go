package energinet

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const (
	refreshType = "CUSTOMERAPI_Refresh"
	accessType  = "CustomerAPI_DataAccess"
	signingKey  = "energinet-sandbox"
)

type claims struct {
	jwt.RegisteredClaims

	Type  string `json:"tokenType"`
	Point string `json:"meteringPoint"`
}

func (c claims) sign(expires time.Time) string {
	c.ExpiresAt = jwt.NewNumericDate(expires)
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString([]byte(signingKey)) // HMAC takes any key
	return token
}

// Token returns a new refresh token of a customer to whom one metering point is linked.
func Token(meteringPoint string, expires time.Time) string {
	return claims{jwt.RegisteredClaims{ID: rand.Text()}, refreshType, meteringPoint}.sign(expires)
}

func (a *API) parse(token string) (c claims, err error) {
	_, err = jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return []byte(signingKey), nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithTimeFunc(a.now))
	return c, err
}

// authorize returns the claims of the request's token, or answers with a refusal.
func (a *API) authorize(w http.ResponseWriter, r *http.Request, tokenType string) (claims, bool) {
	token, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	c, err := a.parse(token)
	a.mu.Lock()
	deleted := a.deleted[c.ID]
	a.mu.Unlock()
	switch {
	case !bearer || err != nil || deleted:
		w.WriteHeader(http.StatusUnauthorized)
	case c.Type != tokenType:
		refuse(w, 50000)
	default:
		return c, true
	}
	return c, false
}

func (a *API) exchange(w http.ResponseWriter, r *http.Request) {
	if c, ok := a.authorize(w, r, refreshType); ok {
		c.Type = accessType
		web.JSON(w, http.StatusOK, map[string]string{"result": c.sign(a.now().Add(24 * time.Hour))})
	}
}
