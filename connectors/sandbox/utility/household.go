package utility

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	defaultAccount = "1001"
	longestAccount = 30
)

// kind is a sample household on the consent screen.
type kind struct {
	Name, Label, Description string
	load                     profile // nil without an electricity meter
	solar, gas               bool
	keepsIntervalsBack       bool
}

// kinds starts with the default. A kind's position is part of its usage point ids: add at the end.
var kinds = []kind{
	{Name: "house", Label: "Family house", Description: "Electricity", load: homeLoad},
	{Name: "solar", Label: "House with solar panels", Description: "Electricity taken and exported", load: homeLoad, solar: true},
	{Name: "dual", Label: "House with gas heating", Description: "Electricity and daily gas", load: homeLoad, gas: true},
	{Name: "shop", Label: "Corner shop", Description: "Electricity, mostly in opening hours", load: shopLoad},
	{Name: "gas", Label: "Gas-only account", Description: "Daily gas and no electricity", gas: true},
	{Name: "no-intervals", Label: "Cautious household", Description: "Agrees, but keeps its meter readings back", load: homeLoad, keepsIntervalsBack: true},
}

// household is one account of some kind at a utility.
type household struct {
	kind
	account string
	meters  []meter
}

// household returns the account of the named kind. Empty arguments pick the defaults.
func (c custodian) household(name, account string) (household, error) {
	name, account = cmp.Or(name, kinds[0].Name), cmp.Or(account, defaultAccount)
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.Name == name })
	if i < 0 {
		return household{}, fmt.Errorf("there is no household %q", name)
	}
	if !isDigits(account) || len(account) > longestAccount {
		return household{}, fmt.Errorf("an account number has up to %d digits and nothing else", longestAccount)
	}
	h := household{kind: kinds[i], account: account}
	// The fixed-width head keeps the ids of different households apart.
	id := func(service int) string { return fmt.Sprintf("%s%02d%02d%s", c.prefix, i, service, account) }
	if h.load != nil {
		h.meters = append(h.meters, electricityMeter(id(1), h.load, h.solar))
	}
	if h.gas {
		h.meters = append(h.meters, gasMeter(id(2)))
	}
	return h, nil
}

// Totals is what a household's meters measured. The fields of a meter that it lacks are zero.
type Totals struct {
	// UsagePoint is the id of the electricity meter.
	UsagePoint string
	// Wh is the energy taken from the grid, and ExportedWh the energy fed into it.
	Wh, ExportedWh int64
	// Intervals counts the electricity readings of one direction.
	Intervals int

	// GasUsagePoint is the id of the gas meter, which is read once a day.
	GasUsagePoint string
	MilliTherms   int64
	GasDays       int
}

// Expected sums the readings of the chosen household that lie wholly within [from, to), when
// electricity is read every interval: 15, 30 or 60 minutes, or 24 hours for local days.
// It takes no account of the clock, the scope or withheld readings.
func Expected(client Client, choice Choice, from, to time.Time, interval time.Duration) (Totals, error) {
	c, ok := custodians[client.ID]
	if !ok {
		return Totals{}, fmt.Errorf("there is no client %q", client.ID)
	}
	if !slices.Contains(intervals, interval) {
		return Totals{}, fmt.Errorf("the interval %v is not one of %v", interval, intervals)
	}
	h, err := c.household(choice.Household, choice.Account)
	if err != nil {
		return Totals{}, err
	}
	sum := func(ch channel) (total int64, count int) {
		for day := range c.days(period{from, to}) {
			for _, r := range ch.readings(day, interval) {
				if !r.From.Before(from) && !r.To.After(to) {
					total += r.value
					count++
				}
			}
		}
		return total, count
	}
	var t Totals
	for _, m := range h.meters {
		for _, ch := range m.channels {
			switch {
			case m.service == gas:
				t.GasUsagePoint = m.id
				t.MilliTherms, t.GasDays = sum(ch)
			case ch.flow == reverse:
				t.ExportedWh, _ = sum(ch)
			default:
				t.UsagePoint = m.id
				t.Wh, t.Intervals = sum(ch)
			}
		}
	}
	return t, nil
}
