package permission

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/lease"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// RetransmitArgs is the job of a pending retransmission.
type RetransmitArgs struct {
	queue.Step
}

// Kind names the job.
func (RetransmitArgs) Kind() string { return "permission.retransmit" }

func (c *Command) job(p Permission) RetransmitArgs {
	return RetransmitArgs{queue.Step{ID: c.ID, Turn: c.Turn, Tenant: c.TenantID, Provider: p.RegionID, Lane: p.Via, Queue: BackfillQueue}}
}

// CanRetransmit reports whether the permission's status and type allow a retransmission.
func (p *Permission) CanRetransmit() bool {
	return (p.Status == Accepted || p.Status == Fulfilled) && p.Type == HistoricalData
}

// vetRetransmission applies EDDIE's rules, in its order.
func (s *Service) vetRetransmission(cmd *Command, p Permission, o Order) {
	today := calendar.DateOf(s.now().In(p.Location()))
	from, to := cmp.Or(o.From, p.FirstDay), cmp.Or(o.To, min(p.LastDay, today.AddDays(-1)))
	if from.Valid() && to.Valid() {
		cmd.FirstDay, cmd.LastDay = from, to
	}
	switch {
	case p.Status != Accepted && p.Status != Fulfilled:
		cmd.end(NoActivePermission, "the permission is %s", p.Status)
	case p.Type != HistoricalData:
		cmd.end(NotSupported, "only readings can be retransmitted")
	case cmd.FirstDay == "" || (from > to && o.To != ""):
		cmd.end(MalformedRequest, "from and to must be dates such as 2026-04-01, in that order")
	case from < p.FirstDay || to > p.LastDay || from > p.LastDay:
		cmd.end(NoPermissionForTimeFrame, "the permission covers %s to %s", p.FirstDay, p.LastDay)
	case to >= today || from >= today:
		cmd.end(NotSupported, "only days that are over can be retransmitted")
	default:
		cmd.Result = Pending
	}
}

const (
	commandLease = "command "
	askedAgain   = "the utility was asked again"
)

// Retransmit carries out a pending retransmission. After a crash it starts over, so data can be emitted twice.
func (s *Service) Retransmit(ctx context.Context, id uuid.UUID) error {
	err := lease.Hold(ctx, s.deps.DB, commandLease+id.String(), func(ctx context.Context, held *lease.Lease) error {
		var cmd Command
		if err := s.deps.DB.NewRaw("UPDATE permission_commands SET turn = turn + 1 WHERE id = ? AND result = ? RETURNING *", id, Pending).Scan(ctx, &cmd); err != nil {
			return err
		}
		if err := s.resend(ctx, &cmd); errors.Is(ctx.Err(), context.Canceled) {
			return err
		} else if f := connection.FailureOf(err); f.Waiting() {
			cmd.ResumeAt = f.ResumeAt
			cmd.end(Pending, "%s", f.Message)
		} else if err != nil {
			cmd.end(Failure, "%s", connection.Explain(ctx, s.deps.Log, id, err).Message)
		}
		ctx = context.WithoutCancel(ctx)
		return s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error { return errors.Join(held.EndWith(ctx, tx), s.record(ctx, tx, &cmd)) })
	})
	if errors.Is(err, lease.ErrTaken) || errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// resend goes through the days piece by piece: from the source while the permission is accepted, and from the store once it is fulfilled.
