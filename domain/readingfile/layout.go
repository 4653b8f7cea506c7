package readingfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// layout is which column holds what.
type layout struct {
	columns       []*column
	times, values []*column
	at            map[string]int // the position of each other role
	meter         string         // of rows and columns that name none
	perColumn     bool           // each column of values is a meter
	unitRow       int            // the number of a row of units under the header
}

func (l *layout) cell(row sheet.Row, role string) string {
	if i, found := l.at[role]; found {
		return row.Cell(i)
	}
	return ""
}

func (l *layout) has(role string) bool {
	_, found := l.at[role]
	return found
}

func (d *decoder) findLayout(sample []sheet.Row) {
	d.at = map[string]int{}
	isUnits := len(sample) > 0 && slices.ContainsFunc(sample[0].Cells, func(c string) bool { return unitNamed(c) != nil }) &&
		!slices.ContainsFunc(sample[0].Cells, func(c string) bool { return isDate(d.table, c) })
	for i, heading := range d.table.Header {
		c := readHeading(i, heading)
		if isUnits && c.unit == nil {
			if c.unit = unitNamed(sample[0].Cell(i)); c.unit != nil && c.role == "" {
				c.role = roleValue
			}
		}
		if role := d.answers.RoleOf(heading); role != "" {
			c.assign(role)
		}
		d.columns = append(d.columns, c)
	}
	if isUnits {
		d.unitRow, sample = sample[0].Number, sample[1:]
	}
	d.placeUnknown(sample)
	for _, c := range d.columns {
		d.enter(c, sample)
	}
	d.dropMeans()
	if len(d.times) == 0 {
		d.ask("columns", "which column holds the time?")
	}
	if len(d.values) == 0 {
		d.ask("columns", "which column holds the values?")
	}
	d.findMeters()
}

// placeUnknown gives a role to the columns whose heading tells nothing, by what they hold.
func (d *decoder) placeUnknown(sample []sheet.Row) {
	some := func(test func(*column) bool) bool { return slices.ContainsFunc(d.columns, test) }
	hasTime, hasValue := some((*column).isTime), some(func(c *column) bool { return c.role == roleValue })
	hasMeter := some(func(c *column) bool { return c.role == roleMeter })
	for _, c := range d.columns {
		if c.role != "" {
			continue
		}
		holds := func(test func(string) bool) bool {
			return slices.ContainsFunc(sample, func(r sheet.Row) bool { return test(r.Cell(c.index)) })
		}
		numeric := holds(func(text string) bool {
			text, _ = cutUnit(text)
			_, err := spelled.Style{DecimalPoint: true}.Number(text)
			return err == nil
		})
		switch {
		case !hasTime && holds(func(text string) bool { return isDate(d.table, text) && (!numeric || c.index == 0) }),
			!numeric && holds(isClock):
			c.role = roleTime
		case c.identifier && !hasMeter, numeric && !hasValue && c.heading != "":
			c.role = roleValue
		default:
			if c.role = roleIgnore; holds(func(text string) bool { return text != "" }) {
				d.warn("the column %.40q was not read", c.heading)
			}
		}
	}
}

func isClock(text string) bool {
	m, err := (&spelled.Moments{}).Read(text)
	return err == nil && !m.HasDay
}

func (d *decoder) enter(c *column, sample []sheet.Row) {
	switch {
	case c.isTime():
		c.ranges = holdsRanges(c, sample)
		d.times = append(d.times, c)
	case c.role == roleValue:
		d.values = append(d.values, c)
	case c.role == roleIgnore:
	case !d.has(c.role):
		d.at[c.role] = c.index
	case c.role == roleQuality: // each belongs to the values before it
		if n := len(d.values); n > 0 {
			d.values[n-1].quality = c.index
		}
	default:
		d.ask("columns", "both %.40q and %.40q could be the column %s; which is to be ignored?", d.table.Header[d.at[c.role]], c.heading, c.role)
	}
}

