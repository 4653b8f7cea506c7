// Package ote decodes the SOAP replies of OTE, the Czech market operator.
package ote

import (
	"bytes"
	"encoding/xml"
	"strings"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
)

type envelope struct {
	XMLName xml.Name
	Body    struct {
		Fault     *soapFault
		Responses []response `xml:",any"`
	}
}

type soapFault struct {
	Code   string `xml:"faultcode"`
	String string `xml:"faultstring"`
}

type response struct {
	XMLName xml.Name
	Results []struct {
		Rows []row `xml:",any"`
	} `xml:"Result"`
}

// row has the fields of every operation's rows.
type row struct {
	XMLName                       xml.Name
	Date, Hour                    string
	PeriodResolution, PeriodIndex string
	Price, HourlyPrice            string
	EmergencyState, Emerg         string
}

// operation says how to read the reply to one of the service's operations.
type operation struct {
	commodity string
	curve     price.Curve
	points    func(row) ([]price.Point, error) // at most one
}

var operations = map[string]operation{
	"GetDamPricePeriodE": {electricity, price.Curve{Currency: "EUR"}, row.period},
	"GetDamPriceE":       {electricity, price.Curve{Currency: "CZK", AssumedCurrency: true}, row.hour},
	"GetImPriceG":        {gas, price.Curve{Currency: "EUR"}, row.gasDay},
}

func decode(body []byte, commodity string) (price.Payload, error) {
	answer, err := open(body)
	if err != nil {
		return price.Payload{}, err
	}
	name := strings.TrimSuffix(answer.XMLName.Local, "Response")
	op, known := operations[name]
	switch {
	case !known || name == answer.XMLName.Local:
		return price.Payload{}, reply.Invalid("the SOAP body holds %s, not OTE's %s prices", reply.Quote(answer.XMLName.Local), commodity)
	case op.commodity != commodity:
		return price.Payload{}, reply.Invalid("the reply holds %s prices (%s), not %s prices", op.commodity, name, commodity)
	case len(answer.Results) != 1:
		return price.Payload{}, reply.Invalid("the reply has %d Result elements, not one", len(answer.Results))
	}
	curve := op.curve
	curve.ID, curve.Unit = name, "MWh"
	for i, r := range answer.Results[0].Rows {
		if r.XMLName.Local != "Item" {
			return price.Payload{}, reply.Invalid("row %d is %s, not an Item", i+1, reply.Quote(r.XMLName.Local))
		}
		points, err := op.points(r)
		if err != nil {
			return price.Payload{}, reply.At(err, "row %d, dated %s", i+1, reply.Quote(r.Date))
		}
		curve.Points = append(curve.Points, points...)
	}
	if len(curve.Points) == 0 {
		return price.Payload{NoData: "OTE has published no " + commodity + " prices for these days"}, nil
	}
	return reply.Payload(map[string]price.Curve{name: curve})
}

// open returns what the SOAP body holds, or its fault as an error.
func open(body []byte) (response, error) {
	text, err := reply.Text(body)
	if err != nil {
		return response{}, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return response{}, reply.Invalid("the reply is JSON, like the charts of OTE's website; only the SOAP replies of its PublicDataService are read")
	}
	doc, err := reply.XML[envelope](text)
	switch {
	case err != nil:
		return response{}, err
	case doc.XMLName.Local != "Envelope":
		return response{}, reply.Invalid("the reply is %s, not a SOAP envelope from OTE", reply.Quote(doc.XMLName.Local))
	case doc.Body.Fault != nil:
		return response{}, doc.Body.Fault.err()
	case len(doc.Body.Responses) != 1:
		return response{}, reply.Invalid("the SOAP body has %d elements, not one", len(doc.Body.Responses))
	}
	return doc.Body.Responses[0], nil
}

func (f soapFault) err() error {
	// OTE reports too long a range as the server's fault, though asking again cannot help.
	permanent := strings.Contains(f.Code, "Client") || strings.Contains(strings.ToLower(f.String), "maximal range")
	return &price.SourceError{Message: "OTE answered with a SOAP fault: " + reply.Quote(f.String), Temporary: !permanent}
}
