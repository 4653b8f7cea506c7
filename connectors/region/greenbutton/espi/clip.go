package espi

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"

	"github.com/busbar-energy/busbar/domain/meter"
)

// Clip decodes a feed as Decode does and keeps only the points that keep
// accepts; a series with none stays in the payload, without points. keep gets
// each series without its points.
//
// It also returns the feed, in UTF-8, cut down to the kept readings and the
// entries needed to read them, so that Decode of it gives exactly the kept
// points. The bytes are the utility's own, except for a timePeriod that Decode
// had to work out. A kept rise of a register also keeps the count it starts from.
//
// source names the utility and subscription that the feed was fetched from. It
// identifies the meters that the feed itself cannot tell from other customers'.
func Clip(data []byte, source string, keep func(s *meter.Series, p meter.Point) bool) (meter.Payload, []byte, error) {
	f, all, err := decode(data, source)
	if err != nil {
		return meter.Payload{}, nil, err
	}
	c := clipping{doc: f.doc, room: f.input.Bytes()[:0]}
	c.element(f.root)
	for _, s := range all {
		s.amounts = slices.DeleteFunc(s.amounts, func(a *amount) bool { return !keep(&s.Series, a.point()) })
		c.pieces = slices.Grow(c.pieces, len(s.amounts))
		for _, a := range s.amounts {
			for share := a; share != nil; share = share.addend {
				c.reading(share.reading, a.start, a.end)
				if count := share.baseline; count != nil {
					// Without a duration, the count gives no amount of its own.
					c.reading(count.reading, count.end, count.end)
				}
			}
		}
	}
	return f.payload(all), c.bytes(), nil
}

// clipping collects the pieces of a document that are kept.
type clipping struct {
	doc          []byte
	room         []byte  // for the result, such as the copy that the lexer is done with
	tags, pieces []piece // apart, as the readings are mostly in order already
}

// piece is a tag, an element, or a reading with the interval that it must state.
type piece struct {
	span
	reading         *reading
	start, duration int64
}

func (c *clipping) element(el *element) {
	for ; el != nil && !el.kept; el = el.parent {
		el.kept = true
		for _, s := range append(el.needs, el.open, el.close) {
			if s.from < s.to {
				c.tags = append(c.tags, piece{span: s})
			}
		}
	}
}

func (c *clipping) reading(r *reading, start, end int64) {
	c.pieces = append(c.pieces, piece{r.whole, r, start, end - start})
	b := r.block
	c.element(b.element)
	c.element(b.readingType.element)
	c.element(b.owner.meterReading)
	if b.point.point != nil {
		c.element(b.point.point.element)
	}
	if b.zone != nil {
		c.element(b.zone.localTime.element)
	}
}

// A register reading can be there as an amount and as the next one's count; the amount comes first, and serves as both.
func order(a, b piece) int {
	if a.from != b.from {
		return a.from - b.from
	}
	return int(b.duration - a.duration)
}

// inOrder merges the sorted tags and pieces.
func (c *clipping) inOrder(yield func(piece) bool) {
	for tags, pieces := c.tags, c.pieces; len(tags)+len(pieces) > 0; {
		next := &pieces
		if len(pieces) == 0 || len(tags) > 0 && tags[0].from <= pieces[0].from {
			next = &tags
		}
		if !yield((*next)[0]) {
			return
		}
		*next = (*next)[1:]
	}
}

func (c *clipping) bytes() []byte {
	slices.SortFunc(c.pieces, order)
	slices.SortFunc(c.tags, order)
	size := len(xml.Header)
	for p := range c.inOrder {
		size += p.to - p.from + 1
	}
	out, last := append(slices.Grow(c.room, size), xml.Header...), span{-1, -1}
	for p := range c.inOrder {
		if p.from == last.from {
			continue
		}
		if last.to >= 0 && last.to != p.from {
			out = append(out, '\n')
		}
		last = p.span
		if r := p.reading; r != nil && (r.start != p.start || r.duration != p.duration) {
			prefix := c.doc[p.from+1 : p.to]
			prefix = prefix[:bytes.IndexByte(prefix[:bytes.IndexAny(prefix, " \t\r\n>")], ':')+1]
			out = fmt.Appendf(append(out, c.doc[p.from:r.period.from]...),
				"<%[1]stimePeriod><%[1]sduration>%[2]d</%[1]sduration><%[1]sstart>%[3]d</%[1]sstart></%[1]stimePeriod>", prefix, p.duration, p.start)
			p.from = r.period.to
		}
		out = append(out, c.doc[p.from:p.to]...)
	}
	return append(out, '\n')
}
