package permission

import (
	"context"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	// longestForecast is the most calls that are played through. The time for more is scaled up from that.
	longestForecast = 10_000
	// usualCall is about how long a call takes that waits for no quota.
	usualCall = time.Second
)

// Backfilling reports whether the newest data has been asked for, and older data is being fetched.
func (p *Permission) Backfilling() bool { return p.Status == Accepted && !p.Progress.Cursor.IsZero() }

// callsLeft counts the calls that the present pass still takes, at one for each step, meter and direction.
func (p Progress) callsLeft(published calendar.Span, longest time.Duration) (calls int) {
	for span := p.next(published, longest); !span.Empty(); span = p.next(published, longest) {
		p.Cursor = span.From
		calls += max(len(p.Covered), 1)
	}
	return calls
}

// BackfillEnd returns about when a permission's backfill will be done, or zero if it has none.
// The backfills on one account take turns, so each of the others counts for at most as many calls as this one has left.
func (s *Service) BackfillEnd(ctx context.Context, p Permission) (time.Time, error) {
	if !p.Backfilling() {
		return time.Time{}, nil
	}
	target, err := s.deps.Connections.Open(ctx, p.TenantID, p.Via)
	if err != nil {
		return time.Time{}, err
	}
	var others int
	err = s.deps.DB.NewRaw(`
		SELECT coalesce(sum(least((progress->>'left')::int, ?)), 0) FROM permissions
		WHERE account = ? AND id <> ? AND status = ? AND progress->'cursor' IS NOT NULL`, p.Progress.Left, p.Account, p.ID, Accepted).Scan(ctx, &others)
	if err != nil {
		return time.Time{}, fmt.Errorf("count an account's backfills: %w", err)
	}
	target.Background = true
	now, calls := s.now(), max(others+p.Progress.Left, 1)
	played := min(calls, longestForecast)
	end, err := s.deps.Connections.Estimate(ctx, target, target.Provider.Allowances(nil), played)
	end = now.Add(time.Duration(float64(end.Sub(now)) * float64(calls) / float64(played)))
	return calendar.Latest(end, calendar.Latest(now, p.DueAt).Add(time.Duration(p.Progress.Left)*usualCall)), err
}
