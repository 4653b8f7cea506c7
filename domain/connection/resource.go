package connection

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// Resource is an endpoint that can be invoked. A segment of its path may be *.
type Resource struct {
	Endpoint `json:",inline"`

	Range         *RangeParams `json:"range"`
	MaxReplyBytes int64        `json:"maxReplyBytes"`
	Quotas        []Quota      `json:"quotas"`
}

// RangeParams names the query parameters that bound a resource's range of time.
type RangeParams struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Segments returns the parts of a path.
func Segments(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// Resource returns the first resource that a path matches. Without one, it returns one that has no path and is called by GET.
func (p Provider) Resource(path []string) Resource {
	for _, r := range p.Resources {
		if slices.EqualFunc(Segments(r.Path), path, matches) {
			r.Method = cmp.Or(r.Method, http.MethodGet)
			return r
		}
	}
	return Resource{Method: http.MethodGet}
}

// matches overlooks what a server may: letter case, and a segment's parameters and trailing dots or spaces. No spelling escapes a quota.
func matches(want, got string) bool {
	plain, _, _ := strings.Cut(got, ";")
	return want == "*" || strings.EqualFold(want, got) || strings.EqualFold(want, strings.TrimRight(plain, ". "))
}

// Unambiguous widens a span until neither end is in an hour that the clocks repeat, if the resource's dates could not tell which is meant.
func (r Resource) Unambiguous(span calendar.Span) calendar.Span {
	if strings.Contains(r.DateFormat, "HH") {
		span.From, span.To = aroundRepeat(span.From.In(r.Zone())).From.UTC(), aroundRepeat(span.To.In(r.Zone())).To.UTC()
	}
	return span
}

// aroundRepeat returns a time before and one after the repeated hour that t is in, or else t twice.
func aroundRepeat(t time.Time) calendar.Span {
	start, end := t.ZoneBounds()
	for _, change := range []time.Time{start, end} {
		_, before := change.Add(-time.Second).Zone()
		_, after := change.Zone()
		if back := time.Duration(before-after) * time.Second; !t.Before(change.Add(-back)) && t.Before(change.Add(back)) {
			return calendar.Span{From: change.Add(-2 * back), To: change.Add(back)}
		}
	}
	return calendar.Span{From: t, To: t}
}

// Zone returns the zone in which the resource's dates are written, and in which a caller's dates without an offset are read.
func (r Resource) Zone() *time.Location { return calendar.ZoneOrUTC(r.DateZone) }

// Piece returns as much of the beginning of a span as one call may ask for.
func (r Resource) Piece(span calendar.Span) calendar.Span {
	from := span.From.In(r.Zone())
	day := calendar.DateOf(from)
	later := func(day calendar.Date, hours int) time.Time { // by the wall clock
		year, month, date := day.In(time.UTC).Date()
		return time.Date(year, month, date, from.Hour()+hours, from.Minute(), from.Second(), 0, r.Zone())
	}
	var limit, cut time.Time
	var hours int
	if _, err := fmt.Sscanf(r.LongestRange, "PT%dH", &hours); err == nil {
		// Across a clock change, a provider may measure either way.
		limit = from.Add(time.Duration(hours) * time.Hour)
		if wall := later(day, hours); wall.After(from) {
			limit = calendar.Earliest(limit, wall)
		}
		cut = calendar.Earliest(limit, day.AddDays(1).In(r.Zone()))
	} else if period, ok := calendar.ParsePeriod(r.LongestRange); ok {
		if limit = later(day.Add(period), 0); period.Days == 0 {
			day = day[:8] + "01"
		}
		cut = day.Add(period).In(r.Zone())
	} else if r.LongestRange == "month" {
		cut = (day[:8] + "01").Add(calendar.Period{Months: 1}).In(r.Zone())
		limit = cut
	} else {
		return span
	}
	if span.To.After(limit) {
		span.To = cut.UTC()
	}
	return span
}

func (r reviewer) resources() {
	r.require(len(r.Resources) == 0 || r.CanRun(), "resources", "a grid operator or a destination cannot be invoked")
	for i, resource := range r.Resources {
		path := fmt.Sprintf("resources.%d", i)
		r.endpoint(path, resource.Endpoint)
		first := r.Resource(Segments(resource.Path)).Path
		r.require(first == resource.Path && !slices.ContainsFunc(r.Resources[:i], func(o Resource) bool { return o.Path == first }),
			path+".path", "is never reached, as %s stands before it", first)
		r.require(resource.Range != nil || resource.LongestRange == "", path+".longestRange", "has no effect without range")
		r.require(resource.Range == nil || resource.Range.From != resource.Range.To, path+".range", "needs two different parameters")
		r.require(!strings.Contains(resource.DateZone, "{"), path+".dateZone", "cannot use a field")
	}
}
