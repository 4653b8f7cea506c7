// Package supplier fetches invoices from any provider that has them, by its definition alone.
package supplier

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/mapping"
)

const maxPageRecords = 10_000

// Source implements billing.Source.
type Source struct {
	*invoker.Invoker
	now func() time.Time
}

// New returns a Source.
func New(inv *invoker.Invoker, now func() time.Time) *Source { return &Source{inv, now} }

// List makes one call.
func (s *Source) List(ctx context.Context, target *connection.Target, from calendar.Date, at string) (page billing.Page, err error) {
	in := target.Provider.Invoices
	at = cmp.Or(at, first(in.Paging))
	req, err := s.request(target, from, at)
	if err != nil {
		return page, err
	}
	saysEmpty := func(reply invoker.Reply) bool {
		return reply.Status == http.StatusNoContent || slices.Contains(in.List.EmptyStatus, reply.Status)
	}
	req.Operation, req.Private, req.Accepts = cmp.Or(in.List.Name, "list invoices"), true, saysEmpty
	req.Read = func(reply invoker.Reply) (err error) {
		if page = (billing.Page{Call: reply.CallID}); saysEmpty(reply) {
			return nil
		}
		if page.Records, err = s.Split(ctx, target.Provider, target.Settings, reply.Body); err == nil {
			page.Next, err = next(ctx, in.Paging, target.Provider.Placeholders(target.Settings), at, reply, len(page.Records))
		}
		return err
	}
	if err := s.Do(ctx, target, req); err != nil {
		return billing.Page{}, err
	}
	return page, nil
}

func (s *Source) request(target *connection.Target, from calendar.Date, at string) (invoker.Request, error) {
	list, style := target.Provider.Invoices.List, target.Provider.Invoices.Paging.Type
	zone := calendar.ZoneOrUTC(list.DateZone)
	values := list.Dates(from.Through(calendar.DateOf(s.now().In(zone)), zone), zone)
	if style != connection.ByLink {
		values[string(style)] = at
	}
	if style == connection.ByCursor && at == "" {
		list.Body = strings.ReplaceAll(list.Body, `"{cursor}"`, "null")
	}
	req := invoker.NewRequest(target, list, values)
	if style != connection.ByLink || at == "" {
		return req, nil
	}
	var err error
	req.Link, err = url.Parse(at)
	return req, err
}

// Split implements billing.Source.
func (s *Source) Split(ctx context.Context, p connection.Provider, settings connection.Values, body []byte) ([][]byte, error) {
	if err := invoker.NoData(body); err != nil {
		return nil, err
	}
	found, err := mapping.RunWith[json.RawMessage](ctx, p.Invoices.Records, body, p.Placeholders(settings))
	if err != nil {
		return nil, fmt.Errorf("invoices.records: %w", err)
	}
	if len(found) > maxPageRecords {
		return nil, fault.New(fault.Invalid, "it has more than the %d records that one page may have", maxPageRecords)
	}
	records := make([][]byte, len(found))
	for i, raw := range found {
		if records[i] = raw; bytes.HasPrefix(raw, []byte("[")) && len(found) == 1 {
			return nil, fault.New(fault.Invalid, "invoices.records gives one list instead of each record; end it with []")
		}
	}
	return records, nil
}
