package push

import (
	"encoding/binary"
	"iter"

	"github.com/busbar-energy/busbar/domain/meter"
)

// trend is one trend as it was sent. The inbox keeps it in this compact form:
//
//	source, device and format, each as its length and its bytes; the first and last are empty if they are the trend's before
//	the number of values
//	for each value: how much the step from the instant before has changed, the places, the units
//
// All numbers are varints. A batch is its requests, each as its length and its trends.
type trend struct {
	source, device, format []byte
	values                 []meter.Value
	offset                 int // where its values are in the batch that it was read from
}

func appendBytes(data, b []byte) []byte {
	return append(binary.AppendVarint(data, int64(len(b))), b...)
}

func (t *trend) appendTo(data []byte) []byte {
	data = binary.AppendVarint(appendBytes(appendBytes(appendBytes(data, t.source), t.device), t.format), int64(len(t.values)))
	var at, step int64
	for _, v := range t.values {
		data = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(data, v.At-at-step), v.Places), v.Units)
		if at != 0 {
			step = v.At - at
		}
		at = v.At
	}
	return data
}

// cursor reads the compact form. Only Busbar writes it, so damage is a panic.
type cursor []byte

func (c *cursor) number() int64 {
	value, n := binary.Varint(*c)
	if n <= 0 {
		panic("push: a batch is damaged")
	}
	*c = (*c)[n:]
	return value
}

func (c *cursor) bytes() []byte {
	n := c.number()
	b := (*c)[:n]
	*c = (*c)[n:]
	return b
}

func (c *cursor) bytesOr(before []byte) []byte {
	if b := c.bytes(); len(b) > 0 {
		return b
	}
	return before
}

func (c *cursor) values(onto []meter.Value) []meter.Value {
	var at, step int64
	for range c.number() {
		v := meter.Value{At: at + step + c.number(), Places: c.number(), Units: c.number()}
		if at != 0 {
			step = v.At - at
		}
		at, onto = v.At, append(onto, v)
	}
	return onto
}

// trendsOf yields a batch's trends, each with the position of its request. A trend is valid until the next.
func trendsOf(batch []byte) iter.Seq2[int, *trend] {
	return func(yield func(int, *trend) bool) {
		var t trend
		for requests, position := cursor(batch), 0; len(requests) > 0; position++ {
			for c := cursor(requests.bytes()); len(c) > 0; {
				t.source, t.device, t.format = c.bytesOr(t.source), c.bytes(), c.bytesOr(t.format)
				t.offset = len(batch) - len(requests) - len(c)
				if t.values = c.values(t.values[:0]); !yield(position, &t) {
					return
				}
			}
		}
	}
}
