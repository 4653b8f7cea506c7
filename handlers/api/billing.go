package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// FailedInvoice is a supplier's record that could not be stored, which each run tries again, or one that was withdrawn after it was stored.
type FailedInvoice struct {
	Key      string    `json:"key" doc:"The supplier's id of it"`
	Number   string    `json:"number" doc:"Or else its file's name or its key"`
	Cause    string    `json:"cause"`
	Attempts int       `json:"attempts"`
	TriedAt  time.Time `json:"triedAt"`
	CallID   uuid.UUID `json:"callId" doc:"The call that listed it"`
}

// Dismissal names a FailedInvoice to give up.
type Dismissal struct {
	Key string `json:"key" maxLength:"500"`
}

// PreviewRecord is what a supplier's definition makes of one record.
type PreviewRecord struct {
	Key     string            `json:"key"`
	Skipped bool              `json:"skipped" doc:"By the filter"`
	Error   string            `json:"error,omitempty"`
	Invoice *invoice.Document `json:"invoice,omitempty" doc:"Left out if the first file is the invoice"`
	Files   []PreviewFile     `json:"files"`
}

// PreviewFile is a download that a PreviewRecord names.
type PreviewFile billing.File

func toPreviewRecord(r billing.Record) PreviewRecord {
	record := PreviewRecord{r.Key, r.Skipped, "", r.Document, each(r.Files, func(f billing.File) PreviewFile { return PreviewFile(f) })}
	if r.Err != nil {
		record.Error, record.Invoice = r.Err.Error(), nil
	}
	return record
}

// Billing registers the routes of connections to suppliers.
func (a *API) Billing(bills *billing.Service) {
	route(a, "Connections", "GET /external-connectors/{id}/failed-invoices", "List the invoices that a connection could not store", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Paging
	}) (List[FailedInvoice], error) {
		page, err := bills.Failed(ctx, t, in.id(), postgres.Paging(in.Paging))
		return list(page, func(e billing.Entry) FailedInvoice {
			return FailedInvoice{e.Key, e.Number, e.Cause, e.Attempts, e.TriedAt, e.CallID}
		}), err
	})
	route(a, "Connections", "POST /external-connectors/{id}/failed-invoices/dismiss", "Give up a failed invoice until the supplier changes it", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body Dismissal
	}) (Dismissal, error) {
		return in.Body, bills.Dismiss(ctx, t, in.id(), in.Body.Key)
	})
}
