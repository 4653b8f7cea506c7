package energinet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/jsonsize"
)

const mostWarnings = 20

var directions = map[scalar]meter.Direction{"A04": meter.Consumption, "A64": meter.Consumption, "A01": meter.Production}

type unit struct {
	quantity meter.Quantity
	shift    int32
}

var units = map[string]unit{
	"KWH": {meter.ActiveEnergy, 0}, "WH": {meter.ActiveEnergy, -3}, "MWH": {meter.ActiveEnergy, 3},
	"K3": {meter.ReactiveEnergy, 0}, "KVARH": {meter.ReactiveEnergy, 0},
}

// Decode reads a reply of gettimeseries.
func Decode(data []byte) (meter.Payload, error) {
	d := decoder{keep: func(*meter.Series, meter.Point) bool { return true }}
	if _, err := d.reply(data); err != nil {
		return meter.Payload{}, err
	}
	d.Series = slices.DeleteFunc(d.Series, func(s meter.Series) bool { return len(s.Points) == 0 })
	if len(d.Series) == 0 && d.failure != nil {
		return meter.Payload{}, fault.New(fault.Invalid, "%s", d.failure)
	}
	return d.Payload, nil
}

// clip reads a reply about some metering points, and writes it again with only their kept readings. Only the first point's failure is an error.
func clip(data []byte, points []string, keep permission.Keep) (meter.Payload, []byte, error) {
	d := decoder{points: points, keep: keep}
	raw, err := d.reply(data)
	if err = cmp.Or(err, d.failure); err != nil {
		return meter.Payload{}, nil, err
	}
	return d.Payload, raw, nil
}

// decoder gathers a reply's readings. Each method takes one level of the reply, and returns what is kept of it, or nil.
type decoder struct {
	meter.Payload

	points  []string // nil for all
	keep    permission.Keep
	places  map[seriesKey]int // in Series
	failure error
}

type seriesKey struct {
	point      string
	direction  meter.Direction
	quantity   meter.Quantity
	resolution meter.Resolution
}

func (d *decoder) warn(format string, args ...any) {
	if n := len(d.Warnings); n < mostWarnings {
		d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
	} else if n == mostWarnings {
		d.Warnings = append(d.Warnings, "more was left out than is listed here")
	}
}

// note warns of a part that cannot be read, and passes on one that can.
func (d *decoder) note(part string, kept json.RawMessage, err error) json.RawMessage {
	if err != nil {
		d.warn("%s was left out: %v", part, err)
	}
	return kept
}

func (d *decoder) reply(data []byte) (raw []byte, err error) {
	if err := jsonsize.Check(data); err != nil {
		return nil, err
	}
	data, d.places = bytes.TrimPrefix(data, []byte("\uFEFF")), map[seriesKey]int{}
	var envelope struct {
		Result json.RawMessage `json:"result"`
	}
	if json.Unmarshal(data, &envelope) != nil || envelope.Result == nil {
		err = errors.New(`it is not a whole JSON object with a "result"`)
	} else {
		raw, err = prune(data, "result", d.result)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "this is not a time series from Eloverblik: %v", err)
	}
	for i := range d.Series {
		d.order(&d.Series[i])
	}
	return raw, nil
}

func (d *decoder) order(s *meter.Series) {
	slices.SortStableFunc(s.Points, func(a, b meter.Point) int { return a.Start.Compare(b.Start) })
	kept := s.Points[:0]
	for _, p := range s.Points {
		if n := len(kept); n > 0 && p.Start.Before(kept[n-1].End) {
			d.warn("a second reading of %s for %s was left out", s.ID, p.Start.Format(minuteLayout))
		} else {
			kept = append(kept, p)
		}
	}
	s.Points = kept
}

func (d *decoder) result(element json.RawMessage) json.RawMessage {
	var result struct {
		outcome
		ID scalar `json:"id"`
	}
	_ = json.Unmarshal(element, &result) // rewrite reports what is no object
	if result.failed() {
		failure := failureOf(string(result.Code))
		if d.points == nil || result.ID == "" || string(result.ID) == d.points[0] {
			d.failure = failure
		}
		return d.note(fmt.Sprintf("metering point %.18s", result.ID), nil, failure)
	}
	kept, err := rewrite(element, "MyEnergyData_MarketDocument", func(document json.RawMessage) (json.RawMessage, error) {
		return prune(document, "TimeSeries", func(series json.RawMessage) json.RawMessage {
			kept, err := d.series(series, result.ID)
			return d.note("a series", kept, err)
		})
	})
	return d.note("a result", kept, err)
}

func (d *decoder) series(element json.RawMessage, asked scalar) (json.RawMessage, error) {
	var head struct {
		ID       scalar `json:"mRID"`
		Business scalar `json:"businessType"`
		Unit     scalar `json:"measurement_Unit.name"`
		Point    struct {
			ID struct {
				Name scalar `json:"name"`
			} `json:"mRID"`
		} `json:"MarketEvaluationPoint"`
	}
	_ = json.Unmarshal(element, &head) // the checks below cover what is needed of it
	point, direction := string(cmp.Or(head.Point.ID.Name, head.ID, asked)), directions[head.Business]
	unit, known := units[strings.ToUpper(string(head.Unit))]
	switch {
	case d.points != nil && !slices.Contains(d.points, point):
		return nil, nil
	case point == "" || len(point) > 100:
		return nil, errors.New("it names no metering point")
	case direction == "":
		return nil, fmt.Errorf("the businessType %.20q is neither consumption nor production", head.Business)
	case !known:
		return nil, fmt.Errorf("the unit %.20q is unknown", head.Unit)
	}
	return prune(element, "Period", func(element json.RawMessage) json.RawMessage {
		kept, err := d.period(element, seriesKey{point: point, direction: direction, quantity: unit.quantity}, unit.shift)
		return d.note("a period of "+point, kept, err)
	})
}

func (d *decoder) period(element json.RawMessage, key seriesKey, shift int32) (json.RawMessage, error) {
	p, err := readPeriod(element)
	if err != nil {
		return nil, err
	}
	return prune(element, "Point", func(element json.RawMessage) json.RawMessage {
		point, present, err := p.point(element)
		if present {
			point.Value = point.Value.Shift(shift)
			err = point.Check()
		}
		if err != nil {
			d.warn("a reading of %s in the period from %s was left out: %v", key.point, p.Interval.Start.Format(minuteLayout), err)
		}
		if !present || err != nil {
			return nil
		}
		key.resolution = meter.ResolutionOf(point.End.Sub(point.Start))
		series := d.seriesOf(key)
		if !d.keep(series, point) {
			return nil
		}
		series.Points = append(series.Points, point)
		return element
	})
}

func (d *decoder) seriesOf(key seriesKey) *meter.Series {
	place, known := d.places[key]
	if !known {
		place, d.places[key] = len(d.Series), len(d.Series)
		d.Series = append(d.Series, meter.Series{
			ID: key.point, Meter: meter.Identity{Identifier: key.point, EnergyType: meter.Electricity, TimeZone: zoneName},
			Quantity: key.quantity, Direction: key.direction, Resolution: key.resolution,
		})
	}
	return &d.Series[place]
}
