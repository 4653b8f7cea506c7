package invoker

import (
	"cmp"
	"context"
	"encoding/json"
	"html"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// NewRequest fills in an endpoint's templates from the target's fields and the dates. A value stays a value: it is escaped for its place.
func NewRequest(target *connection.Target, e connection.Endpoint, dates connection.Values) Request {
	values := target.Placeholders()
	maps.Copy(values, dates)
	req := Request{Operation: e.Name, Method: e.Method, URL: e.URL, Query: url.Values{}, Header: http.Header{}}
	for segment := range strings.FieldsFuncSeq(e.Path, func(r rune) bool { return r == '/' }) {
		req.Path = append(req.Path, values.Expand(segment, nil))
	}
	req.TrailingSlash = strings.HasSuffix(e.Path, "/")
	for name, template := range e.Query {
		if value := values.Expand(template, nil); value != "" {
			req.Query.Set(name, value)
		}
	}
	for name, template := range e.Headers {
		req.Header.Set(name, values.Expand(template, nil))
	}
	if e.Body != "" {
		contentType := cmp.Or(req.Header.Get("Content-Type"), "application/json")
		req.Header.Set("Content-Type", contentType)
		escape := url.QueryEscape
		if strings.Contains(contentType, "json") {
			escape = escapeJSON
		} else if strings.Contains(contentType, "xml") {
			escape = html.EscapeString
		}
		req.Body = []byte(values.Expand(e.Body, escape))
	}
	return req
}

// escapeJSON returns text as it stands between the quotes of a JSON string.
func escapeJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

// Check calls the provider's check endpoint, for today if it takes dates.
func (i *Invoker) Check(ctx context.Context, target *connection.Target) error {
	check, today := target.Provider.Check, calendar.DateOf(i.now().UTC())
	if check == nil {
		return &connection.Failure{Message: "the provider's definition has no check"}
	}
	req := NewRequest(target, *check, check.Dates(today.Through(today, time.UTC), time.UTC))
	req.Operation, req.Read = cmp.Or(req.Operation, "check"), func(Reply) error { return nil }
	return i.Do(ctx, target, req)
}
