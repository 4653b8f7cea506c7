package push

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
)

// MaxRequestValues is the most values that one request may hold.
const MaxRequestValues = 250_000

const longestName = 120

// largest bounds a value, in the store's unit.
var largest = decimal.New(1, 15)

// Request is a checked array of trends, in its compact form.
type Request struct {
	Trends, Values int

	data    []byte
	sources map[string]bool
}

// parser reads one request as it streams in.
type parser struct {
	Request
	decoder *jx.Decoder
	head    [32 << 10]byte // a body that fits is parsed in place, which spares a copy of each name
	trend   trend
	text    [6][]byte // source, device, quantity, unit, kind, resolution
	sorted  []int64
	format  format

	lastSource, lastFormat string
}

var (
	members = [...]string{"source", "device", "quantity", "unit", "kind", "resolution"}
	parsers = sync.Pool{New: func() any { return &parser{decoder: &jx.Decoder{}} }}
)

// bodyReader keeps a reader's error, which the decoder would blame on the syntax.
type bodyReader struct {
	io.Reader
	err error
}

func (r *bodyReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// Parse reads a JSON array of trends. A faulty one is an Invalid fault that points at the element; an error of the reader is passed on.
func Parse(body io.Reader) (Request, error) {
	p, reader := parsers.Get().(*parser), &bodyReader{Reader: body}
	p.Request = Request{data: p.data[:0], sources: map[string]bool{}}
	p.lastSource, p.lastFormat = "", ""
	n, _ := io.ReadFull(reader, p.head[:]) // the reader keeps its error
	if n < len(p.head) {
		p.decoder.ResetBytes(p.head[:n])
	} else {
		p.decoder = jx.Decode(io.MultiReader(bytes.NewReader(p.head[:]), reader), 16<<10)
	}
	defer func() {
		if cap(p.data) <= 1<<20 {
			parsers.Put(p)
		}
	}()
	err := p.decoder.Arr(func(*jx.Decoder) error {
		if err := p.readTrend(); err != nil {
			return at(fmt.Sprintf("[%d]", p.Trends), err)
		}
		p.Trends++
		return nil
	})
	if err == nil && p.decoder.Skip() != io.EOF { //nolint:errorlint // only the plain end of the input
		err = errors.New("more follows the array")
	}
	if reader.err != nil {
		return Request{}, reader.err
	}
	if flaw, ok := errors.AsType[*fault.Error](err); ok {
		return Request{}, flaw
	} else if err != nil {
		return Request{}, fault.New(fault.Invalid, "the body must be a JSON array of trends: %.200v", err)
	}
	request := p.Request
	request.data = bytes.Clone(p.data)
	return request, nil
}

// at puts a place in front of where an error points.
func at(place string, err error) error {
	flaw, ok := errors.AsType[*fault.Error](err)
	if !ok {
		flaw = &fault.Error{Kind: fault.Invalid, Fields: []fault.Field{{Message: fault.Storable(fmt.Sprintf("is not JSON of the right type: %.200v", err))}}}
	}
	field := fault.Field{Name: place + flaw.Fields[0].Name, Message: flaw.Fields[0].Message}
	return &fault.Error{Kind: flaw.Kind, Message: field.Name + ": " + field.Message, Fields: []fault.Field{field}}
}

func invalid(place, format string, args ...any) error {
	return fault.OnField(fault.Invalid, place, format, args...)
}

func (p *parser) readTrend() error {
	for i := range p.text {
		p.text[i] = p.text[i][:0]
	}
	p.trend.values = p.trend.values[:0]
	hasValues := false
	err := p.decoder.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		if string(key) == "values" {
			hasValues = true
			return p.readValues()
		}
		for i, name := range members {
			if string(key) == name && d.Next() != jx.Null {
				if p.text[i], err = d.StrAppend(p.text[i][:0]); err != nil {
					return at("."+name, err)
				}
				return nil
			}
		}
		return d.Skip()
	})
	if err != nil {
		return err
	}
	if err := p.checkHead(); err != nil {
		return err
	}
	if !hasValues {
		return invalid(".values", "is missing")
	}
	if err := p.checkValues(); err != nil {
		return err
	}
	brief := p.trend
	if string(brief.source) == p.lastSource {
		brief.source = nil
	} else {
		p.lastSource = string(brief.source)
		p.sources[p.lastSource] = true
	}
	if p.format.spelled == p.lastFormat {
		brief.format = nil
	}
	p.data, p.lastFormat = brief.appendTo(p.data), p.format.spelled
	return nil
}

func (p *parser) checkHead() error {
	for i, name := range members[:2] {
		text := bytes.TrimSpace(p.text[i])
		if p.text[i] = text; len(text) == 0 || len(text) > longestName || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
			return invalid("."+name, "must be text of 1 to %d bytes", longestName)
		}
	}
	if bytes.IndexByte(p.text[0], '/') >= 0 {
		return invalid(".source", "must not hold a slash")
	}
	spelled := p.trend.format[:0]
	for _, part := range p.text[2:] {
		spelled = append(append(spelled, part...), 0)
	}
	p.trend.source, p.trend.device, p.trend.format = p.text[0], p.text[1], spelled
	if p.format.kind != nil && string(spelled) == p.format.spelled {
		return nil
	}
	var err error
	p.format, err = formatOf(string(spelled))
	return err
}

