package push

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Source is a registered gateway.
type Source struct {
	bun.BaseModel `bun:"table:data_sources,alias:source"`

	ID         uuid.UUID `bun:",pk"`
	TenantID   tenant.ID
	Key        string // what its trends name it by; letter case and spaces do not matter
	MatchKey   string
	MAC        string `bun:"mac"` // what the readings service calls it; without one, nothing is forwarded
	TimeZone   string // of the meters that it creates
	CreatedAt  time.Time
	LastSeenAt time.Time `bun:",nullzero"`

	// Token is for the readings service. Register puts it into the vault, and nothing returns it.
	Token string `bun:"-"`
}

// Register adds a source from its Key, MAC, Token and TimeZone, by default UTC. What was parked for it is then stored.
func (s *Service) Register(ctx context.Context, t tenant.ID, given Source) (Source, error) {
	source := Source{ID: postgres.NewID(), TenantID: t, Key: strings.TrimSpace(given.Key), MatchKey: meter.Key(given.Key), CreatedAt: s.Now()}
	edit := Edit{MAC: &given.MAC, TimeZone: &given.TimeZone}
	if given.Token != "" {
		edit.Token = &given.Token
	}
	token, err := s.tokenOf(ctx, edit)
	if err = cmp.Or(err, source.apply(edit)); err != nil {
		return source, err
	}
	err = s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.NewInsert().Model(&source).Exec(ctx); postgres.IsDuplicate(err) {
			return fault.OnField(fault.Conflict, "key", "a data source with this key exists")
		} else if err != nil {
			return fmt.Errorf("store a data source: %w", err)
		}
		tx.AfterCommit(s.signal)
		if token.Access == "" {
			return nil
		}
		return connection.Tokens.Put(ctx, s.Connections.Vault, tx, source.ID, token)
	})
	return source, err
}

// Edit is a change to a source. What is nil stays, and an empty Token removes the stored one.
type Edit struct{ MAC, TimeZone, Token *string }

// tokenOf returns an edit's token, bound to the hosts that the provider's definition names now.
func (s *Service) tokenOf(ctx context.Context, edit Edit) (connection.Token, error) {
	if edit.Token == nil {
		return connection.Token{}, nil
	}
	provider, err := s.Connections.Provider(ctx, s.Sender.Provider())
	return connection.Token{Access: strings.TrimSpace(*edit.Token), Origins: (&connection.Target{Provider: provider}).Origins()}, err
}

// change runs fn between two passes, so that none queues values for a source as it no longer is.
func (s *Service) change(ctx context.Context, t tenant.ID, id uuid.UUID, fn func(*postgres.Tx, *Source) error) error {
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+lockKey+")", t); err != nil {
			return err
		}
		var source Source
		if err := tx.NewSelect().Model(&source).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx); err != nil {
			return postgres.Found(err, "data source")
		}
		return fn(tx, &source)
	})
}

// Update changes a source. What waits to be forwarded is tried at once or, without a MAC, dropped.
func (s *Service) Update(ctx context.Context, t tenant.ID, id uuid.UUID, edit Edit) error {
	token, err := s.tokenOf(ctx, edit)
	if err != nil {
		return err
	}
	return s.change(ctx, t, id, func(tx *postgres.Tx, source *Source) error {
		err := source.apply(edit)
		if err == nil && token.Access != "" {
			err = connection.Tokens.Put(ctx, s.Connections.Vault, tx, id, token)
		} else if err == nil && edit.Token != nil {
			err = connection.Forget(ctx, tx, id)
		}
		if err != nil {
			return err
		}
		if _, err := tx.NewUpdate().Model(source).Column("mac", "time_zone").WherePK().Exec(ctx); err != nil {
			return fmt.Errorf("store a data source: %w", err)
		}
		if source.MAC == "" {
			return dropOutbox(ctx, tx, id)
		}
		tx.AfterCommit(s.signalOutbox)
		_, err = tx.ExecContext(ctx, "UPDATE push_forwarding SET due_at = ?, failures = 0 WHERE source_id = ? AND backlog > 0", s.Now(), id)
		return err
	})
}

// Delete removes a source, its token and what waits to be forwarded. Its meters stay, and what it pushes later is parked.
func (s *Service) Delete(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	return s.change(ctx, t, id, func(tx *postgres.Tx, source *Source) error {
		if err := cmp.Or(dropOutbox(ctx, tx, id), connection.Forget(ctx, tx, id)); err != nil {
			return err
		}
		_, err := tx.NewDelete().Model(source).WherePK().Exec(ctx)
		return err
	})
}

// dropOutbox locks in the same order as a call that ends: the outbox first.
func dropOutbox(ctx context.Context, tx *postgres.Tx, source uuid.UUID) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM push_outbox WHERE source_id = ?", source)
	if err == nil {
		_, err = tx.ExecContext(ctx, "DELETE FROM push_forwarding WHERE source_id = ?", source)
	}
	return err
}

var tokenForm = regexp.MustCompile(`^[!-~]{0,1000}$`)

// apply makes an edit, and checks the result.
func (s *Source) apply(edit Edit) error {
	if edit.MAC != nil {
		s.MAC = strings.TrimSpace(*edit.MAC)
	}
	if edit.TimeZone != nil {
		s.TimeZone = cmp.Or(strings.TrimSpace(*edit.TimeZone), "UTC")
	}
	var checks fault.Checks
	checks.Require(edit.Token == nil || tokenForm.MatchString(strings.TrimSpace(*edit.Token)), "token", "must be at most 1,000 ASCII characters, without spaces")
	checks.Text("key", s.Key, longestName)
	checks.Require(!strings.Contains(s.Key, "/"), "key", "must not hold a slash")
	checks.Optional("mac", s.MAC, longestName)
	_, err := calendar.Zone(s.TimeZone)
	checks.Require(err == nil, "timeZone", "must be an IANA time zone, such as Europe/Prague")
	return checks.Err()
}
