package espi

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// feed is a document's resources as they are written, each with its place so that Clip can copy it.
type feed struct {
	*scanner
	root    *element
	title   string
	entries []*entry
	records groups[string, *entry] // the entries with customer data, by resource name
	grants  []grant
	omitted []omission
	pending []reading // of the block that is being read
	values  map[int]*value
}

// element is a container. Clip keeps its tags and needs if it keeps anything inside.
type element struct {
	parent      *element
	open, close span
	needs       []span
	kept        bool
}

// entry is an Atom entry with the resources in it, most often one.
type entry struct {
	id, title string
	href      string   // the self link, or else the up link, as written
	self, up  string   // as linkKey gives them
	related   []string // likewise
	position  int

	point        *usagePoint
	meterReading *element
	readingType  *readingType
	localTime    *localTime
	blocks       []*block
	record       record
}

type usagePoint struct {
	*element
	category int64
}

type localTime struct {
	*element
	offset, dstOffset, dstStartRule string
}

type block struct {
	*element
	start, duration int64
	step            int64        // the length of readings that state none
	readingType     *readingType // its own, until link finds one
	servicePoint    string
	readings        []reading

	// Set by link.
	owner *entry // the MeterReading's entry, or else the block's own
	point *entry // the UsagePoint's entry, or else a stand-in; nil if that is ambiguous
	zone  *entry
}

type reading struct {
	block           *block
	whole, period   span // without a timePeriod, period is the empty span where one belongs
	start, duration int64
	value           *value
	quality         quality
	split           split
}

type grant struct{ status, scope string }

const (
	absent       = -1 << 63 // a number that the feed leaves out or empty
	maxText      = 200      // characters kept of a title or an id
	maxLinkBytes = 4096
)

func parse(data []byte) (*feed, error) {
	s, err := newScanner(data)
	if err != nil {
		return nil, err
	}
	f := &feed{scanner: s, values: map[int]*value{}}
	switch string(s.name) {
	case "feed":
		f.root = f.container(nil, func(root *element) {
			switch string(s.name) {
			case "entry":
				f.entry(root)
			case "title":
				f.title = string(s.text())
			case "id", "link", "updated":
				root.needs = append(root.needs, s.skip())
			}
		})
	case "entry":
		f.root = f.entry(nil)
	case "IntervalBlock", "Authorization":
		f.root = &element{}
		f.entries = []*entry{{}}
		from := s.tag
		f.resource(f.entries[0], f.root)
		f.root.open, f.root.close = from, s.tag
	default:
		s.fail("the file is XML but not a Green Button feed: its root is %.40q", s.open[0].name)
	}
	return f, s.finish()
}

// container calls child for each child of the element just started.
func (f *feed) container(parent *element, child func(*element)) *element {
	el := &element{parent: parent, open: f.tag}
	for depth := f.depth(); f.child(depth); {
		child(el)
	}
	el.close = f.tag
	return el
}

// leaf is a container that Clip keeps whole.
func (f *feed) leaf(parent *element, child func()) *element {
	el := f.container(parent, func(*element) { child() })
	el.needs = []span{{el.open.to, el.close.from}}
	return el
}

func (f *feed) entry(parent *element) *element {
	e := &entry{position: f.tag.from}
	el := f.container(parent, func(el *element) {
		from := f.tag.from
		switch string(f.name) {
		case "id":
			e.id = shorten(string(f.text()), maxText)
		case "title":
			e.title = shorten(strings.Join(strings.Fields(string(f.text())), " "), maxText)
		case "link":
			href := f.attr("href")
			if len(href) > maxLinkBytes {
				f.fail("a link is longer than %d bytes", maxLinkBytes)
			}
			e.addLink(f.attr("rel"), href)
			if strings.EqualFold(f.attr("rel"), "related") {
				e.record.addUsagePoint(href)
			}
			f.skip()
		case "published", "updated":
			f.skip()
		default:
			f.resource(e, el)
			return
		}
		el.needs = append(el.needs, span{from, f.tag.to})
	})
	if e.point != nil || e.meterReading != nil || e.readingType != nil || e.localTime != nil || e.blocks != nil {
		f.entries = append(f.entries, e)
	}
	return el
}

// resource reads the element just started into e, if it is one that matters.
func (f *feed) resource(e *entry, parent *element) {
	once := func(seen bool) {
		if seen {
			f.fail("an entry holds more than one %s, so its links are ambiguous", f.name)
		}
	}
	switch string(f.name) {
	case "content", "IntervalBlocks":
		f.container(parent, func(el *element) { f.resource(e, el) })
	case "UsagePoint":
		once(e.point != nil)
		e.point = &usagePoint{category: absent}
		e.point.element = f.container(parent, func(el *element) {
			if string(f.name) != "ServiceCategory" {
				f.resource(e, el)
				return
			}
			from := f.tag.from
			for depth := f.depth(); f.child(depth); {
				if string(f.name) == "kind" {
					e.point.category = f.integer()
				}
			}
			el.needs = append(el.needs, span{from, f.tag.to})
		})
	case "MeterReading":
		once(e.meterReading != nil)
		e.meterReading = f.container(parent, func(el *element) { f.resource(e, el) })
	case "ReadingType":
		once(e.readingType != nil)
		e.readingType = f.readingType(parent)
	case "LocalTimeParameters":
		e.localTime = f.localTime(parent)
	case "IntervalBlock":
		if b := f.block(parent); len(b.readings) > 0 {
			e.blocks = append(e.blocks, b)
		}
	case "Authorization":
		var g grant
		f.texts(parent, map[string]*string{"status": &g.status, "scope": &g.scope})
		f.grants = append(f.grants, g)
	case "":
		if strings.HasSuffix(string(f.open[f.depth()-1].name), "IntervalBlock") {
			f.fail("an IntervalBlock is not in the namespace http://naesb.org/espi")
		}
		f.record(e, parent)
	default:
		f.record(e, parent)
	}
}

