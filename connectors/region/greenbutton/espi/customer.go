package espi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/meter"
)

// ClipCustomer returns the accounting points in a RetailCustomer feed: one for each usage
// point, or else meter, location or agreement. What the links leave ambiguous is empty.
//
// A usage point's Identifier is the one that Decode gives its readings. Where that rests on the
// energy type or title, which only a UsagePoint entry tells, untitled electricity is assumed.
// A feed without customer data gives none. Errors are as for Decode.
//
// It also returns the feed cut down to the resources that describe accounting points: without readings,
// bills or anything else. That comes as several feeds if one would not satisfy fits. A single resource is never split.
func ClipCustomer(data []byte, fits func([]byte) bool) ([]meter.AccountingPoint, [][]byte, error) {
	f, err := parse(data)
	if err != nil {
		return nil, nil, err
	}
	var kept []*element
	for _, name := range f.records.keys {
		for _, e := range f.records.values[name] {
			kept = append(kept, e.record.element)
		}
	}
	for _, e := range f.entries {
		if e.point != nil {
			kept = append(kept, e.point.element)
		}
	}
	return f.accountingPoints(), f.parts(kept, fits), nil
}

// parts returns feeds that hold the elements between them, halving until each fits.
func (f *feed) parts(elements []*element, fits func([]byte) bool) [][]byte {
	if len(elements) == 0 {
		return nil
	}
	c := clipping{doc: f.doc}
	for _, el := range elements {
		c.element(el)
	}
	for _, el := range elements {
		for ; el != nil; el = el.parent {
			el.kept = false
		}
	}
	if part := c.bytes(); len(elements) == 1 || fits(part) {
		return [][]byte{part}
	}
	half := len(elements) / 2
	return append(f.parts(elements[:half], fits), f.parts(elements[half:], fits)...)
}

func (f *feed) accountingPoints() []meter.AccountingPoint {
	described := map[string]*entry{}
	for _, e := range f.entries {
		if e.point != nil {
			described[e.self] = e
		}
	}
	accountOf, customerOf := f.parents("CustomerAgreement", "CustomerAccount"), f.parents("CustomerAccount", "Customer")
	var points []meter.AccountingPoint
	seen := map[string]bool{}
	for _, s := range f.supplies() {
		account := accountOf[s.agreement]
		p := meter.AccountingPoint{
			CustomerName: customerOf[account].text("customerName"), AccountID: account.text("accountId"),
			AgreementID: s.agreement.text("agreementId"), SerialNumber: s.device.text("serialNumber"),
			Street: s.location.street(), City: s.location.text(townName), PostalCode: s.location.text(postalCode),
		}
		s.identify(&p, described)
		if !seen[p.Identifier] {
			seen[p.Identifier], points = true, append(points, p)
		}
	}
	return points
}

// parents maps each record of one kind to the record that it belongs to. If the feed has only
// one parent, nil maps to it too, so that a gap in the chain does not lose it.
func (f *feed) parents(child, parent string) map[*entry]*entry {
	candidates := f.records.values[parent]
	found := relation{name: parent, below: child, content: (*entry).name}.join(f.records.values[child], candidates)
	if len(candidates) == 1 {
		found[nil] = candidates[0]
	}
	return found
}

// supply is what the feed has on one accounting point. It has at least one of the entries.
type supply struct {
	agreement, location, device *entry
	usagePoint                  string
}

func (f *feed) supplies() (all []supply) {
	agreementOf, locationOf := f.parents("ServiceLocation", "CustomerAgreement"), f.parents("Meter", "ServiceLocation")
	var devices groups[*entry, *entry]
	for _, location := range f.records.values["ServiceLocation"] {
		devices.add(location)
	}
	for _, device := range f.records.values["Meter"] {
		devices.add(locationOf[device], device)
	}
	locations := map[*entry]int{}
	for _, location := range devices.keys {
		locations[agreementOf[location]]++
	}
	for _, location := range devices.keys {
		s := supply{agreement: agreementOf[location], location: location}
		links := location.usagePoints()
		if links == nil && locations[s.agreement] == 1 {
			links = s.agreement.usagePoints()
		}
		all = append(all, s.split(devices.values[location], links)...)
	}
	for _, agreement := range f.records.values["CustomerAgreement"] {
		// A location without an agreement may be this one's, and then it is there already.
		if links := agreement.usagePoints(); links != nil || locations[agreement] == 0 && locations[nil] == 0 {
			all = append(all, supply{agreement: agreement}.split(nil, links)...)
		}
	}
	return all
}

// split divides a location among its usage points and meters. A meter and a usage point are
// paired if they are linked, or are the only ones left.
func (s supply) split(devices []*entry, links []string) (all []supply) {
	add := func(device *entry, usagePoint string) {
		all = append(all, supply{s.agreement, s.location, device, usagePoint})
	}
	var unpaired []*entry
	taken := map[string]bool{}
	for _, device := range devices {
		for _, href := range device.record.usagePoints {
			taken[linkKey(href)] = true
			add(device, href)
		}
		if device.record.usagePoints == nil {
			unpaired = append(unpaired, device)
		}
	}
	free := slices.DeleteFunc(slices.Clone(links), func(href string) (repeated bool) {
		repeated, taken[linkKey(href)] = taken[linkKey(href)], true
		return repeated
	})
	switch {
	case len(free) == 1 && len(unpaired) == 1:
		add(unpaired[0], free[0])
	case len(free) > 0:
		for _, href := range free {
			add(nil, href)
		}
	case len(devices) == 0:
		add(nil, "")
	default:
		for _, device := range unpaired {
			add(device, "")
		}
	}
	return all
}

// identify sets p's Identifier, and its EnergyType if the usage point is among the described.
func (s supply) identify(p *meter.AccountingPoint, described map[string]*entry) {
	if s.usagePoint != "" {
		point := cmp.Or(described[linkKey(s.usagePoint)], &entry{href: s.usagePoint})
		if point.point != nil {
			p.EnergyType = categories[point.point.category]
		}
		if id, stable := (deliveryPoint{entry: point, energy: cmp.Or(p.EnergyType, meter.Electricity)}).identity([]*block{{}}, ""); stable {
			p.Identifier = id.Identifier
			return
		}
	}
	kind, id := "Meter", p.SerialNumber
	if id == "" {
		kind, id = "CustomerAgreement", p.AgreementID
	}
	host, _ := splitHost(cmp.Or(s.device, s.location, s.agreement).href)
	p.Identifier = shorten(strings.Trim(host+"/"+kind+"/"+id, "/"), maxText-20)
	// An id that other customers or other usage points may have too is not enough by itself.
	if host == "" || !distinctive(id) || s.usagePoint != "" {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{id, p.AccountID, p.CustomerName, p.Street, p.PostalCode, linkKey(s.usagePoint)}))
		p.Identifier += fmt.Sprintf("~%x", sum[:6])
	}
}
