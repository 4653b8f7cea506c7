package invoker

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
)

// credentials are what authenticates one attempt.
type credentials struct {
	header  http.Header
	token   string   // the access token, if a fresh one could be had
	secrets []string // what must stay out of the log, besides the connection's own secrets
}

func bearer(token string) credentials {
	return credentials{header: http.Header{"Authorization": {"Bearer " + token}}, secrets: []string{token}}
}

func basic(user, password string) credentials {
	pair := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	return credentials{header: http.Header{"Authorization": {"Basic " + pair}}, secrets: []string{pair}}
}

// authenticate returns the credentials for a request. It does not hand out the refused access token again.
func (i *Invoker) authenticate(ctx context.Context, target *connection.Target, req Request, refused string) (credentials, error) {
	if req.forToken {
		// RFC 6749, section 2.3.1: both parts are form-encoded first.
		auth := basic(url.QueryEscape(target.Value("clientId")), url.QueryEscape(target.Value("clientSecret")))
		form, _ := url.ParseQuery(string(req.Body)) // we encoded it
		auth.secrets = append(auth.secrets, form.Get("code"), form.Get("refresh_token"))
		return auth, nil
	}
	owner := req.Subject
	if owner == uuid.Nil || req.AsClient {
		owner = target.ID
	}
	token, err := i.currentToken(ctx, target, owner, refused)
	if errors.Is(err, errNewHost) {
		return credentials{}, i.skip(ctx, target, req, err.Error())
	}
	auth := bearer(token.Access)
	if token.Refresh != "" || owner == target.ID {
		auth.token, auth.secrets = token.Access, append(auth.secrets, token.Refresh)
	}
	return auth, err
}
