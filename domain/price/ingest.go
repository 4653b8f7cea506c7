package price

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Source reaches the providers of prices.
type Source interface {
	// Fetch calls an endpoint for some dates and hands the decoded reply to take, whose error fails the call. It returns the call's id.
	Fetch(ctx context.Context, target *connection.Target, e connection.Endpoint, dates connection.Values, zone *time.Location, take func(Payload) error) (uuid.UUID, error)
	// Decode reads a reply as Fetch would. Times without an offset are in zone.
	Decode(ctx context.Context, e connection.Endpoint, zone *time.Location, body []byte) (Payload, error)
	// DecodeAs reads a file of a payload type. An unknown type is an Invalid fault.
	DecodeAs(payloadType string, body []byte) (Payload, error)
	// Check calls a provider's check endpoint.
	Check(ctx context.Context, target *connection.Target) error
}

// run is what the steps of one run hand to each other. A run asks once, newest first, for all that is missing.
type run struct {
	Began   time.Time     `json:"began,omitzero"`
	Asked   calendar.Span `json:"asked,omitzero"`
	Records int           `json:"records,omitempty"`
	// Skipped is why the run had to step over some days.
	Skipped string `json:"skipped,omitempty"`
	// Swept is when a run last asked for the old gaps too. It outlasts the run.
	Swept time.Time `json:"swept,omitzero"`
}

// Step implements connection.Driver. For a provider without a series, a run is its check.
func (s *Service) Step(ctx context.Context, target *connection.Target) (connection.Next, error) {
	if target.Provider.Series == nil {
		return connection.Next{}, s.source.Check(ctx, target)
	}
	p, now := planOf(target.Provider, target.Connection), s.now()
	var r run
	if target.Progress != nil {
		if err := json.Unmarshal(target.Progress, &r); err != nil {
			return connection.Next{}, err
		}
	}
	if r.Began.IsZero() {
		r.Began = now
	}
	series, err := ensure(ctx, s.db, p.series)
	if err != nil {
		return connection.Next{}, err
	}
	all, recent := p.wanted(now)
	sweeping := r.Began.Sub(r.Swept) >= sweepInterval
	if !sweeping {
		all = recent
	}
	gaps, err := s.gaps(ctx, series, all)
	if err != nil {
		return connection.Next{}, err
	}
	toAsk := func() (connection.Endpoint, calendar.Span) {
		left := all
		if !r.Asked.Empty() {
			left.To = r.Asked.From
		}
		return p.next(gaps.With(recent).Within(left))
	}

	if endpoint, span := toAsk(); !span.Empty() {
		stored, err := s.ingest(ctx, target, p, series, endpoint, span)
		// Days that cannot be read must not hold up the others. The run goes on, and fails at its end.
		if f := connection.FailureOf(err); f.Unreadable || f.Status == http.StatusBadRequest || f.Status == http.StatusNotFound || (f.Status == http.StatusInternalServerError && !f.Temporary) {
			r.Skipped = cmp.Or(r.Skipped, f.Message)
		} else if err != nil {
			s.logGaps(ctx, p, gaps)
			return connection.Next{}, err
		}
		r.Asked, r.Records = calendar.Span{From: span.From, To: calendar.Latest(r.Asked.To, span.To)}, r.Records+stored.Added+stored.Corrected
	}
	next := connection.Next{At: s.now().Add(p.Pause)}
	if _, span := toAsk(); !span.Empty() {
		next.More = true
	} else {
		if gaps, err = s.gaps(ctx, series, all); err != nil {
			return connection.Next{}, err
		}
		if r.Skipped != "" {
			s.logGaps(ctx, p, gaps)
			return connection.Next{}, &connection.Failure{Message: r.Skipped}
		}
		s.log.InfoContext(ctx, "market price ingestion run completed",
			"series", series.Key, "records", r.Records, "duration", s.now().Sub(r.Began), "days", p.days.Describe(r.Asked))
		s.logGaps(ctx, p, gaps.Within(calendar.Span{From: all.From, To: p.days.At(p.days.Of(now), p.DayStart)}))
		if next.At = p.nextRun(now, gaps); sweeping {
			r.Swept = r.Began
		}
		r = run{Swept: r.Swept}
	}
	next.Progress, err = json.Marshal(r)
	return next, err
}

