package invoker

import (
	"cmp"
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
	query   url.Values
	token   string   // the access token, if a fresh one could be had
	secrets []string // what must stay out of the log, besides the connection's own secrets
}

func bearer(token string) credentials {
	return credentials{header: http.Header{"Authorization": {"Bearer " + token}}, secrets: []string{token}}
}

// placed puts a key or a session's token where the definition says.
func placed(auth connection.Auth, key string) credentials {
	if auth.Query != "" {
		return credentials{query: url.Values{auth.Query: {key}}, secrets: []string{key}}
	}
	return credentials{header: http.Header{cmp.Or(auth.Header, "Authorization"): {auth.Prefix + key}}, secrets: []string{key}}
}

func basic(user, password string) credentials {
	pair := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	return credentials{header: http.Header{"Authorization": {"Basic " + pair}}, secrets: []string{pair}}
}

// authenticate returns the credentials for a request. It does not hand out the refused access token again.
func (i *Invoker) authenticate(ctx context.Context, target *connection.Target, req Request, refused string) (credentials, error) {
	if req.foreign || (req.forToken && target.Provider.Auth.Type == connection.Login) {
		return credentials{}, nil
	}
	if req.forToken {
		// RFC 6749, section 2.3.1: both parts are form-encoded first.
		auth := basic(url.QueryEscape(target.Value(connection.ClientIDField)), url.QueryEscape(target.Value(connection.ClientSecretField)))
		form, _ := url.ParseQuery(string(req.Body)) // we encoded it
		auth.secrets = append(auth.secrets, form.Get("code"), form.Get("refresh_token"))
		return auth, nil
	}
	switch auth := target.Provider.Auth; {
	case req.Bearer != "":
		return bearer(req.Bearer), nil
	case auth.UsesTokenURL(), auth.Type == connection.Login, req.Renew != nil:
		return i.authenticateByToken(ctx, target, req, refused)
	case auth.Type == connection.Basic:
		return basic(target.Value(connection.UsernameField), target.Value(connection.PasswordField)), nil
	case auth.Type == connection.Bearer:
		return bearer(target.Value(connection.TokenField)), nil
	case auth.Type == connection.APIKey:
		return placed(auth, target.Value(connection.APIKeyField)), nil
	}
	return credentials{}, nil
}

func (i *Invoker) authenticateByToken(ctx context.Context, target *connection.Target, req Request, refused string) (credentials, error) {
	owner := req.Subject
	if owner == uuid.Nil || req.AsClient {
		owner = target.ID
	}
	token, err := i.currentToken(ctx, target, req, owner, refused)
	if errors.Is(err, errNewHost) {
		return credentials{}, i.skip(ctx, target, req, err.Error())
	}
	auth := bearer(token.Access)
	if target.Provider.Auth.Type == connection.Login {
		auth = placed(target.Provider.Auth, token.Access)
	}
	if token.Refresh != "" || owner == target.ID {
		auth.token, auth.secrets = token.Access, append(auth.secrets, token.Refresh)
	}
	return auth, err
}
