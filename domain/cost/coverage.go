package cost

import (
	"fmt"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// kindSet has a bit for each of Kinds.
type kindSet uint8

func setOf(kinds ...Kind) (set kindSet) {
	for _, k := range kinds {
		set |= 1 << slices.Index(Kinds, k)
	}
	return set
}

// covers reports whether something is needed, and all of it is in the set.
func (s kindSet) covers(needed kindSet) bool { return needed != 0 && s&needed == needed }

// Lacking returns the sentences of the gaps in these kinds of tariff.
func (c Cost) Lacking(kinds ...Kind) string {
	var sentences []string
	for _, gap := range c.Gaps {
		if slices.Contains(kinds, gap.Kind) {
			sentences = append(sentences, gap.String())
		}
	}
	return strings.Join(sentences, " ")
}

// mostNamed is how many meters a gap names.
const mostNamed = 5

// Gap is one thing, other than readings, that some meters lack for a whole cost.
type Gap struct {
	Kind    Kind          `json:"kind,omitempty" doc:"Left out for meters without any tariff"`
	Missing string        `json:"missing"`
	First   calendar.Date `json:"first" doc:"The first day on which it is missing"`
	Last    calendar.Date `json:"last"`
	Meters  int           `json:"meters"`
	Names   []string      `json:"names" doc:"Of the first five meters"`

	counted *group // the last whose meters are in it
}

// String returns a sentence.
func (g Gap) String() string {
	who, when := strings.Join(g.Names, ", "), "on "+g.First
	if more := g.Meters - len(g.Names); more > 0 {
		who += fmt.Sprintf(" and %d more", more)
	}
	if g.Last != g.First {
		when = "between " + g.First + " and " + g.Last
	}
	return fmt.Sprintf("No %s %s: %s.", g.Missing, when, who)
}

// lack notes what a group's meters miss on one day.
func (c *calculation) lack(g *group, date calendar.Date, kind Kind, missing string) {
	i, noted := c.gaps[missing]
	if !noted {
		i = len(c.Gaps)
		c.gaps[missing], c.Gaps = i, append(c.Gaps, Gap{Kind: kind, Missing: missing, First: date})
	}
	gap := &c.Gaps[i]
	if gap.First, gap.Last = min(gap.First, date), max(gap.Last, date); gap.counted != g {
		gap.counted, gap.Meters = g, gap.Meters+len(g.members)
		for _, m := range g.members[:min(len(g.members), mostNamed-len(gap.Names))] {
			gap.Names = append(gap.Names, m.Name)
		}
	}
}

// lackTariffs notes the kinds that a group has at some time, but does not hold on this day.
func (c *calculation) lackTariffs(g *group, date calendar.Date, holds kindSet) {
	if g.needs == 0 {
		c.lack(g, date, "", "tariff at all")
	}
	for _, k := range Kinds {
		if (g.needs &^ holds).covers(setOf(k)) {
			c.lack(g, date, k, string(k)+" tariff")
		}
	}
}