func (s *Service) logGaps(ctx context.Context, p plan, gaps calendar.Spans) {
	if len(gaps) > 0 {
		s.log.WarnContext(ctx, "market prices have a gap, which later runs will try to fill",
			"series", p.series.Key, "gaps", len(gaps), "newest", p.days.Describe(gaps[len(gaps)-1]))
	}
}

func (s *Service) fetch(ctx context.Context, target *connection.Target, p plan, e connection.Endpoint, span calendar.Span) (d delivery, err error) {
	d.call, err = s.source.Fetch(ctx, target, e, e.Dates(span, p.days.Zone), p.days.Zone, func(payload Payload) (err error) {
		d, err = p.accept(payload, e, span, s.now())
		return err
	})
	return d, err
}

func (s *Service) ingest(ctx context.Context, target *connection.Target, p plan, series Series, e connection.Endpoint, span calendar.Span) (Stored, error) {
	d, err := s.fetch(ctx, target, p, e, span)
	if err != nil {
		return Stored{}, err
	}
	return s.store(ctx, p, series, d)
}

// ensure returns the stored series of a plan, and keeps its description current. What its prices mean cannot change.
func ensure(ctx context.Context, db bun.IDB, wanted Series) (Series, error) {
	series := wanted
	series.ID = postgres.NewID()
	_, err := db.NewInsert().Model(&series).On("CONFLICT (tenant_id, key) DO UPDATE").
		Set("name = excluded.name, terms = excluded.terms, time_zone = excluded.time_zone, day_start = excluded.day_start").
		Where("(series.provider_id, series.currency, series.unit) = (excluded.provider_id, excluded.currency, excluded.unit)").
		Returning("*").Exec(ctx, &series)
	if errors.Is(err, sql.ErrNoRows) {
		return series, &connection.Failure{Message: fmt.Sprintf("the series %s exists with another provider, currency or unit; these values need another key", wanted.Key)}
	}
	return series, err
}

// Test implements connection.Driver.
func (s *Service) Test(ctx context.Context, target *connection.Target) (_ string, err error) {
	verdict := "The provider answered."
	if target.Provider.Check != nil || target.Provider.Series == nil {
		err = s.source.Check(ctx, target)
	} else {
		p := planOf(target.Provider, target.Connection)
		_, recent := p.wanted(s.now())
		endpoint, span := p.next(calendar.Spans{recent})
		if span.Empty() {
			return "", fault.New(fault.Unavailable, "no endpoint of the provider serves the last few days")
		}
		var d delivery
		d, err = s.fetch(ctx, target, p, endpoint, span)
		verdict = "The provider answered with " + d.describe(p) + "."
	}
	return verdict, err
}

// Preview is what a definition makes of a reply.
type Preview struct {
	Series Series // as it would be for sample settings
	Points []Point
}

// Try reads a pasted reply as a provider's first endpoint would. It calls and stores nothing. A reply that would fail is an Invalid fault.
func (s *Service) Try(ctx context.Context, provider connection.Provider, reply []byte) (Preview, error) {
	if provider.Series == nil {
		return Preview{}, fault.OnField(fault.Invalid, "reply", "this definition has no series, so it maps nothing")
	}
	p := planOf(provider, connection.Connection{Settings: provider.SampleSettings()})
	p.market = ""
	payload, err := s.source.Decode(ctx, p.Endpoints[0], p.days.Zone, reply)
	var points []Point
	if err == nil {
		points, err = p.pick(payload)
	}
	if err != nil {
		return Preview{}, fault.OnField(fault.Invalid, "reply", "the reply cannot be read: %v", err)
	}
	return Preview{p.series, points}, nil
}
