package invoice

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/spelled"
)

const (
	maxPatterns = 20
	space       = `[\s\x{a0}\x{202f}]*`
	dateShape   = `\d{1,4}[./-] ?\d{1,2}[./-] ?\d{2,4}|\d{1,2}\.? \pL{3,9}\.? \d{4}|\pL{3,9}\.? \d{1,2},? \d{4}`
)

// slots are what a pattern can read.
var slots = map[string]string{
	"{start}": dateShape, "{end}": dateShape,
	"{energy}":        `-?\d+(?:[ .,\x{a0}\x{202f}]\d{3})*(?:[.,]\d+)?`,
	"{deliveryPoint}": `[\pL\d][\pL\d/-]*(?: \d[\pL\d-]*)*`,
}

var patternToken = regexp.MustCompile(`\{\w*\}|\S`)

// compile turns a pattern into a regular expression. Letter case, spaces and the kind of dash do not matter, and * skips words within a line.
func compile(pattern string) *regexp.Regexp {
	tokens := patternToken.FindAllString(pattern, -1)
	for i, token := range tokens {
		switch {
		case slots[token] != "":
			tokens[i] = "(?P<" + strings.Trim(token, "{}") + ">" + slots[token] + ")"
		case token == "*":
			tokens[i] = ".*?"
		case strings.Contains("-–—", token):
			tokens[i] = "[-–—]"
		default:
			tokens[i] = regexp.QuoteMeta(token)
		}
	}
	return regexp.MustCompile("(?i)" + strings.Join(tokens, space))
}

// checkPatterns returns the patterns that are not blank.
func checkPatterns(checks *fault.Checks, entered []string) (patterns []string) {
	for _, pattern := range entered {
		if pattern = strings.TrimSpace(pattern); pattern == "" {
			continue
		}
		names := slices.DeleteFunc(patternToken.FindAllString(pattern, -1), func(token string) bool { return !strings.HasSuffix(token, "}") })
		checks.Optional("patterns", pattern, 200)
		checks.Require(len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return slots[name] == "" }),
			"patterns", "%.60q must have one or more of {start}, {end}, {energy} and {deliveryPoint}, and no other name in braces", pattern)
		patterns = append(patterns, pattern)
	}
	checks.Require(len(patterns) <= maxPatterns, "patterns", "must be at most %d", maxPatterns)
	return patterns
}

// read fills what the document lacks from its text, by its supplier's patterns.
func (d *Document) read(patterns []string) {
	if len(patterns) == 0 {
		return
	}
	text := d.allText()
	for _, pattern := range patterns {
		re := compile(pattern)
		for _, match := range re.FindAllStringSubmatch(text, MaxPoints) {
			part, err := readPart(re.SubexpNames(), match)
			switch figures := (Part{"", part.PeriodStart, part.PeriodEnd, part.Energy, "", ""}); {
			case err != nil:
				d.warn("The supplier's pattern matches, but %v.", err)
			case part.DeliveryPoint == "":
				d.PeriodStart, d.PeriodEnd, d.Energy = cmp.Or(d.PeriodStart, part.PeriodStart), cmp.Or(d.PeriodEnd, part.PeriodEnd), cmp.Or(d.Energy, part.Energy)
			case figures == Part{}:
				d.DeliveryPoints = append(d.DeliveryPoints, part.DeliveryPoint)
			case !slices.ContainsFunc(d.Parts, func(p Part) bool { return p.DeliveryPoint == part.DeliveryPoint }):
				d.Parts = append(d.Parts, part)
			}
		}
	}
	d.gatherPoints()
}

func readPart(names, match []string) (part Part, err error) {
	dates := map[string]*calendar.Date{"start": &part.PeriodStart, "end": &part.PeriodEnd}
	for i, name := range names {
		switch name {
		case "start", "end":
			*dates[name], err = spelled.Date(match[i])
		case "energy":
			var kWh decimal.Decimal
			kWh, err = spelled.Number(match[i])
			part.Energy = Amount(kWh.String())
		case "deliveryPoint":
			part.DeliveryPoint = match[i]
		}
		if err != nil {
			return part, err
		}
	}
	return part, nil
}
