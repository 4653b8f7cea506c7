package tennet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
)

var temporary = regexp.MustCompile(`(?i)rate limit|temporar|maintenance|time-?out`)

// refusal turns the message in a body into "no data" or the source's error.
func refusal(message string) (table, error) {
	if strings.HasPrefix(strings.ToLower(message), "no data") {
		return table{noData: reply.Line(message)}, nil
	}
	return table{}, &price.SourceError{Message: "TenneT says: " + reply.Line(message), Temporary: temporary.MatchString(message)}
}

// add appends a point of a JSON or XML reply.
func (t *table) add(cells map[string]string, u units) error {
	r := row{place: fmt.Sprintf("point %d", len(t.rows)+1), units: u, cells: cells}
	take := func(names ...string) (text string) {
		for _, name := range names {
			text = cmp.Or(text, cells[name])
			delete(cells, name)
		}
		return text
	}
	r.start, r.end, r.index = take(startColumn, startColumn+"_loc"), take(endColumn, endColumn+"_loc"), take(indexColumn, "sequence")
	if start, end := take(startColumn+"_utc"), take(endColumn+"_utc"); start != "" {
		r.start, r.end, r.utc = start, end, true
	}
	if r.start == "" {
		return reply.Invalid("%s has no %s", r.place, startColumn)
	}
	t.rows = append(t.rows, r)
	return nil
}

// list is a JSON array, or its only item without the brackets.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		*l = make(list[T], 1)
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// scalar is a JSON string or number as text, and null as "".
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"', 'n':
		return json.Unmarshal(data, (*string)(s))
	case '{', '[':
		return fmt.Errorf("a point holds %.40s, where a single value belongs", data)
	}
	*s = scalar(data)
	return nil
}

func readJSON(text []byte) (t table, err error) {
	var doc struct { // names match in any letter case
		Error    string `json:"error"`
		Message  string `json:"error_message"`
		Response *struct {
			Kind   string `json:"informationType"`
			Series list[struct {
				Currency string `json:"currency_Unit_name"`
				Price    string `json:"price_Measurement_Unit_name"`
				Quantity string `json:"quantity_Measurement_Unit_name"`
				Periods  list[struct {
					Points list[map[string]scalar] `json:"points"`
				}] `json:"period"`
			}] `json:"timeSeries"`
		} `json:"response"`
	}
	if err := json.Unmarshal(text, &doc); err != nil {
		return t, reply.Invalid("the reply is broken, cut off or not TenneT's: %s", reply.Line(err.Error()))
	}
	if message := cmp.Or(doc.Message, doc.Error); message != "" {
		return refusal(message)
	}
	if doc.Response == nil || doc.Response.Series == nil {
		return t, reply.Invalid("the reply is not one of TenneT's time series: it has no Response.TimeSeries")
	}
	t.kind = doc.Response.Kind
	for _, series := range doc.Response.Series {
		for _, period := range series.Periods {
			for _, point := range period.Points {
				cells := make(map[string]string, len(point))
				for name, value := range point {
					cells[name] = strings.TrimSpace(string(value))
				}
				if err := t.add(cells, units{series.Currency, series.Price, series.Quantity}); err != nil {
					return t, err
				}
			}
		}
	}
	return t, nil
}

// element is any XML element: TenneT documents neither a namespace nor how lists are wrapped.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func readXML(text []byte) (t table, err error) {
	root, err := reply.XML[element](text)
	if err != nil {
		return t, err
	}
	top := root.fields()
	top[root.XMLName.Local] = strings.TrimSpace(root.Text)
	if message := cmp.Or(top["Error_message"], top["error_message"], top["error"], top["Error"]); message != "" {
		return refusal(message)
	}
	if root.XMLName.Local != "Response" {
		return t, reply.Invalid("the reply is not one of TenneT's time series: its root is %s, not Response", reply.Quote(root.XMLName.Local))
	}
	t.kind = top["informationType"]
	err = t.walk(root, units{})
	return t, err
}

// fields returns the text of an element's children, by their names as JSON spells them.
func (e element) fields() map[string]string {
	fields := make(map[string]string, len(e.Children))
	for _, child := range e.Children {
		fields[strings.ReplaceAll(child.XMLName.Local, ".", "_")] = strings.TrimSpace(child.Text)
	}
	return fields
}

// walk adds the points below an element, with the units that the elements above them name.
func (t *table) walk(e element, u units) error {
	fields := e.fields()
	if cmp.Or(fields[startColumn], fields[startColumn+"_loc"], fields[startColumn+"_utc"], fields[indexColumn], fields["sequence"]) != "" {
		return t.add(fields, u)
	}
	u = units{cmp.Or(fields[currencyColumn], u.currency), cmp.Or(fields[priceUnit], u.price), cmp.Or(fields[quantityUnit], u.quantity)}
	for _, child := range e.Children {
		if err := t.walk(child, u); err != nil {
			return err
		}
	}
	return nil
}
