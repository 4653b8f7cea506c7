package datadis

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	curveKey    = "timeCurve"
	maxWarnings = 20
)

var (
	labelPattern  = regexp.MustCompile(`^(\d\d?):([0-5]\d)(:00)?$`)
	numberPattern = regexp.MustCompile(`^\d{1,9}(\.\d{1,24})?([eE][-+]?0?\d)?$`)
	directions    = [...]meter.Direction{meter.Consumption, meter.Production}
)

// row is one interval of one supply.
type row struct {
	number int // its place in the reply, from 1
	point  string
	day    calendar.Date
	label  time.Duration // what the clock on the wall shows at its end
	kWh    [len(directions)]decimal.NullDecimal
	method string

	// Set by place.
	span calendar.Span
	step time.Duration
}

type warnings []string

func (w *warnings) add(number int, what string) {
	if len(*w) < maxWarnings {
		*w = append(*w, fmt.Sprintf("Row %d: %s.", number, what))
	} else if len(*w) == maxWarnings {
		*w = append(*w, "More rows have faults.")
	}
}

// Decode reads a reply to get-consumption-data, of either version.
func Decode(data []byte) (meter.Payload, error) {
	l, err := readList(data, curveKey)
	if err != nil {
		return meter.Payload{}, err
	}
	payload, _ := decode(l.rows, "", func(*meter.Series, meter.Point) bool { return true })
	switch {
	case l.partial:
		payload.Warnings = append(payload.Warnings, "A distributor did not answer, so readings may be missing.")
	case len(payload.Series) == 0 && len(payload.Warnings) > 0:
		return payload, fault.New(fault.Invalid, "it holds no Datadis readings. %s", payload.Warnings[0])
	}
	return payload, nil
}

// decode returns the series of a supply, or of all if that is "", and the rows that went into them.
func decode(source []json.RawMessage, point string, keep permission.Keep) (payload meter.Payload, kept []json.RawMessage) {
	var warn warnings
	var rows []*row
	for i, raw := range source {
		r := &row{number: i + 1}
		if err := r.read(raw, &warn); err != nil {
			warn.add(r.number, "left out, as "+err.Error())
		} else if point == "" || r.point == point {
			rows = append(rows, r)
		}
	}
	places, used := map[string]int{}, make([]bool, len(source))
	for _, r := range place(rows, &warn) {
		for i, direction := range directions {
			if !r.kWh[i].Valid {
				continue
			}
			resolution := meter.ResolutionOf(r.step)
			id := r.point + " " + string(direction) + " " + string(resolution)
			if _, known := places[id]; !known {
				places[id] = len(payload.Series)
				payload.Series = append(payload.Series, meter.Series{
					ID: id, Meter: meter.Identity{Identifier: r.point, EnergyType: meter.Electricity, TimeZone: zoneName},
					Quantity: meter.ActiveEnergy, Direction: direction, Resolution: resolution,
				})
			}
			series, p := &payload.Series[places[id]], meter.Point{Start: r.span.From, End: r.span.To, Value: r.kWh[i].Decimal, Quality: meter.Measured}
			if strings.HasPrefix(strings.ToLower(r.method), "estim") {
				p.Quality = meter.Estimated
			}
			if keep(series, p) {
				series.Points, used[r.number-1] = append(series.Points, p), true
			}
		}
	}
	for i, raw := range source {
		if used[i] {
			kept = append(kept, raw)
		}
	}
	payload.Warnings = slices.Clip(warn)
	return payload, kept
}

// read fills in a row. One with an odd value still counts, as it tells where its neighbours lie.
func (r *row) read(raw json.RawMessage, warn *warnings) error {
	var source struct {
		CUPS, Date, Time, ObtainMethod   string
		ConsumptionKWh, SurplusEnergyKWh json.RawMessage
	}
	if json.Unmarshal(raw, &source) != nil {
		return errors.New("it is not a reading")
	}
	r.point, r.method = pointOf(source.CUPS), source.ObtainMethod
	r.day = calendar.Date(strings.ReplaceAll(strings.TrimSpace(source.Date), "/", "-"))
	label := labelPattern.FindStringSubmatch(strings.TrimSpace(source.Time))
	switch {
	case r.point == "":
		return errors.New("it names no CUPS")
	case !r.day.Valid() || r.day < "2000" || r.day > "2100":
		return errors.New("its date is not a day such as 2026/01/31")
	case label == nil:
		return errors.New("its time is not HH:MM")
	}
	hours, _ := strconv.Atoi(label[1]) // the pattern has checked both
	minutes, _ := strconv.Atoi(label[2])
	r.label = time.Duration(hours)*time.Hour + time.Duration(minutes)*time.Minute
	for i, value := range []json.RawMessage{source.ConsumptionKWh, source.SurplusEnergyKWh} {
		switch number := strings.Trim(string(value), `" `); {
		case numberPattern.MatchString(number):
			r.kWh[i] = decimal.NewNullDecimal(decimal.RequireFromString(number).Round(9))
		case cmp.Or(number, "null") != "null":
			warn.add(r.number, "its "+string(directions[i])+" is left out, as it is not an amount of energy")
		}
	}
	return nil
}
