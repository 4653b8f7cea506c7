package supplier

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
)

var dateMembers = []string{"issuedOn", "dueOn", "periodStart", "periodEnd"}

// toDocument reads a mapping's result, whose members are a Document's. It may have numbers for text, and times for dates.
func toDocument(mapped []byte) (*invoice.Document, error) {
	var tree any
	loose := json.NewDecoder(bytes.NewReader(mapped))
	loose.UseNumber()
	if err := loose.Decode(&tree); err != nil {
		return nil, faulty("mapping", "%v", err)
	}
	text, _ := json.Marshal(plain("", tree)) // it came from JSON
	var d invoice.Document
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	err := strict.Decode(&d)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, faulty("mapping", "%s cannot be a JSON %s", strings.TrimSpace("the result's "+wrong.Field), wrong.Value)
	} else if err != nil {
		return nil, faulty("mapping", "%.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return &d, nil
}

// plain writes numbers as text with all their digits, and cuts the times in date members down to their day.
func plain(member string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, item := range v {
			v[name] = plain(name, item)
		}
	case []any:
		for i, item := range v {
			v[i] = plain(member, item)
		}
	case json.Number:
		// An exponent is written out. One beyond any amount stays, and is refused later.
		if d, err := decimal.NewFromString(fmt.Sprintf("%.60s", v)); err == nil && len(v) <= 60 && strings.ContainsAny(v.String(), "eE") && d.Exponent() > -60 && d.Exponent() < 20 {
			return plain(member, d.Round(20).String())
		}
		return plain(member, v.String())
	case string:
		if slices.Contains(dateMembers, member) && timeOf(v) != "" {
			return timeOf(v)[:len(time.DateOnly)]
		}
	}
	return value
}

// timeOf returns a date or time as text that begins with its day, or "". A time keeps its own offset; Unix seconds and milliseconds are in UTC.
func timeOf(text string) string {
	const day = len(time.DateOnly)
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 1e8 && n < 1e14 {
		if n > 1e11 { // as seconds, that would be the year 5138
			n /= 1000
		}
		return time.Unix(int64(n), 0).UTC().Format(time.RFC3339)
	}
	if len(text) >= day && text >= "1900" && calendar.Date(text[:day]).Valid() && (len(text) == day || strings.ContainsRune("Tt Z+-", rune(text[day]))) {
		return text
	}
	return ""
}
