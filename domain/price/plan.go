package price

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	// recheckDays are read again in every run, as sources correct recent prices.
	recheckDays = 2
	// sweepInterval is how often old gaps are asked for while runs follow each other closely.
	sweepInterval = 12 * time.Hour
	soonestRetry  = 5 * time.Minute
	latestRetry   = time.Hour
)

// plan is a provider's series as one connection has set it up.
type plan struct {
	connection.Series
	series  Series // without an id
	days    Days   // as the source cuts them
	market  string
	history calendar.Period
}

var notInKey = regexp.MustCompile(`[^a-z0-9]+`)

func keyOf(text string) string { return notInKey.ReplaceAllString(strings.ToLower(text), "-") }

func planOf(p connection.Provider, c connection.Connection) plan {
	values, def := p.Placeholders(c.Settings), *p.Series
	fill := func(template string) string { return values.Expand(template, nil) }
	history, _ := calendar.ParsePeriod("-" + values[connection.HistoryField]) // one of the field's options
	return plan{
		Series: def, market: fill(def.Market), history: history,
		days: Days{calendar.ZoneOrUTC(fill(cmp.Or(def.MarketZone, def.TimeZone))), def.DayStart},
		series: Series{
			TenantID: c.TenantID, ProviderID: p.ID, Key: keyOf(fill(def.Key)), Name: fill(def.Name),
			TimeZone: fill(def.TimeZone), DayStart: cmp.Or(def.DayStart, "00:00"), Currency: fill(def.Currency), Unit: fill(def.Unit), Terms: p.Terms,
		},
	}
}

// KeyOf returns the key of the series that a connection fills, or "".
func KeyOf(p connection.Provider, c connection.Connection) string {
	if p.Series == nil {
		return ""
	}
	return planOf(p, c).series.Key
}

// published returns the date on which the source last published, or should have.
func (p plan) published(now time.Time) calendar.Date {
	today := calendar.DateOf(now.In(p.days.Zone))
	if now.Before(p.days.At(today, p.PublishedAt)) {
		return today.AddDays(-1)
	}
	return today
}

// wanted returns the time that should have prices by now, and the newest part of it.
func (p plan) wanted(now time.Time) (all, recent calendar.Span) {
	today, last := p.days.Of(now), p.published(now).AddDays(p.DaysAhead)
	return p.days.Span(today.Add(p.history), last), p.days.Span(today.AddDays(-recheckDays), last)
}

// next returns the newest of the gaps that one call can ask for, in whole days, and the endpoint for it.
func (p plan) next(gaps calendar.Spans) (connection.Endpoint, calendar.Span) {
	var chosen connection.Endpoint
	var asked calendar.Span
	for _, e := range p.Endpoints {
		served := gaps.Within(p.days.Span(cmp.Or(e.Since, "1990-01-01"), cmp.Or(e.Until, "2199-12-31")))
		if len(served) == 0 {
			continue
		}
		last := p.days.Of(served[len(served)-1].To.Add(-time.Second))
		span := p.days.Span(p.days.Of(served.Within(p.days.Span(e.Earliest(last), last))[0].From), last)
		if span.To.After(asked.To) {
			chosen, asked = e, span
		}
	}
	return chosen, asked
}

// nextRun is when the source next publishes, or sooner while today's or tomorrow's prices are missing or moving.
func (p plan) nextRun(now time.Time, gaps calendar.Spans) time.Time {
	published := p.published(now)
	at := p.days.At(published.AddDays(1), p.PublishedAt)
	if len(gaps) > 0 && gaps[len(gaps)-1].To.After(now) {
		wait := min(max(now.Sub(p.days.At(published, p.PublishedAt))/4, soonestRetry), latestRetry)
		if p.Moving {
			wait = latestRetry
		}
		at = calendar.Earliest(at, now.Add(wait))
	}
	return at
}
