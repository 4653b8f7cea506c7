package connection

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// backgroundShare is how many percent of each quota background work may use.
const backgroundShare = 80

// Quota allows so many calls in any stretch of time of that length.
type Quota struct {
	Calls int           `json:"calls"`
	Per   time.Duration `json:"per"`
}

// String puts the quota into words, such as "25 calls a day".
func (q Quota) String() string {
	per, named := map[time.Duration]string{time.Second: "a second", time.Minute: "a minute", time.Hour: "an hour", 24 * time.Hour: "a day"}[q.Per]
	if !named {
		per = "in " + q.Per.String()
	}
	if q.Calls == 1 {
		return "1 call " + per
	}
	return fmt.Sprintf("%d calls %s", q.Calls, per)
}

// window is how long a call counts. The margin allows for clocks that differ.
func (q Quota) window() time.Duration {
	return q.Per + min(max(q.Per/50, 100*time.Millisecond), time.Minute)
}

// Allowance is the quotas of those of an account's calls that have the same key. Only a digest of the key is stored.
type Allowance struct {
	Key    string
	Quotas []Quota
}

// Allowances returns what the definition allows a call to a path.
func (p Provider) Allowances(path []string) []Allowance {
	resource := p.Resource(path)
	return slices.DeleteFunc([]Allowance{{"", p.Quotas}, {resource.Path, resource.Quotas}}, func(a Allowance) bool { return len(a.Quotas) == 0 })
}

// account returns whom the provider counts a target's calls against: the host and the credential that identifies the caller.
func (t *Target) account() string {
	parts := append(slices.Sorted(slices.Values(t.Origins())), t.ProviderID)
	if own := t.Provider.Auth.fields(); len(own) > 0 {
		return strings.Join(append(parts, t.Value(own[0])), "\x00")
	}
	if user := t.Value(UsernameField); user != "" {
		return strings.Join(append(parts, strings.ToUpper(user)), "\x00")
	}
	for _, f := range t.Provider.Fields {
		if f.Secret() {
			parts = append(parts, t.Value(f))
		}
	}
	return strings.Join(parts, "\x00")
}

func (s *Service) quotaKey(target *Target, key string) uuid.UUID {
	return uuid.NewHash(sha256.New(), s.Vault.InstallationID, []byte(target.account()+"\x00"+key), 8)
}

// AccountID is the same for all connections, of any tenant, that use one account at a provider.
func (s *Service) AccountID(target *Target) uuid.UUID { return s.quotaKey(target, "") }

// Reserve counts one call against the allowances, or returns a Failure that is Waiting.
// Nobody knows when a call reaches the provider, so it counts as made just now until answered is called or its time limit is over.
func (s *Service) Reserve(ctx context.Context, target *Target, allowances []Allowance) (answered func(context.Context) error, err error) {
	if len(allowances) == 0 {
		return func(context.Context) error { return nil }, nil
	}
	id := postgres.NewID()
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", s.quotaKey(target, "")); err != nil {
			return err
		}
		now := s.now()
		at, binding, err := s.forecast(ctx, tx, target, allowances, 1, now)
		if err != nil {
			return err
		}
		if at.After(now) {
			return &Failure{
				Message:  fmt.Sprintf("the provider's quota of %s is used up until %s", binding, at.UTC().Format("2006-01-02 15:04:05 UTC")),
				ResumeAt: at, RetryAfter: at.Sub(now), Temporary: true,
			}
		}
		latest := now.Add(target.Provider.Timeout)
		for _, a := range allowances {
			var kept time.Duration
			for _, q := range a.Quotas {
				kept = max(kept, q.window())
			}
			if _, err := tx.ExecContext(ctx, "INSERT INTO quota_uses VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", id, s.quotaKey(target, a.Key), latest, latest.Add(kept)); err != nil {
				return fmt.Errorf("count a call: %w", err)
			}
		}
		return nil
	})
	return func(ctx context.Context) error {
		_, err := s.db.ExecContext(ctx, "UPDATE quota_uses SET used_at = least(used_at, ?) WHERE call = ?", s.now(), id)
		return err
	}, err
}

// Estimate returns when the last of n more calls can be made, if nothing else uses the account meanwhile.
func (s *Service) Estimate(ctx context.Context, target *Target, allowances []Allowance, n int) (time.Time, error) {
	at, _, err := s.forecast(ctx, s.db, target, allowances, n, s.now())
	return at, err
}

// forecast plays n calls through, each as early as may be. It returns the time of the last, and the quota that last held one up.
func (s *Service) forecast(ctx context.Context, db bun.IDB, target *Target, allowances []Allowance, n int, now time.Time) (at time.Time, binding Quota, err error) {
	type limit struct {
		Quota
		allowed int
		past    []time.Time // the calls that these n must outwait, newest first
	}
	var limits []limit
	for _, a := range allowances {
		for _, q := range a.Quotas {
			l := limit{Quota: q, allowed: q.Calls}
			if target.Background {
				l.allowed = max(q.Calls*backgroundShare/100, 1)
			}
			err := db.NewRaw("SELECT used_at FROM quota_uses WHERE key = ? AND used_at > ? ORDER BY used_at DESC OFFSET ? LIMIT ?",
				s.quotaKey(target, a.Key), now.Add(-q.window()), max(l.allowed-n, 0), min(n, l.allowed)).Scan(ctx, &l.past)
			if err != nil {
				return at, binding, fmt.Errorf("read a quota: %w", err)
			}
			limits = append(limits, l)
		}
	}
	at = now
	planned := make([]time.Time, 0, n)
	for i := range n {
		for _, l := range limits {
			// A call waits until the one that is "allowed" places before it has left the window.
			var before time.Time
			if place := min(n, l.allowed) - 1 - i; place < 0 {
				before = planned[i-l.allowed]
			} else if place < len(l.past) {
				before = calendar.Earliest(l.past[place], now)
			}
			if free := before.Add(l.window()); free.After(at) {
				at, binding = free, l.Quota
			}
		}
		planned = append(planned, at)
	}
	return at, binding, nil
}

// PruneQuotas forgets the calls that no quota counts any more, and their stored replies.
func (s *Service) PruneQuotas(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `
		WITH gone AS (DELETE FROM quota_uses WHERE expires_at < ?0 RETURNING key)
		DELETE FROM credentials WHERE kind = ?1 AND owner_id IN (SELECT key FROM gone)
		AND NOT EXISTS (SELECT FROM quota_uses WHERE key = owner_id AND expires_at >= ?0)`, s.now(), string(replies))
	return err
}
