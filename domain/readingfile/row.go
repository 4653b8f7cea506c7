package readingfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// A track is the cells that will be one meter's readings of one quantity and direction, in the file's order.
type track struct {
	trackKey
	zone    *time.Location
	entries []entry
}

type trackKey struct {
	meter     *meter.Identity
	quantity  meter.Quantity
	direction meter.Direction
}

// An entry is one cell. An empty one has no unit, and serves to tell the order and the length of its neighbours.
type entry struct {
	stamp
	row     int
	value   decimal.Decimal
	unit    *unit
	quality meter.Quality
}

func (d *decoder) readRows() error {
	for row, err := range d.table.Rows() {
		if d.cells += len(d.values); d.cells > MaxValues {
			return fault.New(fault.TooLarge, "the file has more than %d values; split it", MaxValues)
		}
		if row.Number == d.unitRow {
			continue
		}
		if err == nil && d.isTotal(row) {
			d.totals++
			continue
		}
		if err == nil {
			// A row without values is a note, or a gap.
			if err = d.readRow(row); err != nil && !slices.ContainsFunc(d.values, func(c *column) bool { return !isBlank(row.Cell(c.index)) }) && !isUnsplit(row) {
				continue
			}
		}
		if d.rows++; err != nil {
			d.refuse(row.Number, "%v", err)
		}
	}
	return nil
}

// isUnsplit tells a row of data with another separator from a note.
func isUnsplit(row sheet.Row) bool {
	return len(row.Cells) == 1 && strings.ContainsAny(row.Cells[0], ";,\t") && unicode.IsDigit(rune(row.Cells[0][0]))
}

func (d *decoder) isTotal(row sheet.Row) bool {
	labelled := func(text string) bool {
		return text != "" && text[0] > '9' && totalWords.hasAny(split(text))
	}
	timeless := true
	for _, c := range d.times {
		if labelled(row.Cell(c.index)) {
			return true
		}
		timeless = timeless && row.Cell(c.index) == ""
	}
	if timeless {
		return slices.ContainsFunc(row.Cells, labelled)
	}
	return !d.has(roleEnergyType) && totalWords[strings.ToLower(d.cell(row, roleMeter))]
}

func isBlank(text string) bool {
	if text != "" && text[0] >= '0' && text[0] <= '9' {
		return false
	}
	return strings.Trim(text, "-–—?") == "" || blankWords[spelled.Fold(text)]
}

func (d *decoder) readRow(row sheet.Row) error {
	when, zone, err := d.stampOf(row)
	if err != nil {
		return err
	}
	if name := d.cell(row, roleTimeZone); name != "" && zone == nil {
		if zone, err = calendar.Zone(name); err != nil && when.local && d.zone == nil {
			return fmt.Errorf("%.40q is not a time zone such as Europe/Prague", name)
		}
	}
	zone = cmp.Or(zone, d.zone)
	direction, err := d.directionOf(d.cell(row, roleDirection))
	if err != nil {
		return err
	}
	for _, c := range d.values {
		identity, err := d.meterOf(row, c, zone)
		if err != nil {
			return err
		}
		e := entry{stamp: when, row: row.Number}
		u, err := d.readValue(row, c, &e)
		if err != nil {
			d.refuse(row.Number, "%.40s: %v", c.heading, err)
		}
		key := trackKey{identity, u.quantity, cmp.Or(direction, c.direction, meter.Consumption)}
		t := d.tracks[key]
		if t == nil {
			t = &track{trackKey: key, zone: zone}
			d.tracks[key], d.order = t, append(d.order, t)
		}
		if when.local && t.zone != zone {
			return errors.New("its time zone is not that of the meter's earlier rows")
		}
		t.entries = append(t.entries, e)
	}
	return nil
}

