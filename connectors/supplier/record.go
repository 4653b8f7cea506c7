package supplier

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/mapping"
)

const maxKey = 500

// Read implements billing.Source.
func (s *Source) Read(ctx context.Context, p connection.Provider, settings connection.Values, raw []byte) (r billing.Record) {
	r.Err = programs{p.Placeholders(settings), raw}.fill(ctx, p.Invoices, &r)
	if r.Key == "" {
		r.Key = fmt.Sprintf("without id (%.6x)", sha256.Sum256(raw))
	}
	return r
}

// programs runs a definition's programs on one piece of JSON.
type programs struct {
	settings connection.Values
	input    []byte
}

func faulty(member, format string, args ...any) error {
	return fault.New(fault.Invalid, "invoices.%s: %s", member, fmt.Sprintf(format, args...))
}

func (p programs) fill(ctx context.Context, in *connection.Invoices, r *billing.Record) error {
	key, keyErr := p.text(ctx, "id", in.ID)
	if len(key) > maxKey || fault.Storable(key) != key {
		key = fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	stamp, stampErr := p.text(ctx, "cursor.field", in.Cursor.Field)
	if r.Key, r.Stamp = key, timeOf(stamp); stamp != "" && r.Stamp == "" {
		stampErr = faulty("cursor.field", "%.40q is no date or time", stamp)
	}
	if in.Filter != "" {
		kept, err := p.one(ctx, "filter", in.Filter)
		if r.Skipped = err == nil && kept == nil; kept == nil {
			return err
		}
	}
	if key == "" {
		return cmp.Or(keyErr, faulty("id", "gives nothing for this record"))
	}
	if in.Mapping != "" {
		mapped, err := p.one(ctx, "mapping", in.Mapping)
		if err == nil && mapped != nil {
			r.Document, err = toDocument(mapped)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(stampErr, p.files(ctx, in.Files, r))
}

func (p programs) files(ctx context.Context, program string, r *billing.Record) (err error) {
	if program != "" {
		if r.Files, err = mapping.RunWith[billing.File](ctx, program, p.input, p.settings); err != nil {
			return faulty("files", "%v", err)
		}
	}
	r.Files = slices.DeleteFunc(r.Files, func(f billing.File) bool { return f.URL == "" })
	switch {
	case len(r.Files) > invoice.MaxAttachments:
		return faulty("files", "gives more than %d files", invoice.MaxAttachments)
	case len(r.Files) == 0 && r.Document == nil:
		return faulty("files", "gives no file, and there is no mapped invoice")
	}
	return nil
}

// one returns a program's only result; nil for none, null or false.
func (p programs) one(ctx context.Context, member, program string) (json.RawMessage, error) {
	if program == "" {
		return nil, nil
	}
	results, err := mapping.RunWith[json.RawMessage](ctx, program, p.input, p.settings)
	switch {
	case err != nil:
		return nil, faulty(member, "%v", err)
	case len(results) > 1:
		return nil, faulty(member, "gives %d results instead of one", len(results))
	case len(results) == 0, string(results[0]) == "null", string(results[0]) == "false":
		return nil, nil
	}
	return results[0], nil
}

// text is one, for a string, a number or true.
func (p programs) text(ctx context.Context, member, program string) (text string, err error) {
	result, err := p.one(ctx, member, program)
	switch {
	case bytes.IndexAny(result, "[{") == 0:
		return "", faulty(member, "must give a string or a number")
	case bytes.HasPrefix(result, []byte(`"`)):
		err = json.Unmarshal(result, &text)
		return text, err
	}
	return string(result), err
}
