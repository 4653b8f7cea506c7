package readingfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/spelled"
)

const (
	roleTime        = "time"
	roleStart       = "start"
	roleEnd         = "end"
	roleValue       = "value"
	roleConsumption = string(meter.Consumption)
	roleProduction  = string(meter.Production)
	roleMeter       = "meter"
	roleName        = "name"
	roleUnit        = "unit"
	roleDirection   = "direction"
	roleQuality     = "quality"
	roleEnergyType  = "energyType"
	roleTimeZone    = "timeZone"
	roleIgnore      = "ignore"
)

// Roles are what a column can hold.
var Roles = []Option{
	{roleTime, "Date or time"}, {roleStart, "Start"}, {roleEnd, "End"},
	{roleValue, "Values"}, {roleConsumption, "Consumption"}, {roleProduction, "Production"},
	{roleMeter, "Meter"}, {roleName, "Meter's name"}, {roleUnit, "Unit"}, {roleDirection, "Direction"}, {roleQuality, "Quality"},
	{roleEnergyType, "Energy type"}, {roleTimeZone, "Time zone"}, {roleIgnore, "Not read"},
}

// column is what a heading tells.
type column struct {
	index   int
	heading string
	role    string // empty if the heading does not tell; roleValue for all values
	chosen  bool   // an answer gave the role

	zone   *time.Location // of times
	ranges bool           // each cell is a start and an end

	unit       *unit
	direction  meter.Direction
	energyType meter.EnergyType
	counter    bool   // it may be a counter
	label      string // the heading less its unit and direction
	identifier bool   // the label is plainly a meter's
	quality    int    // the position of its column, or -1
}

func (c *column) isTime() bool { return c.role == roleTime || c.role == roleStart || c.role == roleEnd }

var (
	zoneInHeading = regexp.MustCompile(`(?i:(?:\b|_)(?:utc|gmt)(?: ?([-+]\d\d?)(?::00)?)?\b)|\b[A-Z][a-z]+/[A-Z]\w+`)
	unitInHeading = regexp.MustCompile(`(?i)(?:^|[\s(\[_,/])(?:(?:in|en|v) )?(m[3³](?:/h)?|[km]?wh|[km]w|kvar?h?)(?:$|[\s)\]_,/])|[(\[](w)[)\]]`)
	partedUnit    = regexp.MustCompile(`(?i)(^|[^\pL\d])([km])[ _-]?(w|var?)(?:[ _·-]?(h)\b)?`)
	dateFormat    = regexp.MustCompile(`(?i)[(\[][-dmyjtrhs./: ]{5,}[)\]]`)
	obisCounter   = regexp.MustCompile(`\b[12]\.8\.\d\b`)
	longNumber    = regexp.MustCompile(`\d{5}|\pL[-_]?\d{3}`)
	emptyBrackets = regexp.MustCompile(`[(\[]\s*[)\]]`)
)

func readHeading(index int, heading string) *column {
	c := &column{index: index, heading: heading, quality: -1}
	heading = partedUnit.ReplaceAllString(norm.NFKC.String(fmt.Sprintf("%.*s", longestText, heading)), "$1$2$3$4")
	c.readValueHeading(heading)
	for role, names := range namedRoles {
		if names[spelled.Fold(heading)] {
			c.role = role
			return c
		}
	}
	bare := dateFormat.ReplaceAllString(heading, " ")
	if at := zoneInHeading.FindStringSubmatchIndex(bare); at != nil {
		if c.zone = zoneNamed(bare, at); c.zone != nil {
			bare = bare[:at[0]] + " " + bare[at[1]:]
		}
	}
	words := slices.DeleteFunc(split(bare), func(w string) bool { return fillerWords[w] })
	only := func(v ...vocabulary) bool {
		return !slices.ContainsFunc(words, func(w string) bool { return !slices.ContainsFunc(v, func(v vocabulary) bool { return v[w] }) })
	}
	name := strings.Join(slices.DeleteFunc(slices.Clone(words), func(w string) bool { return numberWords[w] }), "")
	switch starts, ends := startWords.hasAny(words), endWords.hasAny(words); {
	case (len(words) > 0 || c.zone != nil) && only(timeWords, startWords, endWords):
		if c.role = roleTime; starts && !ends {
			c.role = roleStart
		} else if ends && !starts {
			c.role = roleEnd
		}
	case meterWords[name], meterWords.hasAny(words) && only(meterWords, numberWords):
		c.role = roleMeter
	case foreignWords.hasAny(split(spanOfMinutes.ReplaceAllString(heading, ""))), strings.ContainsAny(heading, "€$£%°"):
		c.role = roleIgnore
	case c.unit != nil, c.direction != "", c.counter, valueWords.hasAny(words) && only(valueWords):
		c.role = roleValue
	}
	return c
}

var spanOfMinutes = regexp.MustCompile(`(?i)\d+[ -]?min\b`)

func zoneNamed(text string, match []int) *time.Location {
	name := text[match[0]:match[1]]
	switch {
	case match[2] >= 0: // the names of Etc count westwards
		hours := text[match[2]:match[3]]
		name = "Etc/GMT" + map[byte]string{'+': "-", '-': "+"}[hours[0]] + cmp.Or(strings.TrimLeft(hours[1:], "0"), "0")
	case !strings.Contains(name, "/"):
		name = "UTC"
	}
	zone, _ := calendar.Zone(name) // nil if it only looks like one
	return zone
}

func (c *column) readValueHeading(heading string) {
	label := heading
	if at := unitInHeading.FindStringSubmatch(heading); at != nil {
		c.unit, label = unitNamed(at[1]+at[2]), strings.Replace(heading, at[0], " ", 1)
	}
	words := split(label)
	c.direction, c.counter = directionOf(label), counterWords.hasAny(words) || obisCounter.MatchString(label)
	for _, word := range words {
		if word != "power" {
			c.energyType = cmp.Or(c.energyType, meter.EnergyTypeNamed(strings.TrimSuffix(word, "verbrauch")))
		}
	}
	label = exportMark.ReplaceAllString(importMark.ReplaceAllString(label, " "), " ")
	label = wordForm.ReplaceAllStringFunc(label, func(word string) string {
		if w := spelled.Fold(word); consumptionWords[w] || productionWords[w] || valueWords[w] || counterWords[w] {
			return ""
		}
		return word
	})
	c.label = strings.Trim(strings.Join(strings.Fields(emptyBrackets.ReplaceAllString(label, "")), " "), " -_/:,()[]")
	c.identifier = longNumber.MatchString(c.label) || meterWords.hasAny(words) && strings.ContainsAny(c.label, "0123456789")
	if first, rest, _ := strings.Cut(c.label, " "); meterWords[spelled.Fold(first)] && longNumber.MatchString(rest) {
		c.label = rest
	}
}

// assign gives a column the role that an answer names.
func (c *column) assign(role string) {
	if c.role, c.chosen = role, true; role == roleConsumption || role == roleProduction {
		c.role, c.direction = roleValue, meter.Direction(role)
	}
}

// shownRole is the inverse of assign.
func (c *column) shownRole() string {
	if c.role == roleValue && (c.direction == meter.Consumption || c.direction == meter.Production) {
		return string(c.direction)
	}
	return c.role
}
