package connection

import (
	"cmp"
	"context"
	"net/url"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Target is a connection made ready for calls. It holds secrets in the clear: never log, store or render it.
type Target struct {
	Connection
	Provider Provider
	Secrets  Values
	// InRun says that the run as a whole decides the connection's health, and not each call.
	InRun bool
	// Background says that nobody waits for the work, which then leaves a fifth of each quota to other calls.
	Background bool
	// Wanted, if set, is asked before each attempt whether the work still stands.
	Wanted func(context.Context) (bool, error)

	enteredFor Origins
	former     []formerSecret
	standIn    *url.URL
}

// targetRow is a connection with what other tables have on it.
type targetRow struct {
	Connection `bun:",extend"`

	Source  string `bun:",scanonly"`
	Retired bool   `bun:",scanonly"`
	Sealed  []byte `bun:",scanonly"`
}

func (s *Service) selectTargets() *bun.SelectQuery {
	return s.db.NewSelect().ColumnExpr("?TableColumns, p.source, p.retired").Join("LEFT JOIN providers p ON p.id = provider_id")
}

func (s *Service) targetOf(ctx context.Context, row targetRow) (*Target, error) {
	p, err := s.resolve(storedProvider{ID: row.ProviderID, Source: row.Source, Retired: row.Retired})
	if err == nil {
		err = s.borrow(ctx, &row.Connection)
	}
	if err != nil {
		return nil, err
	}
	return s.target(row.Connection, p), nil
}

// Open returns the target of a connection, also of one that is barred: the invoker logs its calls as skipped.
func (s *Service) Open(ctx context.Context, t tenant.ID, id uuid.UUID) (*Target, error) {
	var row targetRow
	err := s.selectTargets().Model(&row).ColumnExpr("(SELECT sealed FROM credentials WHERE owner_id = coalesce(lent_by, connection.id) AND kind = $3)").
		Where("tenant_id = $1 AND connection.id = $2").Conn(postgres.Bind(s.db, t, id, string(fields))).Scan(ctx)
	if err != nil {
		return nil, postgres.Found(err, "connection")
	}
	target, err := s.targetOf(ctx, row)
	if err != nil {
		return nil, err
	}
	secrets, err := fields.Of(Credentials{s.Vault, row.Holder(), map[string][]byte{string(fields): row.Sealed}})
	target.Secrets, target.enteredFor, target.former = secrets.Values, secrets.Origins, secrets.Former
	return target, err
}

// Targets returns the tenant's connections by name, each with its provider but without its secrets: enough for URLs, but not for calls.
func (s *Service) Targets(ctx context.Context, t tenant.ID) ([]*Target, error) {
	var rows []targetRow
	err := s.selectTargets().Model(&rows).Where("tenant_id = $1").Conn(postgres.Bind(s.db, t)).OrderExpr("lower(name)").Scan(ctx)
	targets := make([]*Target, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		targets[i], err = s.targetOf(ctx, rows[i])
	}
	if err != nil {
		return nil, err
	}
	return targets, nil
}

func (s *Service) target(c Connection, p Provider) *Target {
	target := &Target{Connection: c, Provider: p}
	if p.BuiltIn {
		target.standIn = s.standIn
	}
	return target
}

// Barred returns why no call may be made, or "".
func (t *Target) Barred() string {
	switch {
	case t.Withdrawn:
		return "the operator has withdrawn the connection"
	case !t.Enabled:
		return "the connection is disabled"
	case t.Provider.Retired:
		return "the operator has retired the provider"
	}
	for _, f := range t.Provider.Fields {
		if t.Value(f) == "" && !f.Optional {
			return "the provider's definition has changed; edit the connection and fill in " + f.Label
		}
	}
	for _, secret := range t.Secrets {
		if secret != "" && !t.enteredFor.Cover(t.Origins()) {
			return "the provider's definition names a new host; edit the connection and enter its credentials again"
		}
	}
	return ""
}

// URL returns the provider's URL of that name.
func (t *Target) URL(name string) (*url.URL, error) {
	if t.standIn != nil {
		return t.standIn.JoinPath(url.PathEscape(t.ProviderID), url.PathEscape(name)), nil
	}
	return t.Provider.url(name, t.Settings)
}

// InSandbox reports whether the sandbox stands in for the provider, which must then not be called.
func (t *Target) InSandbox() bool { return t.standIn != nil }

// Value returns a field's value, secret or not.
func (t *Target) Value(f Field) string {
	if f.Secret() {
		return t.Secrets[f.Name]
	}
	return cmp.Or(t.Settings[f.Name], f.Default)
}

// Origins returns where the target's credentials go.
func (t *Target) Origins() Origins { return t.Provider.origins(t.Settings) }

// Owns reports whether a link from a reply is on a host that the connection calls with its credentials.
func (t *Target) Owns(link *url.URL) bool {
	for name := range t.Provider.URLs {
		if u, err := t.URL(name); err == nil && name != AuthorizeURL && Origin(u) == Origin(link) {
			return true
		}
	}
	return false
}
