package enedis

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/jsonsize"
)

// text is a string that may also come as a number.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) != nil {
		s = string(data)
	}
	*t = text(strings.TrimSpace(s))
	return nil
}

// reply is an answer with readings. Members that could hold data of other times are not kept.
type reply struct {
	Point    text            `json:"idPrm"`
	Stage    text            `json:"etapeMetier,omitempty"`
	Period   json.RawMessage `json:"periode,omitempty"`
	Kind     text            `json:"typeValeur,omitempty"`
	Method   text            `json:"modeCalcul,omitempty"`
	Step     text            `json:"pas,omitempty"`
	Measures []measure       `json:"grandeur"`
	V5       *replyV5        `json:"meter_reading,omitempty"`

	payload meter.Payload // set by clipped
}

type measure struct {
	Direction text              `json:"grandeurMetier"`
	Quantity  text              `json:"grandeurPhysique"`
	Unit      text              `json:"unite"`
	Rows      []json.RawMessage `json:"points"`
}

// replyV5 is the answer of the generation before, which files may still hold.
type replyV5 struct {
	Point   text                `json:"usage_point_id"`
	Quality text                `json:"quality"`
	Type    struct{ Unit text } `json:"reading_type"`
	Rows    []json.RawMessage   `json:"interval_reading"`
}

// oneOrMany returns the elements of an array, or the one document that is none.
func oneOrMany(data []byte) (documents []json.RawMessage, err error) {
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &documents)
		return documents, err
	}
	documents = make([]json.RawMessage, 1)
	err = json.Unmarshal(data, &documents[0])
	return documents, err
}

func parse(data []byte) ([]reply, error) {
	if err := jsonsize.Check(data); err != nil {
		return nil, err
	}
	documents, err := oneOrMany(data)
	if err != nil {
		return nil, fault.New(fault.Invalid, "this is not JSON: %v", err)
	}
	var replies []reply
	for _, document := range documents {
		var r reply
		err := json.Unmarshal(document, &r)
		if v5 := r.V5; v5 != nil {
			r = reply{Point: v5.Point, Stage: v5.Quality, Measures: []measure{{Direction: "CONS", Unit: v5.Type.Unit, Rows: v5.Rows}}}
			r.payload.Warnings = []string{"a v5 reply does not name its direction, and was read as consumption"}
		}
		if code := codePattern.FindSubmatch(document); r.Measures == nil && code != nil {
			return nil, fault.New(fault.Invalid, "this is Enedis's error %s, and holds no readings", code[1])
		}
		if err != nil || (r.Measures == nil && r.Point == "") {
			return nil, fault.New(fault.Invalid, "this is not an Enedis reply with readings, which has idPrm and a list named grandeur")
		}
		replies = append(replies, r)
	}
	return replies, nil
}

// encode writes the replies that have rows: one as it is, and several as an array.
func encode(replies []reply) ([]byte, error) {
	if replies = slices.DeleteFunc(slices.Clone(replies), func(r reply) bool { return len(r.Measures) == 0 }); len(replies) == 1 {
		return json.Marshal(replies[0])
	}
	return json.Marshal(append([]reply{}, replies...))
}

// Decode reads a reply with a load curve or daily values, or an array of such replies.
func Decode(data []byte) (meter.Payload, error) {
	payload, _, err := clip(data, func(*meter.Series, meter.Point) bool { return true })
	return payload, err
}

func clip(data []byte, keep permission.Keep) (payload meter.Payload, raw []byte, err error) {
	replies, err := parse(data)
	if err != nil {
		return payload, nil, err
	}
	var all reply
	for i, r := range replies {
		if r.Point == "" {
			return payload, nil, fault.New(fault.Invalid, "the reply names no metering point in idPrm")
		}
		replies[i] = r.clipped(keep)
		all.payload.Series = append(all.payload.Series, replies[i].payload.Series...)
		for _, warning := range replies[i].payload.Warnings {
			all.warn("%s", warning)
		}
	}
	raw, err = encode(replies)
	return all.payload, raw, err
}

var directions = map[text]meter.Direction{"CONS": meter.Consumption, "PROD": meter.Production}

// clipped returns the reply with only the rows that keep lets through, and with their series: one for each step.
func (r reply) clipped(keep permission.Keep) reply {
	var measures []measure
	for _, m := range r.Measures {
		direction := directions[m.Direction]
		if _, known := units[m.unit()]; !known || direction == "" || !slices.Contains([]text{"PA", "EA", ""}, m.Quantity) {
			r.warn("%.20q of %.20q in %.20q was left out: only active power and energy are read", m.Quantity, m.Direction, m.Unit)
			continue
		}
		var series []meter.Series
		readings := r.readings(m)
		m.Rows = nil
		for _, each := range readings {
			resolution := meter.ResolutionOf(each.End.Sub(each.Start))
			i := slices.IndexFunc(series, func(s meter.Series) bool { return s.Resolution == resolution })
			if i < 0 {
				i, series = len(series), append(series, meter.Series{
					ID:       string(r.Point) + "/" + string(m.Direction) + "/" + string(resolution),
					Meter:    meter.Identity{Identifier: string(r.Point), EnergyType: meter.Electricity, TimeZone: zoneName},
					Quantity: meter.ActiveEnergy, Direction: direction, Resolution: resolution,
				})
			}
			if keep(&series[i], each.Point) {
				series[i].Points, m.Rows = append(series[i].Points, each.Point), append(m.Rows, each.raw)
			}
		}
		if r.payload.Series = append(r.payload.Series, series...); len(m.Rows) > 0 {
			measures = append(measures, m)
		}
	}
	r.Measures = measures
	return r
}

func (m measure) unit() string {
	return strings.ToLower(string(cmp.Or(m.Unit, map[text]text{"PA": "W", "EA": "Wh"}[m.Quantity])))
}
