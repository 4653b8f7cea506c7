package market

import (
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const (
	soapNamespace = "http://schemas.xmlsoap.org/soap/envelope/"
	oteNamespace  = "http://www.ote-cr.cz/schema/service/public"
)

// soapCall is the operation in a request's body.
type soapCall struct {
	XMLName  xml.Name
	Children []struct {
		XMLName xml.Name
		Text    string `xml:",chardata"`
	} `xml:",any"`
}

func readCall(w http.ResponseWriter, r *http.Request) (soapCall, error) {
	var envelope struct {
		XMLName xml.Name `xml:"http://schemas.xmlsoap.org/soap/envelope/ Envelope"`
		Body    struct {
			Calls []soapCall `xml:",any"`
		} `xml:"http://schemas.xmlsoap.org/soap/envelope/ Body"`
	}
	if err := xml.NewDecoder(http.MaxBytesReader(w, r.Body, web.MaxBody)).Decode(&envelope); err != nil {
		return soapCall{}, fmt.Errorf("not a SOAP 1.1 envelope: %w", err)
	}
	calls := envelope.Body.Calls
	if len(calls) != 1 || calls[0].XMLName.Space != oteNamespace {
		return soapCall{}, errors.New("the body must hold one operation in the namespace " + oteNamespace)
	}
	if want := `"` + oteNamespace + "/" + calls[0].XMLName.Local + `"`; r.Header.Get("SOAPAction") != want {
		return soapCall{}, errors.New("SOAPAction must be " + want)
	}
	return calls[0], nil
}

// arguments returns the children by name. It refuses one that is unknown, repeated or out of order.
func (c soapCall) arguments(order ...string) (map[string]string, error) {
	arguments := map[string]string{}
	for _, child := range c.Children {
		i := slices.Index(order, child.XMLName.Local)
		if i < 0 || child.XMLName.Space != oteNamespace {
			return nil, fmt.Errorf("unexpected element {%s}%s; expected one of {%s}%v", child.XMLName.Space, child.XMLName.Local, oteNamespace, order)
		}
		arguments[order[i]], order = strings.TrimSpace(child.Text), order[i+1:]
	}
	return arguments, nil
}

func writeXML(w http.ResponseWriter, status int, parts ...string) {
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	w.WriteHeader(status)
	for _, part := range parts {
		_, _ = w.Write([]byte(part)) //nolint:gosec // callers escape what they echo; fails only when the client has left
	}
}

func writeEnvelope(w http.ResponseWriter, status int, body string) {
	writeXML(w, status, `<soap:Envelope xmlns:soap="`+soapNamespace+`"><soap:Body>`, body, `</soap:Body></soap:Envelope>`)
}

func writeFault(w http.ResponseWriter, status int, code, text string) {
	writeEnvelope(w, status, "<soap:Fault><faultcode>soap:"+code+"</faultcode><faultstring>"+html.EscapeString(text)+"</faultstring></soap:Fault>")
}
