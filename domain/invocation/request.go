package invocation

import (
	"cmp"
	"context"
	"maps"
	"mime"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	maxPieces    = 5000
	maxPairs     = 50
	maxText      = 2000
	maxDataBytes = 256 << 10
)

// Accepts lists the formats that a reply can be asked for in. The first is the default.
var Accepts = []string{"application/json", "application/xml", "text/csv"}

// Request says what to call. Only SystemID and ResourcePath are required.
type Request struct {
	// SystemID is a provider's id, or a connection's where the tenant has several to one provider.
	SystemID     string            `json:"systemId"`
	ResourcePath string            `json:"resourcePath"`
	Params       map[string]string `json:"params,omitempty"`
	Headers      map[string]string `json:"headers,omitempty"`
	Data         []byte            `json:"data,omitempty"` // without any, no body is sent
	ContentType  string            `json:"contentType"`    // of Data; application/json by default
	Accept       string            `json:"accept"`         // one of Accepts
	// PayloadType names the decoder. With none, or a MIME type, the resource's own runs.
	PayloadType string   `json:"payloadType,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Topic       string   `json:"topic,omitempty"`   // of the events that announce its files
	TraceID     string   `json:"traceId,omitempty"` // random by default
}

func (r Request) resource(p connection.Provider) connection.Resource {
	path, _ := connection.ParsePath(r.ResourcePath) // one that is refused matches no resource
	return p.Resource(path)
}

func invocable(target *connection.Target) bool {
	return target.Provider.CanRun() && target.Provider.URLs[connection.APIURL] != ""
}

// Systems returns the tenant's enabled connections that can be invoked, without their secrets.
func (s *Service) Systems(ctx context.Context, t tenant.ID) ([]*connection.Target, error) {
	all, err := s.deps.Connections.Targets(ctx, t)
	return slices.DeleteFunc(all, func(target *connection.Target) bool { return !target.Enabled || !invocable(target) }), err
}

// system finds the connection that a request names.
func (s *Service) system(ctx context.Context, t tenant.ID, id string) (*connection.Target, error) {
	all, err := s.deps.Connections.Targets(ctx, t)
	if err != nil {
		return nil, err
	}
	id = strings.ToLower(strings.TrimSpace(id))
	named := slices.DeleteFunc(all, func(target *connection.Target) bool { return target.ProviderID != id && target.ID.String() != id })
	enabled := slices.DeleteFunc(slices.Clone(named), func(target *connection.Target) bool { return !target.Enabled })
	var checks fault.Checks
	switch {
	case len(named) == 0:
		checks.Require(false, "systemId", "%.80q is not a system that you have a connection to", id)
	case named[0].Provider.Category == connection.Grid:
		checks.Require(false, "systemId", "a grid operator cannot be invoked, as its data needs a customer's consent")
	case !invocable(named[0]):
		checks.Require(false, "systemId", "%s has no API that can be invoked", named[0].Provider.Name)
	case len(enabled) == 0:
		checks.Require(false, "systemId", "the connection is disabled")
	case len(enabled) > 1:
		checks.Require(false, "systemId", "you have %d connections to %s; give the id of one, such as %s", len(enabled), id, enabled[0].ID)
	default:
		return enabled[0], nil
	}
	return nil, checks.Err()
}

// prepare checks a request, fills in its defaults, and returns the invocation that is yet to be stored.
func (s *Service) prepare(target *connection.Target, r Request) (Invocation, error) {
	r.ResourcePath, r.TraceID = strings.TrimSpace(r.ResourcePath), cmp.Or(strings.TrimSpace(r.TraceID), uuid.NewString())
	r.Accept = cmp.Or(strings.ToLower(strings.TrimSpace(r.Accept)), Accepts[0])
	r.ContentType = cmp.Or(strings.TrimSpace(r.ContentType), "application/json")

	var checks fault.Checks
	checks.Text("resourcePath", r.ResourcePath, maxText)
	_, err := connection.ParsePath(r.ResourcePath)
	checks.Require(err == nil, "resourcePath", "%v", err)
	checks.Require(slices.Contains(Accepts, r.Accept), "accept", "must be one of %s", strings.Join(Accepts, ", "))
	media, _, err := mime.ParseMediaType(r.ContentType)
	checks.Require(err == nil && strings.Contains(media, "/") && httpguts.ValidHeaderFieldValue(r.ContentType), "contentType", "must be a media type such as application/json")
	checks.Optional("contentType", r.ContentType, maxText)
	checks.Optional("payloadType", r.PayloadType, maxText)
	checks.Require(len(r.Data) <= maxDataBytes, "data", "must be at most %d KiB", maxDataBytes>>10)
	s.deps.Files.Check(&checks, file.Details{Tags: r.Tags, TraceID: r.TraceID, PayloadType: r.PayloadType, Topic: r.Topic})
	resource := r.resource(target.Provider)
	checkNames(&checks, target, resource, r)
	span := readRange(&checks, resource, r.Params)

	now := s.deps.Now()
	return Invocation{
		ID: postgres.NewID(), TenantID: target.TenantID, ConnectionID: target.ID, ProviderID: target.ProviderID, Request: r,
		RangeFrom: span.From, RangeTo: span.To, DoneUntil: span.From, Pieces: max(countPieces(resource, span), 1),
		Status: Queued, DueAt: now, CreatedAt: now,
	}, checks.Err()
}

// These match names in their bare form.
var (
	credential = regexp.MustCompile(`^(x?(auth|token|sessionid|bearer|jwt)|cookie2?|authentication|sig|signature)$|` +
		`(authorization|apikey|accesskey|subscriptionkey|secret|password|(api|auth|access|refresh|security|session|private)token)$`)
	transport = regexp.MustCompile(`^(host|connection|keepalive|te|trailers?|transferencoding|upgrade|contentlength|acceptencoding|expect|http2settings|` +
		`via|forwarded|proxy.*|xforwarded.*|xhost|x(original|rewrite)ur[il]|xhttpmethod.*|xmethodoverride)$`)
	punctuation = regexp.MustCompile(`[^\pL\d]`)
)

// bare returns a name without what servers may ignore in it: letter case and punctuation.
func bare(name string) string { return punctuation.ReplaceAllString(strings.ToLower(name), "") }

// checkNames refuses the headers and parameters that are not a caller's to set.
func checkNames(checks *fault.Checks, target *connection.Target, resource connection.Resource, r Request) {
	p := target.Provider
	check := func(field string, pairs map[string]string, defined []string) {
		if checks.Require(len(pairs) <= maxPairs, field, "must be at most %d", maxPairs); len(pairs) > maxPairs {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			same := func(other string) bool { return other != "" && bare(other) == bare(name) }
			checks.Text(field, name, 200)
			checks.Optional(field, pairs[name], maxText)
			switch {
			case credential.MatchString(bare(name)), same(p.Auth.Header), same(p.Auth.Query):
				checks.Require(false, field, "%.60q is refused: Busbar authenticates with the connection's credentials", name)
			case field == "headers" && (same("Accept") || same("Content-Type")):
				checks.Require(false, field, "%.60q is refused: use accept and contentType", name)
			case slices.ContainsFunc(defined, same), strings.EqualFold(name, "_method"): // with which many servers let a query replace the method
				checks.Require(false, field, "%.60q is refused: the provider's definition sets it", name)
			case field == "headers":
				checks.Require(!transport.MatchString(bare(name)), field, "%.60q is refused: it steers the connection itself", name)
				checks.Require(httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(pairs[name]), field, "%.60q or its value cannot be sent as a header", name)
			}
		}
	}
	query := slices.Collect(maps.Keys(resource.Query))
	if base, err := target.URL(cmp.Or(resource.URL, connection.APIURL)); err == nil {
		query = slices.AppendSeq(query, maps.Keys(base.Query()))
	}
	check("params", r.Params, query)
	check("headers", r.Headers, slices.AppendSeq(slices.Collect(maps.Keys(p.Headers)), maps.Keys(resource.Headers)))
}

// readRange returns the span that the parameters ask for; a zero one if they name neither end.
func readRange(checks *fault.Checks, resource connection.Resource, params map[string]string) calendar.Span {
	names := resource.Range
	if names == nil || params[names.From]+params[names.To] == "" {
		return calendar.Span{}
	}
	read := func(name string) time.Time {
		t := parseISO(params[name], resource.Zone())
		checks.Require(!t.IsZero(), "params."+name, "must be an ISO date such as 2026-01-31, 2026-01-31T12:00:00 or 2026-01-31T12:00:00Z")
		return t
	}
	span := calendar.Span{From: read(names.From), To: read(names.To)}
	if span.From.IsZero() || span.To.IsZero() {
		return calendar.Span{}
	}
	checks.Require(!span.Empty(), "params."+names.To, "must be after %s, as the range excludes its end", names.From)
	span = resource.Unambiguous(span)
	checks.Require(countPieces(resource, span) <= maxPieces, "params."+names.To, "the range would take more than %d calls", maxPieces)
	return span
}

// parseISO returns an instant in whole seconds, or the zero time. Without an offset, it is in zone.
func parseISO(text string, zone *time.Location) time.Time {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+offset, text, zone); err == nil && t.Year() >= 1900 && t.Year() < 3000 {
				return t.Truncate(time.Second).UTC()
			}
		}
	}
	return time.Time{}
}

// countPieces stops counting just past maxPieces.
func countPieces(resource connection.Resource, span calendar.Span) (n int) {
	for ; !span.Empty() && n <= maxPieces; n++ {
		span.From = resource.Piece(span).To
	}
	return n
}
