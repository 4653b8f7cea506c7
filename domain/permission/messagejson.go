package permission

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
)

// A ReadingsMessage leaves only its frame to encoding/json. The name of the member that is
// nearly all of it cannot be mistaken, as its quotes would be escaped in a text.
const pointsName = `"points":`

// SpellJSON implements event.Speller.
func (m ReadingsMessage) SpellJSON(to *bytes.Buffer) error {
	whole := m.Series
	m.Series = slices.Clone(whole)
	for i := range m.Series {
		m.Series[i].Points = nil
	}
	var frame bytes.Buffer
	err := event.WriteJSON(&frame, m)
	rest := frame.Bytes()
	for _, series := range whole {
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(pointsName+"null"))
		to.Write(meter.AppendPoints(append(append(to.AvailableBuffer(), before...), pointsName...), series.Points))
	}
	to.Write(rest)
	return err
}

// ReadJSON implements event.Reader.
func (m *ReadingsMessage) ReadJSON(data []byte) error {
	var frame []byte
	var arrays [][]byte
	for {
		at := bytes.Index(data, []byte(pointsName+"["))
		if at < 0 {
			break
		}
		at += len(pointsName)
		end := at + bytes.IndexByte(data[at:], ']') + 1 // no point holds one
		frame, arrays, data = append(append(frame, data[:at]...), "[]"...), append(arrays, data[at:end]), data[end:]
	}
	err := json.Unmarshal(append(frame, data...), m)
	for i := range m.Series {
		if series := &m.Series[i]; series.Points != nil && len(arrays) > 0 && err == nil {
			series.Points, err = meter.ReadPoints(arrays[0])
			arrays = arrays[1:]
		}
	}
	return err
}

// SpellJSON implements event.Speller. encoding/json stops at each angle bracket, and takes three times as long over XML.
func (m RawMessage) SpellJSON(to *bytes.Buffer) error {
	raw := m.RawPayload
	if m.RawPayload = ""; !utf8.ValidString(raw) {
		raw = string([]rune(raw))
	}
	err := event.WriteJSON(to, m)
	if err == nil {
		to.Truncate(to.Len() - len(`""}`))
		to.Grow(len(raw) + len(raw)/8)
		text := jx.Writer{Buf: to.AvailableBuffer()}
		text.Str(raw)
		to.Write(append(text.Buf, '}'))
	}
	return err
}
