package attention

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
	"github.com/busbar-energy/busbar/internal/throttle"
)

// Queue is where digests wait, so that a slow mail server holds nothing else up.
const Queue = "digests"

const (
	sendingHour = 7
	leasePrefix = "digest "
)

// Mailer hands a message to the operator's mail server. Its errors hold no secret.
type Mailer interface {
	Send(ctx context.Context, m Message) error
}

// ErrRefused marks a Mailer's error that another try would not mend.
var ErrRefused = errors.New("the mail server refused the message")

// Frequency is how often a user gets the digest.
type Frequency string

// The frequencies.
const (
	Off    Frequency = "off"
	Daily  Frequency = "daily"
	Weekly Frequency = "weekly"
)

// Digest is one user's choice, and how the sending is going.
type Digest struct {
	ID        uuid.UUID `bun:",pk"` // the user's
	Frequency Frequency
	Zone      string
	DueAt     time.Time `bun:",nullzero"`
	Turn      int
	Failures  int       // in a row
	Problem   string    // why the last try failed
	SentAt    time.Time `bun:",nullzero"`
}

// next returns the first regular time after now, or zero.
func (d Digest) next(now time.Time) time.Time {
	local := now.In(calendar.ZoneOrUTC(d.Zone))
	for days := 0; d.Frequency != Off; days++ {
		at := time.Date(local.Year(), local.Month(), local.Day()+days, sendingHour, 0, 0, 0, local.Location())
		if at.After(now) && (d.Frequency == Daily || at.Weekday() == time.Monday) {
			return at
		}
	}
	return time.Time{}
}

// Digest returns a user's digest, which is off until they choose.
func (s *Service) Digest(ctx context.Context, user uuid.UUID) (Digest, error) {
	d := Digest{ID: user, Frequency: Off}
	if err := s.DB.NewSelect().Model(&d).WherePK().Scan(ctx); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return d, fmt.Errorf("load a digest: %w", err)
	}
	return d, nil
}

// Choose sets how often a user gets the digest, and in which zone's morning.
func (s *Service) Choose(ctx context.Context, user uuid.UUID, frequency Frequency, zone string) error {
	var checks fault.Checks
	checks.Require(slices.Contains([]Frequency{Off, Daily, Weekly}, frequency), "frequency", "must be daily, weekly or off")
	_, err := calendar.Zone(zone)
	checks.Require(err == nil, "timeZone", "must be an IANA time zone, such as Europe/Prague")
	if err := checks.Err(); err != nil {
		return err
	}
	d := Digest{ID: user, Frequency: frequency, Zone: zone}
	d.DueAt = d.next(s.Now())
	_, err = s.DB.NewInsert().Model(&d).On("CONFLICT (id) DO UPDATE").
		Set("frequency = excluded.frequency, zone = excluded.zone, due_at = excluded.due_at, turn = digest.turn + 1, failures = 0, problem = ''").Exec(ctx)
	return err
}

// SendNow mails a user their list, also an empty one, so that they can see whether mail arrives. It returns the mail server's problem, if any.
func (s *Service) SendNow(ctx context.Context, session tenant.Session, zone *time.Location) (problem string, err error) {
	if s.Mailer == nil {
		return "", fault.New(fault.Conflict, "the operator has named no mail server")
	}
	wait, err := throttle.Limit{Key: leasePrefix + session.User.ID.String(), Max: 5, Window: time.Hour}.Take(ctx, s.DB, s.Now())
	if err != nil {
		return "", err
	}
	if wait > 0 {
		return "", fault.New(fault.Throttled, "you can have five messages an hour; try again later")
	}
	reports, err := s.Across(ctx, session.Memberships)
	if err != nil {
		return "", err
	}
	return s.problem(ctx, session.User.ID, s.Mailer.Send(ctx, s.compose(session.User.Email, reports, zone))), nil
}

func (s *Service) problem(ctx context.Context, user uuid.UUID, failure error) string {
	if failure == nil {
		return ""
	}
	s.Log.WarnContext(ctx, "a digest could not be sent", "user", user, "error", failure)
	return fault.Storable(fmt.Sprintf("%.500s", failure))
}

// StepArgs are those of the job that sends one user's digest.
type StepArgs struct{ queue.Step }

// Kind implements river.JobArgs.
func (StepArgs) Kind() string { return "digest" }

// Sweep queues the digests that are due.
func (s *Service) Sweep(ctx context.Context) error {
	if s.Mailer == nil {
		return nil
	}
	var due []Digest
	err := s.DB.NewSelect().Model(&due).Where("due_at <= ?", s.Now()).Where(lease.Free, leasePrefix).Order("due_at").Limit(100).Scan(ctx)
	if err != nil || len(due) == 0 {
		return err
	}
	jobs := make([]river.JobArgs, len(due))
	for i, d := range due {
		jobs[i] = StepArgs{queue.Step{ID: d.ID, Turn: d.Turn, Queue: Queue}}
	}
	return s.DB.InTx(ctx, func(tx *postgres.Tx) error { return s.Queue.Add(ctx, tx, jobs...) })
}

// Step sends a user's digest if it is due and has something to say, and sets the time of the next.
func (s *Service) Step(ctx context.Context, user uuid.UUID) error {
	if s.Mailer == nil { // a replica that has one will queue it again
		return nil
	}
	err := lease.Hold(ctx, s.DB, leasePrefix+user.String(), func(ctx context.Context, _ *lease.Lease) error {
		var d Digest
		if err := s.DB.NewRaw("UPDATE digests SET turn = turn + 1 WHERE id = ? AND due_at <= ? RETURNING *", user, s.Now()).Scan(ctx, &d); err != nil {
			return err
		}
		failure := s.send(ctx, &d)
		d.Problem, d.DueAt = s.problem(ctx, user, failure), d.next(s.Now())
		if failure == nil || errors.Is(failure, ErrRefused) {
			d.Failures = 0
		} else {
			d.DueAt = s.Now().Add(min(time.Minute<<min(d.Failures, 6), time.Hour))
			d.Failures++
		}
		// What has been sent is recorded even in a shutdown. A choice made meanwhile has moved the turn on, and stands.
		_, err := s.DB.NewUpdate().Model(&d).WherePK().Where("turn = ?", d.Turn).Exec(context.WithoutCancel(ctx))
		return err
	})
	if errors.Is(err, lease.ErrTaken) || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

func (s *Service) send(ctx context.Context, d *Digest) error {
	var memberships []tenant.Membership
	err := s.DB.NewRaw(`
		SELECT t.id AS tenant_id, t.name AS tenant_name, u.email FROM users u JOIN tenants t
		ON t.id IN (SELECT tenant_id FROM memberships WHERE user_id = ?0) OR (u.operator AND t.id = ?1)
		WHERE u.id = ?0 ORDER BY t.id = ?1, t.id`, d.ID, tenant.Installation).Scan(ctx, &memberships)
	if err != nil {
		return err
	}
	reports, err := s.Across(ctx, memberships)
	if err != nil || len(reports) == 0 {
		return err
	}
	if err := s.Mailer.Send(ctx, s.compose(memberships[0].Email, reports, calendar.ZoneOrUTC(d.Zone))); err != nil {
		return err
	}
	d.SentAt = s.Now()
	return nil
}
