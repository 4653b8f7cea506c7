package invoker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	invalidGrant = "invalid_grant"
	// expiryMargin renews a token that might run out on its way.
	expiryMargin = time.Minute
)

var errNewHost = errors.New("the customer's token was issued for other hosts than the connection has now; change them back, or ask for a new consent")

// GrantGone reports whether the token endpoint said that a code or refresh token is no longer good.
func GrantGone(err error) bool { return connection.FailureOf(err).Code == invalidGrant }

// AuthorizeURL returns where a customer begins the OAuth 2 code flow.
func AuthorizeURL(target *connection.Target, redirectURI, scope, state string) (*url.URL, error) {
	u, err := target.URL(connection.AuthorizeURL)
	if err != nil {
		return nil, err
	}
	query := u.Query()
	maps.Copy(query, url.Values{
		"response_type": {"code"}, "client_id": {target.Value(connection.ClientIDField)},
		"redirect_uri": {redirectURI}, "scope": {scope}, "state": {state},
	})
	u.RawQuery = query.Encode()
	return u, nil
}

// Exchange trades a customer's authorization code for a token. The caller stores it.
func (i *Invoker) Exchange(ctx context.Context, target *connection.Target, subject uuid.UUID, code, redirectURI string) (connection.Token, error) {
	return i.requestToken(ctx, target, subject, "exchange code",
		url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {redirectURI}})
}

// Refresh trades a customer's refresh token, issued elsewhere, for a token. The caller stores it.
func (i *Invoker) Refresh(ctx context.Context, target *connection.Target, subject uuid.UUID, refresh string) (connection.Token, error) {
	token, err := i.requestToken(ctx, target, subject, "refresh token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {refresh}})
	token.Refresh = cmp.Or(token.Refresh, refresh)
	return token, err
}

// currentToken returns the token of an owner, a permission or the connection itself, renewed if
// it is stale. Only one process renews it at a time, as a refresh token may be good for one use only.
func (i *Invoker) currentToken(ctx context.Context, target *connection.Target, req Request, owner uuid.UUID, refused string) (token connection.Token, err error) {
	own := owner == target.ID
	if own {
		owner = target.Holder()
	}
	load := func(ctx context.Context) (good bool, err error) {
		token, err = connection.Tokens.Get(ctx, i.connections.Vault, i.db, owner)
		switch foreign := !token.Origins.Cover(target.Origins()); {
		case err != nil && (!own || fault.KindOf(err) != fault.NotFound):
			return false, err
		case foreign && !own:
			return false, errNewHost
		case foreign:
			token = connection.Token{}
			return false, nil
		}
		fresh := token.Access != refused && (token.Expires.IsZero() || token.Expires.Sub(i.now()) > expiryMargin)
		return fresh || (!own && token.Refresh == ""), nil
	}
	if good, err := load(ctx); good || err != nil {
		return token, err
	}
	err = lease.Await(ctx, i.db, "token "+owner.String(), func(ctx context.Context, _ *lease.Lease) error {
		if good, err := load(ctx); good || err != nil {
			return err
		}
		if req.Renew == nil {
			return i.renew(ctx, target, owner, &token)
		}
		var err error
		if token, err = req.Renew(ctx, token); err != nil {
			return err
		}
		return postgres.Persist(ctx, func(ctx context.Context) error {
			return connection.Tokens.Replace(ctx, i.connections.Vault, i.db, owner, token)
		})
	})
	return token, err
}

func (i *Invoker) renew(ctx context.Context, target *connection.Target, owner uuid.UUID, token *connection.Token) (err error) {
	if target.Provider.Auth.Type == connection.Login {
		if *token, err = i.login(ctx, target); err != nil {
			return err
		}
		return connection.Tokens.Put(ctx, i.connections.Vault, i.db, owner, *token)
	}
	subject, store := owner, connection.Tokens.Replace
	if owner == target.Holder() {
		subject, store = uuid.Nil, connection.Tokens.Put
	}
	token.Refresh = cmp.Or(token.Refresh, target.Value(connection.RefreshTokenField))
	operation, form := "refresh token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token.Refresh}}
	if auth := target.Provider.Auth; owner == target.Holder() && auth.Type != connection.OAuthRefresh {
		operation, form = "get token", url.Values{"grant_type": {"client_credentials"}}
		if auth.Scope != "" {
			form.Set("scope", auth.Scope)
		}
	}
	fresh, err := i.requestToken(ctx, target, subject, operation, form)
	if err != nil {
		return err
	}
	token.Access, token.Refresh, token.Expires, token.Origins = fresh.Access, cmp.Or(fresh.Refresh, token.Refresh), fresh.Expires, fresh.Origins
	// The old refresh token may be spent, so neither a shutdown nor a restart of the database may stop this write.
	return postgres.Persist(ctx, func(ctx context.Context) error { return store(ctx, i.connections.Vault, i.db, owner, *token) })
}

func (i *Invoker) requestToken(ctx context.Context, target *connection.Target, subject uuid.UUID, operation string, form url.Values) (token connection.Token, err error) {
	err = i.Do(ctx, target, Request{
		Operation: operation, Method: http.MethodPost, URL: connection.TokenURL, Subject: subject, forToken: true,
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"application/json"}},
		Body:   []byte(form.Encode()),
		Read: func(reply Reply) (err error) {
			token, err = parseToken(reply.Body, i.now())
			token.Origins = target.Origins()
			return err
		},
	})
	return token, err
}

func parseToken(body []byte, now time.Time) (connection.Token, error) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(body, &members) // its error could quote a token; the check below covers it
	text := connection.Values{}
	for name, raw := range members {
		var value string
		if json.Unmarshal(raw, &value) == nil {
			text[name] = value
		}
	}
	token := connection.Token{Access: text["access_token"], Refresh: text["refresh_token"], Extra: text}
	delete(text, "access_token")
	delete(text, "refresh_token")
	if token.Access == "" {
		return token, errors.New("it holds no access token")
	}
	var lifetime json.Number // some providers quote it
	_ = json.Unmarshal(members["expires_in"], &lifetime)
	if seconds, err := lifetime.Float64(); err == nil && seconds > 0 {
		token.Expires = now.Add(time.Duration(min(seconds, 1e9)) * time.Second)
	}
	return token, nil
}
