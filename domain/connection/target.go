package connection

import (
	"context"
	"net/url"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
)

// Target is a connection made ready for calls. It holds secrets in the clear: never log, store or render it.
type Target struct {
	Connection
	Provider Provider
	Secrets  Values

	catalogue *Catalogue
}

// Open returns the target of a connection, also of a disabled one: the invoker logs its calls as skipped.
func (s *Service) Open(ctx context.Context, t tenant.ID, id uuid.UUID) (*Target, error) {
	c, err := s.Get(ctx, t, id)
	if err != nil {
		return nil, err
	}
	p, err := s.Provider(c.ProviderID)
	if err != nil {
		return nil, err
	}
	secrets, err := fields.Get(ctx, s.Vault, s.db, c.ID)
	if err != nil {
		return nil, err
	}
	return &Target{Connection: c, Provider: p, Secrets: secrets.Values, catalogue: s.Catalogue}, nil
}

// URL returns the provider's URL of that name.
func (t *Target) URL(name string) (*url.URL, error) { return t.catalogue.URL(t.Connection, name) }

// URL returns the URL of that name which a connection calls.
func (c *Catalogue) URL(conn Connection, name string) (*url.URL, error) {
	if c.standIn != nil {
		return c.standIn.JoinPath(conn.ProviderID, name), nil
	}
	p, err := c.Provider(conn.ProviderID)
	if err != nil {
		return nil, err
	}
	return p.url(name, conn.Settings)
}

// Value returns a field's value, secret or not.
func (t *Target) Value(name string) string {
	if secret, ok := t.Secrets[name]; ok {
		return secret
	}
	return t.Settings[name]
}

// Origins returns where the target's credentials go.
func (t *Target) Origins() Origins { return t.Provider.origins(t.Settings) }
