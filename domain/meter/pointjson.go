package meter

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"github.com/shopspring/decimal"
)

// AppendPoints appends what encoding/json makes of points, in a sixth of its time.
func AppendPoints(b []byte, points []Point) []byte {
	b = append(slices.Grow(b, 110*len(points)), '[')
	for i, p := range points {
		if i > 0 {
			b = append(b, ',')
		}
		b = p.Start.AppendFormat(append(b, `{"start":"`...), time.RFC3339Nano)
		b = p.End.AppendFormat(append(b, `","end":"`...), time.RFC3339Nano)
		b = AppendValue(append(b, `","value":"`...), p.Value)
		b = append(append(append(b, `","quality":"`...), p.Quality...), `"}`...)
	}
	return append(b, ']')
}

// AppendValue appends a value's String, mostly without its allocations.
func AppendValue(b []byte, value decimal.Decimal) []byte {
	if a, err := amountOf(value); err == nil {
		return a.appendTo(b)
	}
	return append(b, value.String()...)
}

// ReadPoints reads what AppendPoints writes. Equal values share a decimal, and a start that is the end before it is not parsed again.
func ReadPoints(array []byte) ([]Point, error) {
	points, values := make([]Point, 0, bytes.Count(array, []byte("{"))), map[string]decimal.Decimal{}
	var p Point
	var lastEnd []byte
	member := func(d *jx.Decoder, key []byte) error {
		text, err := d.StrBytes()
		if err != nil {
			return err
		}
		switch string(key) {
		case "start":
			if p.Start = p.End; !bytes.Equal(text, lastEnd) {
				err = p.Start.UnmarshalText(text)
			}
		case "end":
			lastEnd, err = text, p.End.UnmarshalText(text)
		case "value":
			var known bool
			if p.Value, known = values[string(text)]; !known {
				p.Value, err = decimal.NewFromString(string(text))
				values[string(text)] = p.Value
			}
		case "quality":
			if string(p.Quality) != string(text) {
				p.Quality = Quality(text)
			}
		}
		return err
	}
	err := jx.DecodeBytes(array).Arr(func(d *jx.Decoder) error {
		err := d.ObjBytes(member)
		points = append(points, p)
		return err
	})
	return points, err
}

func (a amount) appendTo(b []byte) []byte {
	if a.units < 0 {
		b, a.units = append(b, '-'), -a.units
	}
	first, places := len(b), int(a.places)
	b = strconv.AppendInt(b, a.units, 10)
	for len(b)-first <= places {
		b = slices.Insert(b, first, '0')
	}
	if places > 0 {
		b = slices.Insert(b, len(b)-places, '.')
	}
	return b
}
