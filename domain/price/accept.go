package price

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// overshoot is how far from the days asked for a reply of an endpoint that overshoots may lie.
const overshoot = 7 * 24 * time.Hour

// delivery is the part of one reply that may be stored.
type delivery struct {
	call  uuid.UUID
	asked calendar.Span
	rows  []row
	note  string
}

func (d delivery) describe(p plan) string {
	priced := len(slices.DeleteFunc(slices.Clone(d.rows), func(r row) bool { return r.Void }))
	if priced == 0 {
		return "nothing published for " + p.days.Describe(d.asked)
	}
	return fmt.Sprintf("%d values for %s", priced, p.days.Describe(calendar.Span{From: d.rows[0].Start, To: d.rows[len(d.rows)-1].End}))
}

func (p Point) span() calendar.Span { return calendar.Span{From: p.Start, To: p.End} }

// pick returns the points of the plan's own market, in order. Where curves overlap, the finer wins.
func (p plan) pick(payload Payload) ([]Point, error) {
	curves := slices.DeleteFunc(slices.Clone(payload.Curves), func(c Curve) bool { return c.Secondary || len(c.Points) == 0 })
	fits := func(c Curve) bool {
		return (c.Unit == "" || strings.EqualFold(c.Unit, p.series.Unit)) && (c.Market == "" || p.market == "" || c.Market == p.market) &&
			(c.Currency == "" || c.AssumedCurrency || c.Currency == p.series.Currency)
	}
	if len(curves) > 0 && !slices.ContainsFunc(curves, fits) {
		return nil, fault.New(fault.Invalid, "it holds %s/%s %s, not %s %s", curves[0].Currency, curves[0].Unit, curves[0].Market, p.series.UnitIn(p.series.Currency), p.market)
	}
	length := func(c Curve) time.Duration { return c.Points[0].End.Sub(c.Points[0].Start) }
	slices.SortStableFunc(curves, func(a, b Curve) int { return cmp.Compare(length(a), length(b)) })
	var points []Point
	var covered calendar.Spans
	for _, c := range slices.DeleteFunc(curves, func(c Curve) bool { return !fits(c) }) {
		var added []calendar.Span
		for _, point := range c.Points {
			if len(covered.Within(point.span())) == 0 {
				points, added = append(points, point), append(added, point.span())
			}
		}
		covered = covered.With(added...)
	}
	slices.SortFunc(points, func(a, b Point) int { return a.Start.Compare(b.Start) })
	return points, nil
}

// accept returns what a reply holds for the days that were asked for. A reply for other days is refused.
func (p plan) accept(payload Payload, e connection.Endpoint, asked calendar.Span, now time.Time) (delivery, error) {
	d := delivery{asked: asked, note: payload.Note}
	points, err := p.pick(payload)
	if err != nil || len(points) == 0 {
		return d, err
	}
	near := asked
	if e.Overshoots {
		near = calendar.Span{From: asked.From.Add(-overshoot), To: asked.To.Add(overshoot)}
	}
	if !slices.ContainsFunc(points, func(point Point) bool { return !point.span().Within(near).Empty() }) {
		return d, fault.New(fault.Invalid, "it is for %s, but %s was asked for",
			p.days.Describe(calendar.Span{From: points[0].Start, To: points[len(points)-1].End}), p.days.Describe(asked))
	}
	var given []calendar.Span
	for _, point := range points {
		moving := p.Moving && now.Before(point.End)
		if !point.span().Within(asked).Empty() && (!point.Void || !moving) {
			d.rows, given = append(d.rows, row{point, moving}), append(given, point.span())
		}
	}
	if p.DaysOff {
		past := asked.Within(calendar.Span{From: asked.From, To: p.days.At(p.days.Of(now), p.DayStart)})
		for _, gap := range (calendar.Spans{}).With(given...).Gaps(past) {
			for day := p.days.Of(gap.From); p.days.At(day, p.DayStart).Before(gap.To); day = day.AddDays(1) {
				off := p.days.Span(day, day).Within(gap)
				d.rows = append(d.rows, row{Start: off.From, End: off.To, Void: true})
			}
		}
		slices.SortFunc(d.rows, func(a, b row) int { return a.Start.Compare(b.Start) })
	}
	return d, nil
}
