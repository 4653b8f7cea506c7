package utility

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	espiNamespace     = `xmlns="http://naesb.org/espi"`
	customerNamespace = `xmlns="http://naesb.org/espi/customer"`
	localTimePath     = "/LocalTimeParameters/1"
)

func (d *document) localTime() {
	_, standardOffset := time.Date(d.now.Year(), time.January, 1, 0, 0, 0, 0, d.custodian().zone).Zone()
	d.entry("Local time", localTimePath, nil, func() {
		d.printf(`<LocalTimeParameters %s><dstEndRule>B40E2000</dstEndRule><dstOffset>3600</dstOffset>`+
			`<dstStartRule>360E2000</dstStartRule><tzOffset>%d</tzOffset></LocalTimeParameters>`, espiNamespace, standardOffset)
	})
}

func (d *document) usagePointPath(m meter) string {
	return "/Subscription/" + d.grant.Subscription + "/UsagePoint/" + m.id
}

func (d *document) usagePoint(m meter) {
	self := d.usagePointPath(m)
	d.entry(m.service.name+" "+m.id, self, []string{self + "/MeterReading", localTimePath}, func() {
		d.printf(`<UsagePoint %s><ServiceCategory><kind>%d</kind></ServiceCategory></UsagePoint>`, espiNamespace, m.service.category)
	})
}

// meterReading writes a channel, with a block for each local day that asked touches.
func (d *document) meterReading(m meter, ch channel, asked period, withheld []period) {
	interval := ch.interval(d.grant.Terms.Interval)
	self := fmt.Sprintf("%s/MeterReading/%d", d.usagePointPath(m), ch.flow)
	readingType := fmt.Sprintf("/ReadingType/%d-%d-%.0f", m.service.commodity, ch.flow, interval.Seconds())
	d.entry("Interval data", self, []string{self + "/IntervalBlock", readingType}, func() {
		d.printf(`<MeterReading %s/>`, espiNamespace)
	})
	d.entry("Type of reading", readingType, nil, func() {
		d.printf(`<ReadingType %s><accumulationBehaviour>4</accumulationBehaviour><commodity>%d</commodity>`+
			`<defaultQuality>17</defaultQuality><flowDirection>%d</flowDirection><intervalLength>%.0f</intervalLength>`+
			`<kind>12</kind><powerOfTenMultiplier>%d</powerOfTenMultiplier><uom>%d</uom></ReadingType>`,
			espiNamespace, m.service.commodity, ch.flow, interval.Seconds(), m.service.multiplier, m.service.uom)
	})
	for day := range d.custodian().days(asked) {
		readings := slices.DeleteFunc(ch.readings(day, interval), func(r reading) bool {
			return slices.ContainsFunc(withheld, r.overlaps)
		})
		if len(readings) > 0 {
			d.entry("", self+"/IntervalBlock/"+day.From.Format("20060102"), nil, func() { d.intervalBlock(day, readings) })
		}
	}
}

// intervalBlock is nearly all of a feed, so it appends instead of formatting.
func (d *document) intervalBlock(day period, readings []reading) {
	b := append(d.buf, "<IntervalBlock "+espiNamespace+"><interval>"...)
	b = append(appendPeriod(b, day), "</interval>\n"...)
	for _, r := range readings {
		b = append(b, "<IntervalReading>"...)
		if r.estimated {
			b = append(b, "<ReadingQuality><quality>8</quality></ReadingQuality>"...)
		}
		b = appendPeriod(append(b, "<timePeriod>"...), r.period)
		b = strconv.AppendInt(append(b, "</timePeriod><value>"...), r.value, 10)
		b = append(b, "</value></IntervalReading>\n"...)
	}
	b = append(b, "</IntervalBlock>"...)
	d.buf = b
}

func appendPeriod(b []byte, p period) []byte {
	b = strconv.AppendInt(append(b, "<duration>"...), p.To.Unix()-p.From.Unix(), 10)
	b = strconv.AppendInt(append(b, "</duration><start>"...), p.From.Unix(), 10)
	return append(b, "</start>"...)
}

func (d *document) customer(h household) {
	root := "/RetailCustomer/" + d.grant.RetailCustomer
	customer := root + "/Customer/1"
	account := customer + "/CustomerAccount/" + h.account
	d.entry("Customer", customer, []string{customer + "/CustomerAccount"}, func() {
		d.printf(`<Customer %s><customerName>%s %s</customerName></Customer>`, customerNamespace, h.Label, h.account)
	})
	d.entry("Account", account, []string{account + "/CustomerAgreement"}, func() {
		d.printf(`<CustomerAccount %s><accountId>%s</accountId></CustomerAccount>`, customerNamespace, h.account)
	})
	for _, m := range h.meters {
		location, device := root+"/ServiceLocation/"+m.id, root+"/Meter/"+m.id
		d.entry("Agreement", account+"/CustomerAgreement/"+m.id, []string{location}, func() {
			d.printf(`<CustomerAgreement %s><agreementId>A-%s</agreementId></CustomerAgreement>`, customerNamespace, m.id)
		})
		d.entry("Service location", location, []string{device}, func() {
			d.printf(`<ServiceLocation %s><mainAddress><streetDetail><addressGeneral>%s Sample Street</addressGeneral></streetDetail>`+
				`<townDetail><name>Sandbox</name><stateOrProvince>%s</stateOrProvince></townDetail><postalCode>00000</postalCode></mainAddress>`+
				`<UsagePoints><UsagePoint>%s%s</UsagePoint></UsagePoints></ServiceLocation>`,
				customerNamespace, h.account, d.custodian().state, d.base, d.usagePointPath(m))
		})
		d.usagePoint(m) // the customer schema has no place for the energy type
		d.entry("Meter", device, nil, func() {
			d.printf(`<Meter %s><serialNumber>M-%s</serialNumber></Meter>`, customerNamespace, m.id)
		})
	}
}

// authorization writes a whole reply, whose root is the entry.
func (d *document) authorization(g grant) {
	status := 1
	if g.Revoked {
		status = 0
	}
	// A duration of zero means open-ended, and the schema gives it 32 bits.
	var duration int64
	if !g.Terms.Until.IsZero() {
		duration = min(max(1, g.Terms.Until.Unix()-g.Terms.From.Unix()), math.MaxUint32)
	}
	uris := g.links(d.base)
	d.entry("Authorization", "/Authorization/"+g.ID, nil, func() {
		d.printf(`<Authorization %s><authorizedPeriod><duration>%d</duration><start>%d</start></authorizedPeriod>`+
			`<status>%d</status><expires_at>%d</expires_at><scope>%s</scope><token_type>Bearer</token_type>`+
			`<resourceURI>%s</resourceURI><authorizationURI>%s</authorizationURI><customerResourceURI>%s</customerResourceURI></Authorization>`,
			espiNamespace, duration, g.Terms.From.Unix(), status, max(0, g.AccessExpires.Unix()), html.EscapeString(g.Scope),
			uris.Resource, uris.Authorization, uris.Customer)
	})
	d.flush()
}

// serviceStatus writes a whole reply, with no Atom around it.
func (d *document) serviceStatus() {
	d.printf("<ServiceStatus %s><currentStatus>1</currentStatus></ServiceStatus>\n", espiNamespace)
	d.flush()
}