func (s *Service) resend(ctx context.Context, cmd *Command) (err error) {
	defer fault.Recover(&err)
	cmd.end(DataNotAvailable, "there are no readings for these days")
	if cmd.Sent {
		cmd.end(Success, askedAgain)
	}
	for {
		p, err := s.Get(ctx, cmd.TenantID, cmd.PermissionID)
		if err != nil {
			return err
		}
		region, err := s.Region(p.RegionID)
		if err != nil {
			return err
		}
		span := cmd.FirstDay.Through(cmd.LastDay, p.Location())
		span.From = cmp.Or(cmd.DoneUntil, span.From)
		if span.To = calendar.Earliest(span.To, span.From.Add(region.Info().LongestFetch)); span.Empty() {
			return nil
		}
		if !p.CanRetransmit() || p.Customer == Erased {
			cmd.end(NoActivePermission, "the permission is %s", p.Status)
			return nil
		}
		piece, reason := s.resendFromSource, askedAgain
		if p.Status == Fulfilled {
			piece, reason = s.resendFromStore, "the permission is fulfilled and its credentials are gone, so the stored readings were sent again, without raw data"
		}
		outcome, found, err := piece(ctx, p, span)
		moved := false
		after, commitErr := s.update(ctx, p.ID, func(c *change) error {
			if moved = c.Version != p.Version || c.Customer != p.Customer; moved || err != nil {
				return nil
			}
			return outcome(ctx, c)
		})
		switch {
		case moved: // the reply is dropped, and the next round sees the new status
		case err != nil || commitErr != nil:
			return cmp.Or(err, commitErr)
		case !after.CanRetransmit(): // the utility told of an ending, which the next round reports
		case found:
			cmd.end(Success, "%s", reason)
			cmd.Sent = true
			fallthrough
		default:
			cmd.DoneUntil = span.To
		}
	}
}

func (s *Service) resendFromSource(ctx context.Context, p Permission, span calendar.Span) (result, bool, error) {
	region, access, err := s.access(ctx, p)
	if err != nil {
		return nil, false, err
	}
	access.Target.Background = true
	need, consent := access.Need.Spec, p.Span()
	delivery, err := region.Fetch(ctx, access, span, func(series *meter.Series, point meter.Point) bool {
		return need.fits(series) && consent.Contains(calendar.Span{From: point.Start, To: point.End}) && !point.Start.Before(span.From) && point.Start.Before(span.To)
	})
	if ending := endingOf(err); ending != nil {
		return ending, false, nil
	}
	raw, splitErr := delivery.splitRaw()
	return func(ctx context.Context, c *change) error { return s.deliver(ctx, c, need, delivery, raw, fromSource) }, len(raw) > 0, cmp.Or(err, splitErr)
}

func (s *Service) resendFromStore(ctx context.Context, p Permission, span calendar.Span) (result, bool, error) {
	all, err := s.StoredReadings(ctx, p, span)
	return func(ctx context.Context, c *change) error { return s.emitReadings(ctx, c, all, fromStore) }, len(all) > 0, err
}

// StoredReadings returns what consents have brought for a permission's meters that this one covers and has reached, and that starts within a span.
func (s *Service) StoredReadings(ctx context.Context, p Permission, span calendar.Span) (all []meter.Series, err error) {
	need, err := s.Need(ctx, p.TenantID, p.NeedID)
	if err != nil || p.Type != HistoricalData {
		return nil, err
	}
	meters, err := s.Meters(ctx, p)
	if err != nil {
		return nil, err
	}
	consent := p.reached()
	for _, m := range meters {
		series, err := s.deps.Meters.Series(ctx, m, meter.FromConsent, span)
		if err != nil {
			return nil, err
		}
		for _, one := range series {
			one.Points = slices.DeleteFunc(one.Points, func(p meter.Point) bool { return !consent.Contains(calendar.Span{From: p.Start, To: p.End}) })
			if need.Spec.fits(&one) && hasPoints(one) {
				all = append(all, one)
			}
		}
	}
	return all, nil
}

// dueRetransmissions returns the jobs of pending retransmissions that are not under way.
func (s *Service) dueRetransmissions(ctx context.Context, tx *postgres.Tx) (jobs []river.JobArgs, err error) {
	var pending []struct {
		Command
		RegionID string
		Via      uuid.UUID
	}
	err = tx.NewRaw(`
		SELECT c.*, p.region_id, p.via FROM (SELECT * FROM permission_commands WHERE result = ? AND (resume_at > ?) IS NOT TRUE AND `+lease.Free+` ORDER BY id LIMIT ?) AS c
		JOIN permissions p ON p.id = c.permission_id ORDER BY c.id`, Pending, s.now(), commandLease, sweepBatch).Scan(ctx, &pending)
	if err != nil {
		return nil, fmt.Errorf("find pending retransmissions: %w", err)
	}
	for _, row := range pending {
		jobs = append(jobs, row.job(Permission{RegionID: row.RegionID, Via: row.Via}))
	}
	return jobs, nil
}
