package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Invoice is an invoice, as it is read and as it is sent. What is read-only is ignored when sent.
type Invoice struct {
	ID uuid.UUID `json:"id,omitzero" readOnly:"true"`
	invoice.Document
	Supplier     InvoiceSupplier `json:"supplier"`
	Attachments  []InvoiceFile   `json:"attachments" required:"false"`
	Status       invoice.Status  `json:"status,omitempty" readOnly:"true" doc:"matched, unmatched, conflict or draft"`
	Meters       []invoice.Share `json:"meters" required:"false" readOnly:"true" doc:"What it bills for each meter"`
	SupplierID   uuid.UUID       `json:"supplierId,omitzero" readOnly:"true"`
	RepeatOf     uuid.UUID       `json:"repeatOf,omitzero" readOnly:"true" doc:"The invoice that a conflict repeats"`
	Channel      invoice.Channel `json:"channel,omitempty" readOnly:"true" doc:"manual, api, upload, mail or supplier"`
	ConnectionID uuid.UUID       `json:"connectionId,omitzero" readOnly:"true"`
	CreatedAt    time.Time       `json:"createdAt,omitzero" readOnly:"true"`
	UpdatedAt    time.Time       `json:"updatedAt,omitzero" readOnly:"true"`
}

// InvoiceFile is an attachment: stored, or sent with its data.
type InvoiceFile struct {
	ID        uuid.UUID `json:"id,omitzero" readOnly:"true"`
	Name      string    `json:"name"`
	MediaType string    `json:"mediaType,omitempty" readOnly:"true"`
	Size      int64     `json:"size,omitempty" readOnly:"true"`
	SHA256    string    `json:"sha256,omitempty" readOnly:"true"`
	Data      []byte    `json:"data,omitempty" writeOnly:"true" doc:"Base64"`
}

// InvoiceSupplier is a supplier, which may be sent as its name alone.
type InvoiceSupplier invoice.Party

// Schema describes both forms.
func (InvoiceSupplier) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{r.Schema(reflect.TypeFor[invoice.Party](), true, ""), {Type: huma.TypeString}}}
}

// UnmarshalJSON reads both forms.
func (s *InvoiceSupplier) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &s.Name)
	}
	return json.Unmarshal(text, (*invoice.Party)(s))
}

func toInvoice(inv *invoice.Invoice) Invoice {
	out := Invoice{
		ID: inv.ID, Document: inv.Document, Supplier: InvoiceSupplier(inv.Supplier), Status: inv.Status, Meters: each(inv.Shares, same),
		SupplierID: inv.SupplierID, RepeatOf: inv.RepeatOf, Channel: inv.Channel, ConnectionID: inv.ConnectionID, CreatedAt: inv.CreatedAt.UTC(), UpdatedAt: inv.UpdatedAt.UTC(),
		Attachments: each(inv.Files, func(f file.File) InvoiceFile { return InvoiceFile{f.ID, f.Name, f.MediaType, f.Size, f.SHA256, nil} }),
	}
	out.Lines, out.DeliveryPoints = each(inv.Lines, same), each(inv.DeliveryPoints, same)
	return out
}

// document leaves out the attachments that are only listed, as a GET lists them.
func (in *Invoice) document() (invoice.Document, error) {
	var checks fault.Checks
	d := in.Document
	d.Supplier = invoice.Party(in.Supplier)
	for i, a := range in.Attachments {
		checks.Require(len(a.Data) > 0 || a.Size > 0, fmt.Sprintf("attachments[%d].data", i), "must hold the file in base64")
		if len(a.Data) > 0 {
			d.Attachments = append(d.Attachments, invoice.Attachment{Name: a.Name, Data: a.Data})
		}
	}
	return d, checks.Err()
}
