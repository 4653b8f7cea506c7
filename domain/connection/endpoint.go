package connection

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// Endpoint is one request to a provider, and how its reply is read.
type Endpoint struct {
	Name         string            `json:"name"`
	Method       string            `json:"method"`
	URL          string            `json:"url"`
	Path         string            `json:"path"`
	Query        map[string]string `json:"query"`
	Headers      map[string]string `json:"headers"`
	Body         string            `json:"body"`
	DateFormat   string            `json:"dateFormat"`
	DateZone     string            `json:"dateZone"`
	LongestRange string            `json:"longestRange"`
	Since        calendar.Date     `json:"since"`
	Until        calendar.Date     `json:"until"`
	EmptyStatus  []int             `json:"emptyStatus"`
	Overshoots   bool              `json:"overshoots"`
	Mapping      string            `json:"mapping"`
	Decoder      string            `json:"decoder"`
}

var placeholder = regexp.MustCompile(`\{[A-Za-z]\w*(\.\w+)?\}`)

// Expand fills in the {placeholders} of a template, each passed through escape unless that is nil.
func (v Values) Expand(template string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(name string) string {
		value := v[name[1:len(name)-1]]
		if escape != nil {
			return escape(value)
		}
		return value
	})
}

// Placeholders returns a connection's settings with their defaults, and with what the chosen options bring as field.name.
func (p Provider) Placeholders(settings Values) Values {
	values := Values{}
	for _, f := range p.Fields {
		if f.Secret() {
			continue
		}
		values[f.Name] = cmp.Or(settings[f.Name], f.Default)
		for name, value := range f.Table[values[f.Name]] {
			values[f.Name+"."+name] = value
		}
	}
	return values
}

// Placeholders returns all that a request's templates can use, secrets included.
func (t *Target) Placeholders() Values {
	values := t.Provider.Placeholders(t.Settings)
	maps.Copy(values, t.Secrets)
	return values
}

var layoutTokens = strings.NewReplacer("yyyy", "2006", "MM", "01", "dd", "02", "HH", "15", "mm", "04", "ss", "05")

// Dates returns the placeholders from, to (exclusive) and lastDay of a span of whole days in zone, in the endpoint's format.
func (e Endpoint) Dates(span calendar.Span, zone *time.Location) Values {
	lastDay := span.To.In(zone).AddDate(0, 0, -1)
	if e.DateZone != "" {
		zone = calendar.ZoneOrUTC(e.DateZone)
	}
	format := func(t time.Time) string {
		switch e.DateFormat {
		case "unix":
			return strconv.FormatInt(t.Unix(), 10)
		case "unix-ms":
			return strconv.FormatInt(t.UnixMilli(), 10)
		case "rfc3339":
			return t.In(zone).Format(time.RFC3339)
		}
		return t.In(zone).Format(layoutTokens.Replace(cmp.Or(e.DateFormat, "yyyy-MM-dd")))
	}
	return Values{"from": format(span.From), "to": format(span.To), "lastDay": format(lastDay)}
}

// Earliest returns the first day that one request may ask for together with last.
func (e Endpoint) Earliest(last calendar.Date) calendar.Date {
	first := last[:8] + "01"
	if period, ok := calendar.ParsePeriod(e.LongestRange); ok {
		first = last.AddDays(1).Add(calendar.Period{Years: -period.Years, Months: -period.Months, Days: -period.Days})
	}
	return max(min(first, last), e.Since)
}