// format is what the values of a trend mean.
type format struct {
	spelled  string // quantity, unit, kind and resolution, each followed by a zero byte
	quantity string
	kind     *meter.Kind
	unit     unit
}

var resolutions = map[string]meter.Resolution{
	"pt1m": meter.PT1M, "pt5m": meter.PT5M, "pt10m": meter.PT10M, "pt15m": meter.PT15M, "pt30m": meter.PT30M,
	"pt1h": meter.PT1H, "pt60m": meter.PT1H, "p1d": meter.P1D, "p1m": meter.P1M, "p1y": meter.P1Y,
}

func formatOf(spelled string) (format, error) {
	parts := strings.SplitN(strings.ToLower(spelled), "\x00", 5)
	q, known := quantities[parts[0]]
	if !known {
		return format{}, invalid(".quantity", "must be one of %s", names(quantities))
	}
	u, known := q.units[parts[1]]
	// mWh and mW are the one spelling in which letter case counts.
	if !known || (u.shift == 3 && strings.HasPrefix(spelled[len(parts[0])+1:], "mW")) {
		return format{}, invalid(".unit", "must be one of %s, where m stands for mega", names(q.units))
	}
	counter := parts[2] == "counter"
	if (!counter && parts[2] != "interval") || (counter && u.power) {
		return format{}, invalid(".kind", "must be interval or, unless the quantity is a power, counter")
	}
	resolution, known := resolutions[parts[3]]
	if !known && (!counter || parts[3] != "") || (u.power && resolution.Nominal() > time.Hour) || parts[4] != "" {
		return format{}, invalid(".resolution", "must be one of %s; for a power, at most PT1H", strings.ToUpper(names(resolutions)))
	}
	return format{spelled, parts[0], q.kind(cmp.Or(resolution, meter.Irregular), counter), u}, nil
}

func (p *parser) readValues() error {
	n := 0
	err := p.decoder.Arr(func(*jx.Decoder) error {
		if err := p.readValue(); err != nil {
			return at(fmt.Sprintf("[%d]", n), err)
		}
		n++
		return nil
	})
	if err != nil {
		return at(".values", err)
	}
	return nil
}

func (p *parser) readValue() error {
	var v meter.Value
	var timed, valued, null bool
	err := p.decoder.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "ts":
			var t time.Time
			if text, err := d.StrBytes(); err != nil || t.UnmarshalText(text) != nil {
				return invalid(".ts", "must be an RFC 3339 instant with its offset, such as 2026-10-25T02:00:00+02:00")
			}
			if v.At, timed = t.Unix(), true; !(meter.Value{At: v.At}).Fits() {
				return invalid(".ts", "must lie in the years 1950 to 2198")
			}
		case "v":
			if valued, null = true, d.Next() == jx.Null; null {
				return d.Null()
			}
			number, err := d.Num()
			if err != nil || !readNumber(bytes.Trim(number, `"`), &v) {
				return invalid(".v", "must be a number between -10^15 and 10^15, or null")
			}
		default:
			return d.Skip()
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !timed:
		return invalid(".ts", "is missing")
	case !valued:
		return invalid(".v", "is missing")
	case null:
		return nil
	}
	if p.Values++; p.Values > MaxRequestValues {
		return fault.OnField(fault.TooLarge, "", "a request may hold %d values", MaxRequestValues)
	}
	p.trend.values = append(p.trend.values, v)
	return nil
}

// readNumber reads a valid JSON number. Short plain ones, which nearly all are, spare the allocations of a decimal.
func readNumber(text []byte, v *meter.Value) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	plain := len(digits) > 0 && len(digits) <= 15
	v.Units, v.Places = 0, 0
	for i := 0; i < len(digits) && plain; i++ {
		if c := digits[i]; c == '.' {
			v.Places = int64(len(digits) - i - 1)
		} else {
			v.Units, plain = v.Units*10+int64(c-'0'), c >= '0' && c <= '9'
		}
	}
	if plain {
		if len(digits) < len(text) {
			v.Units = -v.Units
		}
		return true
	}
	d, err := decimal.NewFromString(string(text[:min(len(text), 80)]))
	if err != nil || len(text) > 80 || d.Exponent() > 15 || d.Exponent() < -400 || d.Abs().GreaterThanOrEqual(largest) {
		return false
	}
	*v = valueOf(v.At, d)
	return true
}

// checkValues refuses what would not fit the store once converted, and intervals that overlap without being the same.
func (p *parser) checkValues() error {
	values, kind := p.trend.values, p.format.kind
	p.sorted = p.sorted[:0]
	for _, v := range values {
		if shift := p.format.unit.shift; shift > 0 && decimal.New(v.Units, int32(shift-v.Places)).Abs().GreaterThanOrEqual(largest) { //nolint:gosec // a few places
			return invalid(".values", "the value at %s is too large for its unit", stamp(v.At))
		}
		p.sorted = append(p.sorted, v.At)
	}
	slices.Sort(p.sorted)
	shortest := int64(kind.Resolution.Shortest() / time.Second)
	for i := 1; i < len(p.sorted) && !kind.Counter; i++ {
		if apart := p.sorted[i] - p.sorted[i-1]; apart > 0 && apart < shortest {
			return invalid(".values", "the intervals of %s that start at %s and %s overlap", kind.Resolution, stamp(p.sorted[i-1]), stamp(p.sorted[i]))
		}
	}
	return nil
}

func stamp(at int64) string { return time.Unix(at, 0).UTC().Format(time.RFC3339) }
