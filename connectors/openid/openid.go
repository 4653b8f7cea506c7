// Package openid signs users in at an OpenID Connect provider, by the code flow with PKCE.
package openid

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Client is Busbar's registration at a provider, which it discovers at the first sign-in.
type Client struct {
	Issuer, ID, Secret string
	RedirectURL        string
	Log                *slog.Logger
	Now                func() time.Time

	discovered atomic.Pointer[oidc.Provider]
}

const maxReply = 1 << 20

// bounded cuts a reply off at maxReply.
type bounded struct{}

func (bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		res.Body = http.MaxBytesReader(nil, res.Body, maxReply)
	}
	return res, err
}

var httpClient = &http.Client{Timeout: 15 * time.Second, Transport: bounded{}}

func (c *Client) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	p := c.discovered.Load()
	if p == nil {
		var err error
		if p, err = oidc.NewProvider(ctx, c.Issuer); err != nil {
			return nil, nil, c.failed(ctx, fault.Unavailable, "the identity provider cannot be reached", err)
		}
		c.discovered.Store(p)
	}
	return p, &oauth2.Config{ClientID: c.ID, ClientSecret: c.Secret, Endpoint: p.Endpoint(), RedirectURL: c.RedirectURL, Scopes: []string{oidc.ScopeOpenID, "email"}}, nil
}

// failed gives the cause to the operator alone.
func (c *Client) failed(ctx context.Context, kind fault.Kind, message string, cause error) error {
	c.Log.WarnContext(ctx, "single sign-on failed", "step", message, "error", cause)
	return fault.New(kind, "%s; the server's log has the cause", message)
}

// Address implements tenant.IdentityProvider.
func (c *Client) Address(ctx context.Context, a tenant.Attempt) (string, error) {
	_, config, err := c.discover(oidc.ClientContext(ctx, httpClient))
	if err != nil {
		return "", err
	}
	return config.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), nil
}

// Identify implements tenant.IdentityProvider.
func (c *Client) Identify(ctx context.Context, a tenant.Attempt, code string) (who tenant.Identity, err error) {
	ctx = oidc.ClientContext(ctx, httpClient)
	p, config, err := c.discover(ctx)
	if err != nil {
		return who, err
	}
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return who, c.failed(ctx, fault.Unavailable, "the identity provider did not confirm the sign-in", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := p.Verifier(&oidc.Config{ClientID: c.ID, Now: c.Now}).Verify(ctx, raw)
	var claims struct {
		Email    string `json:"email"`
		Verified *flag  `json:"email_verified"`
	}
	switch {
	case err != nil:
	case token.Nonce != a.Nonce:
		err = errors.New("the ID token has the nonce of another sign-in")
	case token.Subject == "" || len(token.Subject) > 255 || fault.Storable(token.Subject) != token.Subject:
		err = errors.New("the ID token has no usable subject")
	default:
		err = token.Claims(&claims)
	}
	if err != nil {
		return who, c.failed(ctx, fault.Forbidden, "the identity provider's token is not valid", err)
	}
	who = tenant.Identity{Issuer: token.Issuer, Subject: token.Subject, Email: claims.Email, EmailVerified: claims.Verified != nil && bool(*claims.Verified)}
	if claims.Verified != nil || p.UserInfoEndpoint() == "" {
		return who, nil
	}
	// In the code flow, a provider need not put the address into the ID token.
	info, err := p.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err == nil && info.Subject != who.Subject {
		err = errors.New("the user info is about another subject")
	}
	if err != nil {
		return who, c.failed(ctx, fault.Unavailable, "the identity provider did not tell your e-mail address", err)
	}
	who.Email, who.EmailVerified = info.Email, info.EmailVerified
	return who, nil
}

// flag is a boolean claim, which some providers put in quotes.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	*f = string(text) == `true` || string(text) == `"true"`
	return nil
}
