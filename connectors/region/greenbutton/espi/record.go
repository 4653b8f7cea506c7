package espi

import (
	"bytes"
	"cmp"
	"strings"
)

// record is a resource of the customer schema, as it is written.
type record struct {
	element     *element
	texts       map[string]string // by path below the resource
	usagePoints []string          // links
}

// recordFields names what is read of each resource.
var recordFields = map[string][]string{
	"Customer":          {"customerName"},
	"CustomerAccount":   {"accountId"},
	"CustomerAgreement": {"agreementId"},
	"Meter":             {"serialNumber"},
	"ServiceLocation": {
		streetDetail + "addressGeneral", streetDetail + "addressGeneral2", streetDetail + "number", streetDetail + "prefix",
		streetDetail + "name", streetDetail + "type", streetDetail + "suffix", streetDetail + "suiteNumber",
		townName, postalCode, usagePointLink,
	},
}

const (
	streetDetail   = "mainAddress/streetDetail/"
	townName       = "mainAddress/townDetail/name"
	postalCode     = "mainAddress/postalCode"
	usagePointLink = "UsagePoints/UsagePoint"
	maxField       = 256 // characters, as in the schema
)

// localName is the name of the element just started, whatever its namespace.
func (s *scanner) localName() string {
	name := s.open[s.depth()-1].name
	return string(name[bytes.IndexByte(name, ':')+1:])
}

// record reads the element just started into e, if it is customer data.
func (f *feed) record(e *entry, parent *element) {
	name := f.localName()
	if fields := recordFields[name]; fields != nil && e.record.texts == nil {
		e.record.texts = map[string]string{}
		from := f.tag.from
		f.fields(&e.record, "", fields)
		e.record.element = &element{parent: parent, needs: []span{{from, f.tag.to}}}
		f.records.add(name, e)
	}
}

// fields reads the wanted paths below the element just started, whose own path is above.
func (f *feed) fields(r *record, above string, wanted []string) {
	for depth := f.depth(); f.child(depth); {
		path := above + f.localName()
		for _, field := range wanted {
			switch {
			case strings.HasPrefix(field, path+"/"):
				f.fields(r, path+"/", wanted)
			case field != path:
				continue
			case field == usagePointLink:
				r.addUsagePoint(shorten(string(f.text()), maxLinkBytes))
			default:
				r.texts[path] = shorten(string(f.text()), maxField)
			}
			break
		}
	}
}

// addUsagePoint keeps a link if it leads to one usage point.
func (r *record) addUsagePoint(href string) {
	if _, id, _ := strings.Cut(href, "UsagePoint/"); id != "" && !strings.Contains(strings.TrimSuffix(id, "/"), "/") {
		r.usagePoints = append(r.usagePoints, href)
	}
}

// text returns a field of the entry's record. A missing entry has none.
func (e *entry) text(path string) string {
	if e == nil {
		return ""
	}
	return e.record.texts[path]
}

func (e *entry) usagePoints() []string {
	if e == nil {
		return nil
	}
	return e.record.usagePoints
}

func (e *entry) street() string {
	join := func(names ...string) string {
		for i, name := range names {
			names[i] = e.text(streetDetail + name)
		}
		return strings.Join(strings.Fields(strings.Join(names, " ")), " ")
	}
	return cmp.Or(join("addressGeneral", "addressGeneral2"), join("number", "prefix", "name", "type", "suffix", "suiteNumber"))
}
