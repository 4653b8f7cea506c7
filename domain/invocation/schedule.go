package invocation

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	// maxCatchUp is how many of a schedule's missed runs are made up for: the newest.
	maxCatchUp = 50
	fireBatch  = 100
)

// Schedule starts a request at the times of a cron expression.
type Schedule struct {
	ID       uuid.UUID `bun:",pk"`
	TenantID tenant.ID
	Name     string
	Cron     string
	TimeZone string // UTC by default
	Range    Range  // if set, it gives the resource's range
	Enabled  bool
	Request  Request `bun:",type:jsonb"`

	DueAt     time.Time `bun:",nullzero"` // its next run; zero while it is paused
	Problem   string    // why its last runs were not all started
	Version   int
	CreatedAt time.Time
}

// Run is a time at which a schedule fires, and the span that it then asks for.
type Run struct {
	At   time.Time
	Span calendar.Span
}

// Zone returns the zone of the schedule's times and days.
func (c *Schedule) Zone() *time.Location { return calendar.ZoneOrUTC(c.TimeZone) }

// runs yields the schedule's runs from DueAt on.
func (c *Schedule) runs(yield func(Run) bool) {
	table, err := parseCron(c.Cron, c.Zone())
	for at := c.DueAt; err == nil && !at.IsZero(); at = table.next(at) {
		if !yield(Run{at, c.Range.At(at.In(c.Zone()))}) {
			return
		}
	}
}

// Upcoming returns the next five runs.
func (c *Schedule) Upcoming() (runs []Run) {
	for run := range c.runs {
		if runs = append(runs, run); len(runs) == 5 {
			break
		}
	}
	return runs
}

// SaveSchedule adds a schedule, or replaces the one with its id. Runs that fall into a pause are not made up for.
func (s *Service) SaveSchedule(ctx context.Context, t tenant.ID, c Schedule) (Schedule, error) {
	now := s.deps.Now()
	old := Schedule{ID: postgres.NewID(), CreatedAt: now}
	if c.ID != uuid.Nil {
		var err error
		if old, err = s.Schedule(ctx, t, c.ID); err != nil {
			return c, err
		}
	}
	c.ID, c.TenantID, c.CreatedAt, c.Version, c.Problem = old.ID, t, old.CreatedAt, old.Version+1, ""
	c.Name, c.Cron, c.TimeZone = strings.TrimSpace(c.Name), strings.Join(strings.Fields(c.Cron), " "), cmp.Or(strings.TrimSpace(c.TimeZone), "UTC")
	c.Range = Range(strings.Join(strings.Fields(strings.ToLower(string(c.Range))), "-"))

	var checks fault.Checks
	checks.Text("name", c.Name, 100)
	checks.Optional("cron", c.Cron, 200)
	_, err := calendar.Zone(c.TimeZone)
	checks.Require(err == nil, "timeZone", "must be a time zone such as Europe/Amsterdam")
	checks.Require(c.Range == "" || slices.Contains(Ranges, c.Range), "range", "must be one of %v", Ranges)
	table, err := parseCron(c.Cron, c.Zone())
	if checks.Require(err == nil, "cron", "must be minute, hour, day, month and weekday, such as 30 6 * * *: %.200v", err); err == nil {
		c.DueAt = table.next(now)
		checks.Require(!c.DueAt.IsZero(), "cron", "names no day that exists")
	}
	if err := checks.Err(); err != nil {
		return c, err
	}
	// A schedule can be paused whatever has become of its system.
	if pausing := !c.Enabled && old.Version > 0 && sameRequest(old, c); !pausing {
		if _, err := s.invocationsOf(ctx, &c, c.Upcoming()[:1]); err != nil {
			return c, err
		}
	}
	if !c.Enabled {
		c.DueAt = time.Time{}
	}
	// With the same times, a run that is due stays due.
	_, err = s.deps.DB.NewInsert().Model(&c).On("CONFLICT (id) DO UPDATE").Set(`
		name = excluded.name, cron = excluded.cron, time_zone = excluded.time_zone, range = excluded.range, enabled = excluded.enabled,
		request = excluded.request, problem = '', version = schedule.version + 1, due_at = CASE
			WHEN (schedule.cron, schedule.time_zone, schedule.enabled) = (excluded.cron, excluded.time_zone, excluded.enabled) THEN schedule.due_at ELSE excluded.due_at END`).
		Returning("*").Exec(ctx)
	if postgres.IsDuplicate(err) {
		return c, fault.OnField(fault.Conflict, "name", "a schedule of this name exists")
	}
	return c, err
}

