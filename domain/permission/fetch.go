package permission

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/heap"
)

const (
	// gapWait is how long a hole is asked for before it is given up and reported.
	gapWait = 7 * 24 * time.Hour
	// soonestRecheck is the first wait for data that should be there and is not.
	soonestRecheck = 5 * time.Minute
	// unfitWait is the age from which a day would have data of the right kind, if there were any: one commodity can lag another.
	unfitWait = 3 * 24 * time.Hour
	// largeReply is the size, in bytes, of about ten days of quarter hours. Others like it tend to follow.
	largeReply = 128 << 10
	// pollSpread spreads a region's daily polls over time.
	pollSpread = 2 * time.Hour
)

// fetch is the step of an accepted permission: one call, for the newest data that is missing.
func (s *Service) fetch(ctx context.Context, p Permission) (result, error) {
	region, access, err := s.access(ctx, p)
	if errors.Is(err, errCredentialsLost) {
		return moveTo(Unfulfillable, "What gave access to the data is lost. Ask the customer again."), nil
	} else if err != nil {
		return nil, err
	}
	if p.Type == AccountData {
		outcome, err := s.fetchAccount(ctx, region.(AccountReader), access)
		if ending := endingOf(err); ending != nil {
			return ending, nil
		}
		return outcome, err
	}
	info, need := region.Info(), access.Need.Spec
	access.Target.Background = p.Backfilling()
	span := p.Progress.next(p.Published(s.now()), info.LongestFetch)
	var delivery Delivery
	if !span.Empty() {
		delivery, err = region.Fetch(ctx, access, span, p.keep(need, span))
	}
	if len(delivery.Raw) > largeReply {
		heap.MakeRoom()
	}
	if ending := endingOf(err); ending != nil {
		return ending, nil
	}
	// Days that can never be read must not hold up the others, so the pass steps over them.
	skipped := connection.FailureOf(err)
	if err != nil && (!skipped.Personal || (!skipped.Unreadable && skipped.Status != http.StatusBadRequest)) {
		return nil, err
	}
	raw, err := delivery.splitRaw()
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, c *change) error {
		if err := s.deliver(ctx, c, need, delivery, raw, ""); err != nil {
			return err
		}
		progress := &c.Progress
		progress.Cursor, progress.Skipped = span.From, cmp.Or(skipped.Message, progress.Skipped)
		c.Failures, c.Problem = 0, progress.Skipped
		if !span.Empty() && !progress.next(c.Published(c.now), info.LongestFetch).Empty() {
			c.DueAt, progress.Left = c.now, progress.callsLeft(c.Published(c.now), info.LongestFetch)
			return nil
		}
		return c.endPass(need, info)
	}, nil
}

// endingOf returns the end of the permission that a region's error tells of, or nil.
func endingOf(err error) result {
	switch {
	case errors.Is(err, ErrRevoked):
		return moveTo(Revoked, "The consent was withdrawn at the utility.")
	case errors.Is(err, ErrAccessLost):
		return moveTo(Unfulfillable, "The access that the utility gave has expired and cannot be renewed.")
	case fault.KindOf(err) == fault.Unsupported:
		return moveTo(Unfulfillable, err.Error())
	}
	return nil
}

func (n NeedSpec) fits(s *meter.Series) bool {
	return s.Meter.EnergyType == n.EnergyType && n.Allows(s.Resolution)
}

// keep lets through what the consent covers, was asked for, and has not come before.
func (p *Permission) keep(need NeedSpec, asked calendar.Span) Keep {
	consent := p.Span()
	return func(s *meter.Series, point meter.Point) bool {
		interval := calendar.Span{From: point.Start, To: point.End}
		if !need.fits(s) || !consent.Contains(interval) || interval.Within(asked).Empty() {
			return false
		}
		if len(p.Progress.Covered) == 0 {
			return true
		}
		name, _ := stream(s)
		return len(p.Progress.Covered[name].Gaps(interval)) > 0
	}
}

// endPass ends the permission if nothing more is awaited, and otherwise says when to ask again.
func (c *change) endPass(need NeedSpec, region RegionInfo) error {
	progress := &c.Progress
	progress.Cursor, progress.Skipped, progress.Left = time.Time{}, "", 0
	wait := gapWait
	if coarsest := need.MaxGranularity.Nominal(); coarsest > meter.P1D.Nominal() {
		wait += coarsest + gapWait // such a reading exists only once its period is over
	}
	if c.now.Sub(c.AcceptedAt) >= gapWait {
		progress.Settled = c.now.Add(-wait)
	}
	nothing, over := len(progress.Covered) == 0, len(progress.awaited(c.Span())) == 0
	switch {
	case nothing && progress.Unfit && c.Problem == "" && c.now.Sub(c.Span().From) >= unfitWait:
		return c.move(Unfulfillable, "The utility has no data of the energy type and granularity that were asked for.")
	case nothing && over:
		return c.move(Unfulfillable, strings.TrimSuffix("No usable data came for these days; "+c.Problem, "; ")+".")
	case over:
		return c.move(Fulfilled, describeGaps(progress.Gaps(c.Span()), c.Location()))
	}
	c.DueAt = c.nextPoll(region)
	if len(progress.awaited(c.Published(c.now))) > 0 {
		c.DueAt = calendar.Earliest(c.DueAt, c.now.Add(max(soonestRecheck, c.now.Sub(c.AcceptedAt))))
	}
	return nil
}

// nextPoll returns the permission's own time of day on the next day on which new data can exist.
func (c *change) nextPoll(region RegionInfo) time.Time {
	zone := c.Location()
	offset := time.Duration(binary.BigEndian.Uint32(c.ID[12:])) * time.Millisecond % pollSpread
	for day := max(calendar.DateOf(c.now.In(zone)), c.FirstDay.AddDays(1)); ; day = day.AddDays(1) {
		if at := day.In(zone).Add(time.Duration(region.PollHour)*time.Hour + offset); at.After(c.now) {
			return at
		}
	}
}

func describeGaps(gaps calendar.Spans, zone *time.Location) string {
	if len(gaps) == 0 {
		return ""
	}
	const layout = "2006-01-02 15:04 MST"
	text := fmt.Sprintf("Readings are missing for %s to %s", gaps[0].From.In(zone).Format(layout), gaps[0].To.In(zone).Format(layout))
	if len(gaps) > 1 {
		text += fmt.Sprintf(" and %d more gaps", len(gaps)-1)
	}
	return text + "."
}
