package permission

import (
	"time"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// Progress is how far the data of a permission has come. Fetching goes in
// passes, each of which asks once, newest first, for all that is missing.
type Progress struct {
	// Answered says that the customer came back with an acceptance that is yet to be confirmed.
	Answered bool `json:"answered,omitempty"`
	// Covered is the time for which readings were stored and emitted, for each meter and direction.
	Covered map[string]calendar.Spans `json:"covered,omitempty"`
	// Cursor is how far back the present pass has asked; zero between passes.
	Cursor time.Time `json:"cursor,omitzero"`
	// Left is about how many more calls the present pass takes.
	Left int `json:"left,omitempty"`
	// Quota says which quota the next step waits for, if any.
	Quota string `json:"quota,omitempty"`
	// Undecided says that an Unprompted region was seen to have no consent yet.
	Undecided bool `json:"undecided,omitempty"`
	// Settled is the instant before which holes are no longer waited for.
	Settled time.Time `json:"settled,omitzero"`
	// Unfit says that the source had data, but of a kind that the need does not ask for.
	Unfit bool `json:"unfit,omitempty"`
	// Skipped is why the present pass had to step over some days.
	Skipped string `json:"skipped,omitempty"`
	// Warnings are the first few things that the decoder left out or doubted.
	Warnings []string `json:"warnings,omitempty"`
}

// stream names what a series' readings count towards. Reactive and apparent
// energy are kept when they come, but not waited for.
func stream(s *meter.Series) (name string, awaited bool) {
	return s.Meter.Identifier + " " + string(s.Direction), s.Quantity == meter.ActiveEnergy || s.Quantity == meter.Volume
}

func (p *Progress) cover(s *meter.Series) {
	name, awaited := stream(s)
	if !awaited {
		return
	}
	var spans []calendar.Span
	for i, point := range s.Points {
		if i == 0 || !point.Start.Equal(s.Points[i-1].End) {
			spans = append(spans, calendar.Span{From: point.Start})
		}
		spans[len(spans)-1].To = point.End
	}
	if p.Covered == nil {
		p.Covered = map[string]calendar.Spans{}
	}
	p.Covered[name] = p.Covered[name].With(spans...)
}

// Gaps returns the parts of a span for which some meter lacks readings.
func (p *Progress) Gaps(span calendar.Span) calendar.Spans {
	if len(p.Covered) == 0 {
		return calendar.Spans{}.Gaps(span)
	}
	var gaps calendar.Spans
	for _, covered := range p.Covered {
		gaps = gaps.With(covered.Gaps(span)...)
	}
	return gaps
}

// awaited returns the gaps of a span that have not been given up.
func (p *Progress) awaited(span calendar.Span) calendar.Spans {
	span.From = calendar.Latest(span.From, p.Settled)
	return p.Gaps(span)
}

// next returns what the present pass asks for next, at most longest; empty when the pass is over.
func (p *Progress) next(published calendar.Span, longest time.Duration) calendar.Span {
	if !p.Cursor.IsZero() {
		published.To = calendar.Earliest(published.To, p.Cursor)
	}
	gaps := p.awaited(published)
	if len(gaps) == 0 {
		return calendar.Span{}
	}
	end := gaps[len(gaps)-1].To
	gaps = p.awaited(published.Within(calendar.Span{From: end.Add(-longest), To: end}))
	return calendar.Span{From: gaps[0].From, To: end}
}

// Published returns the part of the consent that a source can have data for: up to the last local midnight.
func (t Terms) Published(now time.Time) calendar.Span {
	span, zone := t.Span(), t.Location()
	span.To = calendar.Earliest(span.To, calendar.DateOf(now.In(zone)).In(zone).UTC())
	return span
}

// reached returns the part of the consent up to its newest reading. What a meter has beyond
// that came under other consents, such as the next occupant's after a revocation.
func (p *Permission) reached() calendar.Span {
	span := p.Span()
	span.To = span.From
	for _, covered := range p.Progress.Covered {
		for _, s := range covered {
			span.To = calendar.Latest(span.To, s.To)
		}
	}
	return span
}

// Expected returns the time for which readings should have come by now, or by the permission's ending.
func (p *Permission) Expected(history []Entry, now time.Time) calendar.Span {
	if p.AcceptedAt.IsZero() || p.Type != HistoricalData || p.Customer == Erased {
		return calendar.Span{}
	}
	for _, e := range history {
		if e.Status == p.Ending {
			now = e.At
		}
	}
	if span := p.Published(now); !span.Empty() {
		return span
	}
	return calendar.Span{}
}