func sameRequest(a, b Schedule) bool {
	return fmt.Sprintf("%q", a.Request) == fmt.Sprintf("%q", b.Request)
}

// invocationsOf prepares an invocation for each run.
func (s *Service) invocationsOf(ctx context.Context, c *Schedule, runs []Run) ([]Invocation, error) {
	target, err := s.system(ctx, c.TenantID, c.Request.SystemID)
	if err != nil {
		return nil, err
	}
	names := c.Request.resource(target.Provider).Range
	var checks fault.Checks
	if c.Range != "" {
		checks.Require(names != nil, "range", "must be left out, as the provider's definition gives this resource no range")
		checks.Require(names == nil || c.Request.Params[names.From]+c.Request.Params[names.To] == "", "range", "cannot be used together with dates in params")
	}
	if err := checks.Err(); err != nil {
		return nil, err
	}
	all := make([]Invocation, len(runs))
	for i, run := range runs {
		r := c.Request
		if c.Range != "" {
			r.Params = map[string]string{}
			maps.Copy(r.Params, c.Request.Params)
			r.Params[names.From], r.Params[names.To] = run.Span.From.In(c.Zone()).Format(time.RFC3339), run.Span.To.In(c.Zone()).Format(time.RFC3339)
		}
		if all[i], err = s.prepare(target, r); err != nil {
			return nil, err
		}
		all[i].ScheduleID = c.ID
	}
	return all, nil
}

func (s *Service) fireDue(ctx context.Context) error {
	var due []Schedule
	err := s.deps.DB.NewSelect().Model(&due).Where("due_at <= ?", s.deps.Now()).Order("due_at").Limit(fireBatch).Scan(ctx)
	for i := range due {
		err = errors.Join(err, s.fire(ctx, &due[i]))
	}
	return err
}

// fire starts a schedule's due runs, of which those with the same span count once. Of several processes, the first to commit does.
func (s *Service) fire(ctx context.Context, c *Schedule) error {
	var runs []Run
	var next time.Time
	var problem string
	now := s.deps.Now()
	for run := range c.runs {
		if run.At.After(now) {
			next = run.At
			break
		}
		if len(runs) == 0 || runs[len(runs)-1].Span != run.Span {
			runs = append(runs, run)
		}
	}
	if dropped := len(runs) - maxCatchUp; dropped > 0 {
		runs = runs[dropped:]
		problem = fmt.Sprintf("%d missed runs before %s were not made up for", dropped, runs[0].At.In(c.Zone()).Format("2006-01-02 15:04"))
	}
	all, err := s.invocationsOf(ctx, c, runs)
	if err == nil {
		err = s.checkRoom(ctx, c.TenantID)
	}
	if err != nil && fault.KindOf(err) == fault.Internal {
		return err
	} else if err != nil {
		all, problem = nil, "the last run was not started: "+connection.Explain(ctx, s.deps.Log, c.ID, err).Message
	}
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		after := Schedule{ID: c.ID, DueAt: next, Problem: problem, Version: c.Version + 1}
		err := postgres.Touched(tx.NewUpdate().Model(&after).Column("due_at", "problem", "version").WherePK().Where("version = ?", c.Version).Exec(ctx))
		for i := 0; i < len(all) && err == nil; i++ {
			err = s.insert(ctx, tx, all[i])
		}
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// Schedule returns a schedule. Another tenant's is NotFound.
func (s *Service) Schedule(ctx context.Context, t tenant.ID, id uuid.UUID) (c Schedule, err error) {
	err = s.deps.DB.NewSelect().Model(&c).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return c, postgres.Found(err, "schedule")
}

// Schedules returns the tenant's schedules, newest first.
func (s *Service) Schedules(ctx context.Context, t tenant.ID, p postgres.Paging) (postgres.Page[Schedule], error) {
	return postgres.NewestFirst(ctx, s.deps.DB.NewSelect().Where("tenant_id = ?", t), p, func(c Schedule) uuid.UUID { return c.ID })
}

// DeleteSchedule removes a schedule. What it has started goes on.
func (s *Service) DeleteSchedule(ctx context.Context, t tenant.ID, id uuid.UUID) error {
	return postgres.Found(postgres.Touched(s.deps.DB.ExecContext(ctx, "DELETE FROM schedules WHERE tenant_id = ? AND id = ?", t, id)), "schedule")
}