// cutUnit parts "0,4 kWh".
func cutUnit(text string) (number string, u *unit) {
	if i := strings.IndexFunc(text, unicode.IsLetter); i > 0 {
		if u = unitNamed(text[i:]); u != nil {
			return strings.TrimSpace(text[:i]), u
		}
	}
	return text, nil
}

// readValue fills in an entry, unless its cell is empty or bad. It always returns a unit.
func (d *decoder) readValue(row sheet.Row, c *column, e *entry) (u *unit, err error) {
	text, own := cutUnit(row.Cell(c.index))
	stated := d.cell(row, roleUnit)
	known := cmp.Or(own, unitNamed(stated), c.unit)
	if known == nil && stated == "" {
		known = unitNamed(d.answers.Unit)
	}
	switch u = cmp.Or(known, &units[0]); {
	case isBlank(text):
		return u, nil
	case known == nil && stated != "":
		return u, fmt.Errorf("the unit %.20q is none of %s", stated, valuesOf(unitOptions()))
	case known == nil:
		d.ask("unit", "in which unit is %.40q?", c.heading)
	}
	if e.value, err = d.table.Number(text, d.numberStyle); err != nil {
		if _, other := (spelled.Style{DecimalPoint: true}).Number(text); other != nil {
			return u, err
		}
		d.ask("decimalMark", "is the mark in %q, row %d, a decimal one, or does it part thousands? Name the file's decimal mark", text, row.Number)
	}
	status := d.cell(row, roleQuality)
	if c.quality >= 0 {
		status = row.Cell(c.quality)
	}
	e.unit, e.quality = u, d.qualityOf(status)
	return u, nil
}

func (d *decoder) directionOf(text string) (meter.Direction, error) {
	direction, known := d.directions[text]
	if !known && text != "" {
		if direction = directionOf(text); strings.EqualFold(text, string(meter.Total)) {
			direction = meter.Total
		}
		if direction == "" {
			return "", fmt.Errorf("%.40q is not a direction such as consumption or production", text)
		}
		d.directions[text] = direction
	}
	return direction, nil
}

func (d *decoder) qualityOf(text string) meter.Quality {
	if text == "" {
		return meter.Measured
	}
	if quality, known := d.qualities[text]; known {
		return quality
	}
	words := split(text)
	for _, q := range qualityWords {
		if q.words.hasAny(words) {
			d.qualities[text] = q.quality
			return q.quality
		}
	}
	d.warn("the status %.40q is unknown, so its values count as questionable", text)
	d.qualities[text] = meter.Questionable
	return meter.Questionable
}

func (d *decoder) meterOf(row sheet.Row, c *column, zone *time.Location) (*meter.Identity, error) {
	identifier := cmp.Or(d.meter, "?") // the question has been asked
	if d.perColumn {
		identifier = cmp.Or(c.label, identifier)
	} else if d.has(roleMeter) {
		identifier = d.cell(row, roleMeter)
	}
	if known := d.meters[identifier]; known != nil {
		return known, nil
	}
	if _, err := sheet.Identifier(identifier); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(identifier, unicode.IsControl) {
		return nil, fmt.Errorf("the meter %.40q has a line break or another control character", identifier)
	}
	identity := d.meters[meter.Key(identifier)]
	if identity == nil {
		stated := d.cell(row, roleEnergyType)
		identity = &meter.Identity{Identifier: identifier, Name: d.cell(row, roleName), EnergyType: cmp.Or(meter.EnergyTypeNamed(stated), c.energyType)}
		if stated != "" && identity.EnergyType == "" {
			return nil, fmt.Errorf("%.40q is not an energy type such as electricity or gas", stated)
		}
		if zone = cmp.Or(d.zone, zone); zone != nil {
			identity.TimeZone = zone.String()
		}
		if err := identity.Check(); err != nil {
			return nil, fmt.Errorf("the meter's %w", err)
		}
	}
	d.meters[identifier], d.meters[meter.Key(identifier)] = identity, identity
	return identity, nil
}
