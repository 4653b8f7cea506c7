package readingfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Answers settle what a file leaves open. What the file states goes first, except that Columns overrule headings.
type Answers struct {
	Meter       string `json:"meter,omitempty" query:"meter" doc:"The identifier, if the file names none"`
	Layout      string `json:"layout,omitempty" query:"layout" doc:"columns, if each column of values is a meter that its heading names"`
	TimeZone    string `json:"timeZone,omitempty" query:"timeZone" doc:"The IANA zone of local times, and of new meters"`
	Unit        string `json:"unit,omitempty" query:"unit" doc:"Such as kWh, kW or m3"`
	Stamps      string `json:"stamps,omitempty" query:"stamps" doc:"start or end: which of its interval a time is"`
	Interval    string `json:"interval,omitempty" query:"interval" doc:"Such as PT15M, or between for the time between two rows"`
	DateOrder   string `json:"dateOrder,omitempty" query:"dateOrder" doc:"day-first or month-first"`
	DecimalMark string `json:"decimalMark,omitempty" query:"decimalMark" doc:"point or comma"`
	EndDate     string `json:"endDate,omitempty" query:"endDate" doc:"included or excluded"`
	Values      string `json:"values,omitempty" query:"values" doc:"interval or counter"`
	EnergyType  string `json:"energyType,omitempty" query:"energyType" doc:"Of new meters"`

	Columns map[string]string `json:"columns,omitempty" doc:"Roles by heading"`
}

// Option is one answer that a Topic takes.
type Option struct{ Value, Label string }

// Topic is something that can be asked. Without options it takes text.
type Topic struct {
	Name, Label string
	Options     []Option
	In          func(*Answers) *string
}

const (
	byColumns = "columns"
	between   = "between"
	counter   = "counter"
	included  = "included"
)

// Topics are all but the columns, in the order in which they are asked.
var Topics = []Topic{
	{"meter", "Meter", nil, func(a *Answers) *string { return &a.Meter }},
	{"layout", "Several columns of values", []Option{{byColumns, "Each is a meter, named by its heading"}}, func(a *Answers) *string { return &a.Layout }},
	{"timeZone", "Time zone", nil, func(a *Answers) *string { return &a.TimeZone }},
	{"unit", "Unit", unitOptions(), func(a *Answers) *string { return &a.Unit }},
	{"stamps", "Each time is", []Option{{roleStart, "The start of its interval"}, {roleEnd, "The end of its interval"}}, func(a *Answers) *string { return &a.Stamps }},
	{"interval", "Interval", []Option{
		{"PT1M", "1 minute"}, {"PT5M", "5 minutes"}, {"PT10M", "10 minutes"}, {"PT15M", "15 minutes"}, {"PT30M", "30 minutes"},
		{"PT1H", "1 hour"}, {"P1D", "1 day"}, {"P1M", "1 month"}, {"P1Y", "1 year"}, {between, "The time between two rows"},
	}, func(a *Answers) *string { return &a.Interval }},
	{"dateOrder", "Dates", []Option{{"day-first", "Day first"}, {"month-first", "Month first"}}, func(a *Answers) *string { return &a.DateOrder }},
	{"decimalMark", "Decimal mark", []Option{{"point", "Point"}, {"comma", "Comma"}}, func(a *Answers) *string { return &a.DecimalMark }},
	{"endDate", "The end date is", []Option{{included, "The period's last day"}, {"excluded", "The day after the period"}}, func(a *Answers) *string { return &a.EndDate }},
	{"values", "Values are", []Option{{"interval", "Amounts per interval"}, {counter, "States of a counter"}}, func(a *Answers) *string { return &a.Values }},
	{"energyType", "Energy type of new meters", energyOptions(), func(a *Answers) *string { return &a.EnergyType }},
}

func energyOptions() (options []Option) {
	for _, e := range meter.EnergyTypes {
		options = append(options, Option{string(e), e.Label()})
	}
	return options
}

func valuesOf(options []Option) string {
	values := make([]string, len(options))
	for i, o := range options {
		values[i] = o.Value
	}
	return strings.Join(values, ", ")
}

// checked returns the answers as their options spell them.
func (a Answers) checked() (Answers, error) {
	var c fault.Checks
	choose := func(name, value string, options []Option) string {
		value = strings.TrimSpace(value)
		if i := slices.IndexFunc(options, func(o Option) bool { return strings.EqualFold(o.Value, value) }); i >= 0 {
			return options[i].Value
		}
		c.Require(value == "" || options == nil, name, "must be one of %s", valuesOf(options))
		c.Optional(name, value, longestText)
		return value
	}
	for _, t := range Topics {
		*t.In(&a) = choose(t.Name, *t.In(&a), t.Options)
	}
	c.Require(meter.Identity{Identifier: "any", TimeZone: a.TimeZone}.Check() == nil, "timeZone", "must be an IANA time zone, such as Europe/Prague")
	columns := map[string]string{}
	for heading, role := range a.Columns {
		c.Optional("columns", heading, longestText)
		if role = choose("columns", role, Roles); role != "" {
			columns[headingKey(heading)] = role
		}
	}
	a.Columns = columns
	return a, c.Err()
}

// Over returns the answers, with those of base where they have none.
func (a Answers) Over(base Answers) Answers {
	for _, t := range Topics {
		*t.In(&a) = cmp.Or(*t.In(&a), *t.In(&base))
	}
	columns := map[string]string{}
	for _, layer := range []map[string]string{base.Columns, a.Columns} {
		for _, heading := range slices.Sorted(maps.Keys(layer)) {
			columns[headingKey(heading)] = layer[heading]
		}
	}
	a.Columns = columns
	return a
}

// RoleOf returns the role that the answers give a column, or "".
func (a Answers) RoleOf(heading string) string { return a.Columns[headingKey(heading)] }

func headingKey(heading string) string {
	return strings.ToLower(strings.Join(strings.Fields(heading), " "))
}

// Question is something that a file does not settle.
type Question struct {
	Name string `json:"name"` // of a Topic, or "columns"
	Text string `json:"text"`
}

// Unsettled returns an Invalid fault with a field for each question, or nil.
func Unsettled(questions []Question) error {
	var c fault.Checks
	for _, q := range questions {
		text := q.Text
		if i := slices.IndexFunc(Topics, func(t Topic) bool { return t.Name == q.Name }); i >= 0 && Topics[i].Options != nil {
			text += " (" + valuesOf(Topics[i].Options) + ")"
		}
		c.Require(false, q.Name, "%s", text)
	}
	err := c.Err()
	if err != nil {
		return &fault.Error{Kind: fault.Invalid, Message: "the file leaves questions open: " + err.Error(), Fields: fault.FieldsOf(err)}
	}
	return nil
}