// dropMeans leaves out a column of power beside one of the same energy.
func (d *decoder) dropMeans() {
	type subject struct {
		label     string
		direction meter.Direction
		quantity  meter.Quantity
	}
	of := func(c *column) subject {
		return subject{c.label, cmp.Or(c.direction, meter.Consumption), c.unit.quantity}
	}
	amounts := map[subject]bool{}
	for _, c := range d.values {
		if c.unit != nil && !c.unit.perHour && !c.counter {
			amounts[of(c)] = true
		}
	}
	d.values = slices.DeleteFunc(d.values, func(c *column) bool {
		if c.unit != nil && (c.unit.perHour || c.counter) && !c.chosen && amounts[of(c)] {
			c.role = roleIgnore
			d.warn("the column %.40q was not read, as another has the amounts", c.heading)
		}
		return c.role == roleIgnore
	})
}

func (d *decoder) findMeters() {
	if !d.has(roleMeter) {
		d.meter = cmp.Or(d.meterInTitle(), d.answers.Meter)
		named := slices.ContainsFunc(d.values, func(c *column) bool { return c.identifier })
		d.perColumn = d.answers.Layout == byColumns || named && (len(d.values) > 1 || d.meter == "")
	}
	d.values = slices.DeleteFunc(d.values, func(c *column) bool {
		if d.perColumn && !c.chosen && totalWords[spelled.Fold(c.label)] {
			c.role = roleIgnore
			d.warn("the column %.40q was not read, as it is a total", c.heading)
		}
		return c.role == roleIgnore
	})
	seen, clash := map[string]*column{}, false
	for _, c := range d.values {
		key := fmt.Sprint(cmp.Or(c.direction, meter.Consumption), cmp.Or(c.unit, &units[0]).quantity)
		if d.perColumn {
			if key += meter.Key(c.label); c.label == "" {
				d.ask("columns", "the heading %.40q names no meter; is the column to be ignored?", c.heading)
			}
		}
		if other := seen[key]; other != nil {
			if clash = true; !d.perColumn && !d.has(roleMeter) && other.label != c.label {
				d.ask("layout", "are %.40q and %.40q two meters? If not, give these columns other roles", other.heading, c.heading)
			} else {
				d.ask("columns", "%.40q and %.40q would be the same series; which is production, or to be ignored?", other.heading, c.heading)
			}
		}
		seen[key] = c
		if c.counter && d.answers.Values == "" {
			d.ask("values", "does %.40q hold amounts per interval, or the states of a counter?", c.heading)
		}
	}
	if !clash && !d.perColumn && !d.has(roleMeter) && d.meter == "" {
		d.ask("meter", "which meter are these readings of?")
	}
}

// meterInTitle finds a line such as "Meter: 123" above the header.
func (d *decoder) meterInTitle() (identifier string) {
	for _, row := range d.table.Title {
		label, value, _ := strings.Cut(strings.Join(row.Cells, ":"), ":")
		if value = strings.Trim(value, ": "); value == "" || strings.ContainsAny(value, ":,;") || readHeading(0, label).role != roleMeter {
			continue
		}
		if identifier != "" && identifier != value {
			return ""
		}
		identifier = value
	}
	return identifier
}

var rangeForm = regexp.MustCompile(`^(.*\d:\d\d.*?) +(?:[-–]|to|bis) +(.*\d:\d\d.*)$|^(.*\d:\d\d)[-–](\d\d?:\d\d)$`)

func cutRange(text string) (start, end string, is bool) {
	parts := rangeForm.FindStringSubmatch(text)
	if parts == nil {
		return "", "", false
	}
	return parts[1] + parts[3], parts[2] + parts[4], true
}

// holdsRanges tells 04:00-05:00 from a time with an offset: all such cells span an hour at most.
func holdsRanges(c *column, sample []sheet.Row) (found bool) {
	moments := spelled.Moments{Style: dayFirst}
	for _, row := range sample {
		text := row.Cell(c.index)
		first, last, is := cutRange(text)
		start, err1 := moments.Read(first)
		end, err2 := moments.Read(last)
		if !is || err1 != nil || err2 != nil {
			continue
		}
		length := (end.Clock - start.Clock + day) % day
		spaced, clocksChange := len(text) > len(first+last)+len("–"), end.Clock/3600 <= 3 && start.Clock/3600 <= 3 && end.Clock > 0
		if !spaced && (strings.Contains(text, "T") || length > 3600 && !clocksChange) {
			return false
		}
		found = true
	}
	return found
}
