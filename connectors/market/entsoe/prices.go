// Package entsoe decodes the price documents (A44) of the ENTSO-E Transparency Platform.
package entsoe

import (
	"encoding/xml"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
)

// document is a publication or an acknowledgement. Only local names are matched, as the namespace has versions.
type document struct {
	XMLName xml.Name
	Type    string       `xml:"type"`
	Series  []timeSeries `xml:"TimeSeries"`
	Reasons []string     `xml:"Reason>text"`
}

// Prices is the price.Decoder for the platform's replies. It returns a curve per MWh for each zone, contract,
// sequence, resolution and currency, in the order of their IDs. An ID joins those five with slashes and
// has "-" for what the document leaves out: 10YCZ-CEPS-----N/A01/-/PT15M/EUR. Prices that curve type A03
// omits are repeated up to the end of their Period, and never beyond it.
func Prices(body []byte) (price.Payload, error) {
	text, err := reply.Text(body)
	if err != nil {
		return price.Payload{}, banOr(err, body)
	}
	doc, err := reply.XML[document](text)
	switch {
	case err != nil:
		return price.Payload{}, err
	case doc.XMLName.Local == "Acknowledgement_MarketDocument":
		return acknowledged(reply.Line(strings.Join(doc.Reasons, " ")))
	case doc.XMLName.Local != "Publication_MarketDocument":
		return price.Payload{}, reply.Invalid("the reply is %s, not a price document of ENTSO-E", reply.Quote(doc.XMLName.Local))
	case doc.Type != "" && strings.TrimSpace(doc.Type) != "A44":
		return price.Payload{}, reply.Invalid("the document has the type %s; prices have A44", reply.Quote(doc.Type))
	}
	found := collection{curves: map[string]price.Curve{}}
	for i, series := range doc.Series {
		if err := found.add(series); err != nil {
			return price.Payload{}, reply.At(err, "TimeSeries %d", i+1)
		}
	}
	if len(found.curves) == 0 {
		return price.Payload{}, reply.Invalid("the price document holds no prices")
	}
	return reply.Payload(found.curves)
}

// acknowledged goes by the reason's text, because its code is 999 whatever happened.
func acknowledged(reason string) (price.Payload, error) {
	message := "ENTSO-E refused the request: "
	switch lower := strings.ToLower(reason); {
	case strings.HasPrefix(lower, "no matching data"):
		return price.Payload{NoData: reason}, nil
	case strings.Contains(lower, "authentication failed"), strings.Contains(lower, "unauthorized"):
		message = "the ENTSO-E security token is wrong or has expired: "
	}
	return price.Payload{}, &price.SourceError{Message: message + reply.Quote(reason)}
}

var ban = regexp.MustCompile(`banned until\D{1,8}(\d[\d:.T+-]{18,34}Z?)`)

// banOr adds to the error for a web page the end of the ban that the page announces, if any.
func banOr(err error, body []byte) error {
	if page, ok := errors.AsType[*price.SourceError](err); ok {
		if match := ban.FindSubmatch(body); match != nil {
			page.Message = "ENTSO-E has banned this token or address for too many requests; " + page.Message
			page.RetryAt, _ = reply.Time("the ban's end", string(match[1]), time.RFC3339) // zero if unreadable
		}
	}
	return err
}