// texts reads the named children of the element just started.
func (f *feed) texts(parent *element, fields map[string]*string) *element {
	return f.leaf(parent, func() {
		if field := fields[string(f.name)]; field != nil {
			*field = string(f.text())
		}
	})
}

func (f *feed) localTime(parent *element) *localTime {
	t := &localTime{}
	t.element = f.texts(parent, map[string]*string{"tzOffset": &t.offset, "dstOffset": &t.dstOffset, "dstStartRule": &t.dstStartRule})
	return t
}

func (f *feed) readingType(parent *element) *readingType {
	t := &readingType{}
	t.element = f.leaf(parent, func() {
		switch string(f.name) {
		case "uom":
			t.uom = f.code()
		case "powerOfTenMultiplier":
			if t.power = f.code(); t.power < -maxPower || t.power > maxPower {
				f.fail("the powerOfTenMultiplier %d is outside -%d to %[2]d", t.power, maxPower)
			}
		case "accumulationBehaviour", "accumulationBehavior":
			t.accumulation = f.code()
		case "commodity":
			t.commodity = f.code()
		case "dataQualifier":
			t.qualifier = f.code()
		case "defaultQuality":
			t.quality = qualityOf(f.text())
		case "flowDirection":
			t.flow = f.code()
		case "intervalLength":
			t.intervalLength = f.code()
		case "kind":
			t.kind = f.code()
		case "phase":
			t.split[byPhase] = singlePhases[f.code()]
		default:
			f.split(&t.split)
		}
	})
	return t
}

func (f *feed) split(s *split) {
	switch string(f.name) {
	case "tou":
		s[byTimeOfUse] = f.code()
	case "consumptionTier":
		s[byTier] = f.code()
	case "cpp":
		s[byCriticalPeak] = f.code()
	}
}

func (f *feed) block(parent *element) *block {
	b := &block{start: absent, duration: absent}
	b.element = f.container(parent, func(el *element) {
		switch string(f.name) {
		case "IntervalReading":
			f.pending = append(f.pending, f.reading(b))
		case "ReadingType":
			b.readingType = f.readingType(el)
		case "interval":
			from := f.tag.from
			f.interval(b, el)
			el.needs = append(el.needs, span{from, f.tag.to})
		}
	})
	b.readings, f.pending = slices.Clone(f.pending), f.pending[:0]
	return b
}

// interval reads a block's period. Duke Energy also describes the meter there, in place of other entries.
func (f *feed) interval(b *block, el *element) {
	var unit, service string
	for depth := f.depth(); f.child(depth); {
		switch string(f.name) {
		case "start":
			b.start = f.integer()
		case "duration":
			b.duration = f.integer()
		case "secondsPerInterval":
			b.step = f.code()
		case "servicePointId":
			b.servicePoint = shorten(string(f.text()), maxText)
		case "serviceType":
			service = strings.ToLower(string(f.text()))
		case "unitOfMeasure":
			unit = strings.ToLower(string(f.text()))
		}
	}
	if m, ok := namedUnits[unit]; ok {
		m.commodity = namedCommodities[service]
		b.readingType = &readingType{el, m}
	}
}

func (f *feed) reading(b *block) reading {
	r := reading{block: b, whole: f.tag, period: span{f.tag.to, f.tag.to}, start: absent, duration: absent}
	for depth := f.depth(); f.child(depth); {
		switch string(f.name) {
		case "value":
			if r.value != nil {
				f.fail("a reading has more than one value")
			}
			r.value = f.value()
		case "timePeriod":
			if r.period.from != r.period.to {
				f.fail("a reading has more than one timePeriod")
			}
			r.period.from = f.tag.from
			for f.child(depth + 1) {
				switch string(f.name) {
				case "start":
					r.start = f.integer()
				case "duration":
					r.duration = f.integer()
				}
			}
			r.period.to = f.tag.to
		case "ReadingQuality", "readingQuality":
			r.quality = max(r.quality, qualityOf(f.text()))
		default:
			f.split(&r.split)
		}
	}
	r.whole.to = f.tag.to
	return r
}

// number reads a decimal. Its length and exponent are bounded, because arithmetic on it is not linear in either.
func (f *feed) number(name string, text []byte) (decimal.Decimal, bool) {
	if len(text) == 0 {
		return decimal.Decimal{}, false
	}
	if len(text) <= 40 {
		if n, err := strconv.Atoi(string(text)); err == nil {
			return decimal.New(int64(n), 0), true
		}
		if d, err := decimal.NewFromString(string(text)); err == nil && -40 <= d.Exponent() && d.Exponent() <= 18 {
			return d, true
		}
	}
	f.fail("the %s %.40q is not a usable number; write it like 1234 or 12.5", name, text)
	return decimal.Decimal{}, false
}

// integer reads the element just started, without the fraction that some hosts give to times.
func (f *feed) integer() int64 {
	name, text := f.name, f.text()
	if n, err := strconv.Atoi(string(text)); err == nil && len(text) <= maxValueDigits {
		return int64(n)
	}
	d, ok := f.number(string(name), text)
	if !ok {
		return absent
	}
	if d.BigInt().BitLen() >= 56 {
		f.fail("the %s %s is out of range", name, text)
	}
	return d.IntPart()
}

// code reads a number for which absent and 0 mean the same.
func (f *feed) code() int64 {
	if n := f.integer(); n != absent {
		return n
	}
	return 0
}
