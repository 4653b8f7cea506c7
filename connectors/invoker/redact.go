package invoker

import (
	"bytes"
	"cmp"
	"html"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
)

// What the call log keeps of a body, and of a URL or cause.
const (
	keptBodyBytes = 8 << 10
	keptTextBytes = 1 << 10
)

// redactor takes a call's secrets out of text, also where a provider echoes them in another spelling.
type redactor []string

func newRedactor(target *connection.Target, auth credentials) redactor {
	var r redactor
	for _, secret := range slices.AppendSeq(slices.Clone(auth.secrets), maps.Values(target.Secrets)) {
		if secret == "" {
			continue
		}
		inJSON := escapeJSON(secret)
		r = append(r, secret, url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
	}
	// Longest first, as one secret may be part of another.
	slices.SortFunc(r, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(r)
}

func (r redactor) text(text string) string { return r.keep([]byte(text), keptTextBytes) }
func (r redactor) body(body []byte) string { return r.keep(body, keptBodyBytes) }

// keep returns the first bytes of data, redacted. A secret that straddles the cut goes whole.
func (r redactor) keep(data []byte, limit int) string {
	var kept strings.Builder
	for at := 0; at < len(data); {
		if at >= limit {
			kept.WriteString("…")
			break
		}
		rest := data[at:]
		if i := slices.IndexFunc(r, func(s string) bool { return len(s) <= len(rest) && string(rest[:len(s)]) == s }); i >= 0 {
			kept.WriteString("[redacted]")
			at += len(r[i])
		} else {
			kept.WriteByte(rest[0])
			at++
		}
	}
	return fault.Storable(kept.String())
}

// shortestScreened is the length below which a secret would turn up in data by chance.
const shortestScreened = 8

// screen fails a body that repeats a secret. It is for bodies that are kept byte for byte, and so cannot be redacted.
type screen struct {
	body    io.Reader
	secrets redactor
	recent  []byte // a secret may straddle two reads
}

func (s *screen) Read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	if len(s.secrets) == 0 {
		return n, err
	}
	s.recent = append(s.recent, p[:n]...)
	if slices.ContainsFunc(s.secrets, func(secret string) bool {
		return len(secret) >= shortestScreened && bytes.Contains(s.recent, []byte(secret))
	}) {
		return n, &connection.Failure{Message: "the reply repeats the connection's credentials, so it is not stored", Personal: true}
	}
	s.recent = slices.Delete(s.recent, 0, max(len(s.recent)-len(s.secrets[0]), 0))
	return n, err
}
