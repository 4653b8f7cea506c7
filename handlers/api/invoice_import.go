package api

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	maxEchoed = 1000
	maxCauses = 20
)

// InvoiceImport is what became of some files.
type InvoiceImport struct {
	Results  []InvoiceResult `json:"results" doc:"One for each document, in the order of the upload"`
	Invoices []Invoice       `json:"invoices" doc:"The records that the first 1,000 results name"`
}

// InvoiceResult is what became of one document.
type InvoiceResult struct {
	File   string         `json:"file"`
	Place  string         `json:"place,omitempty" doc:"Where in the file, such as a row"`
	Result invoice.Result `json:"result" enum:"created,repeat,conflict,draft,failed"`
	ID     uuid.UUID      `json:"id,omitzero" doc:"For a repeat, the earlier invoice"`
	Status invoice.Status `json:"status,omitempty"`
	Number string         `json:"number,omitempty"`
	Error  string         `json:"error,omitempty"`
}

func (s invoiceRoutes) imports(a *API, decode invoice.Decoder) {
	upload(a, invoiceTag, "POST /invoices/import", "Import files of invoices", func(ctx context.Context, t tenant.ID, in *struct{ Raw }) (out InvoiceImport, err error) {
		imported, err := web.ImportInvoices(in.context, s.Service, t, invoice.ByAPI, decode)
		if err != nil {
			return out, err
		}
		if !slices.ContainsFunc(imported, func(i invoice.Imported) bool { return i.Err == nil }) {
			return out, nothingRead(imported)
		}
		ids := []uuid.UUID{}
		for n, i := range imported {
			result := InvoiceResult{i.File, i.Place, i.Result, i.ID, i.Status, i.Number, ""}
			if i.Err != nil {
				result.Error = web.Explain(ctx, a.log, i.Err).Message
			} else if n < maxEchoed {
				ids = append(ids, i.ID)
			}
			out.Results = append(out.Results, result)
		}
		page, err := s.List(ctx, t, invoice.Filter{IDs: ids}, postgres.Paging{Limit: maxEchoed})
		slices.SortFunc(page.Items, func(a, b *invoice.Invoice) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
		out.Invoices = each(page.Items, toInvoice)
		return out, err
	})
}

// nothingRead names the first few causes. A failure of our own is not blamed on the files.
func nothingRead(imported []invoice.Imported) error {
	problem := &fault.Error{Kind: fault.Invalid}
	for _, i := range imported[:min(len(imported), maxCauses)] {
		if fault.KindOf(i.Err) == fault.Internal {
			return i.Err
		}
		problem.Fields = append(problem.Fields, fault.Field{Name: "file", Message: strings.Trim(i.File+", "+i.Place, ", ") + ": " + i.Err.Error()})
	}
	problem.Message = "no invoice could be read: " + problem.Fields[0].Message
	return problem
}
