// Package invoice owns supplier invoices. They come by API, by document and by hand, and all end in Ingest, which
// never creates the same supplier, number and meter twice. An invoice commits together with its lines and attachments.
package invoice

import (
	"context"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Status says whether a record is an invoice in the books, and whether it needs a person.
type Status string

// The statuses. Only the first two are in the books, and the last three are the follow-up inbox.
const (
	Matched   Status = "matched"
	Unmatched Status = "unmatched" // it matches no meter
	Conflict  Status = "conflict"  // it repeats another invoice with other amounts
	Draft     Status = "draft"     // a file without data, to be entered by hand
)

// Booked reports whether a record of this status is in the books.
func (s Status) Booked() bool { return s == Matched || s == Unmatched }

// Channel is the way by which an invoice came.
type Channel string

// The channels.
const (
	ByHand     Channel = "manual"
	ByAPI      Channel = "api"
	ByUpload   Channel = "upload"
	ByMail     Channel = "mail"
	BySupplier Channel = "supplier"
)

// Source is where an invoice came from.
type Source struct {
	Channel      Channel
	ConnectionID uuid.UUID `bun:",nullzero"`
}

// Invoice is a stored document. Its Attachments are empty: see Files.
type Invoice struct {
	ID       uuid.UUID `bun:",pk"`
	TenantID tenant.ID
	Status   Status
	Source
	SupplierID uuid.UUID `bun:",nullzero"`
	NumberKey  string
	SearchKey  string
	RepeatOf   uuid.UUID `bun:",nullzero"` // of a Conflict
	CreatedAt  time.Time
	UpdatedAt  time.Time
	Seen       []statement `bun:",type:jsonb"`
	Waiting    []string    `bun:",array,nullzero"`
	Document
	// CostNet and CostGross are what it adds to sums. They are empty for all but regular invoices and their credit notes.
	CostNet, CostGross Amount

	Shares []Share     `bun:"-"`
	Files  []file.File `bun:"-"`

	arriving   []arrivingFile
	justChosen bool // MeterIDs come from a person, and have yet to be checked
}

// Notice is the payload of the events about an invoice.
type Notice struct {
	ID         uuid.UUID     `json:"id"`
	Status     Status        `json:"status"`
	Channel    Channel       `json:"channel"`
	Supplier   Party         `json:"supplier"`
	Number     string        `json:"number"`
	Kind       Kind          `json:"kind"`
	CreditNote bool          `json:"creditNote"`
	IssuedOn   calendar.Date `json:"issuedOn"`
	Currency   string        `json:"currency"`
	Totals
	Meters []Share `json:"meters"`
}

// The events.
var (
	Created = event.Define[Notice]("invoice.created", "invoices", "An invoice has entered the books.")
	Changed = event.Define[Notice]("invoice.changed", "invoices", "An invoice in the books has changed.")
	Removed = event.Define[Notice]("invoice.removed", "invoices", "An invoice has left the books.")
	Flagged = event.Define[Notice]("invoice.flagged", "invoices", "An invoice has come again with other amounts, or its supplier has withdrawn it.")
)

func (inv *Invoice) notice() Notice {
	return Notice{inv.ID, inv.Status, inv.Channel, inv.Supplier, inv.Number, inv.Kind, inv.CreditNote, inv.IssuedOn, inv.Currency, inv.Totals, append([]Share{}, inv.Shares...)}
}

// Service is the way to invoices and suppliers.
type Service struct {
	db     *postgres.DB
	events *event.Log
	log    *slog.Logger
	now    func() time.Time

	renamed func(ctx context.Context, tx *postgres.Tx, t tenant.ID, suppliers []uuid.UUID) error
}

// OnRename sets what is called when suppliers' names or numbers may have changed. Call it before the Service is in use.
func (s *Service) OnRename(fn func(ctx context.Context, tx *postgres.Tx, t tenant.ID, suppliers []uuid.UUID) error) {
	s.renamed = fn
}

// NewService returns a Service, subscribed to new meters.
func NewService(db *postgres.DB, events *event.Log, log *slog.Logger, now func() time.Time) *Service {
	s := &Service{db: db, events: events, log: log, now: now}
	meter.Identified.SubscribeToBatches(events, "invoice.match", s.matchWaiting)
	return s
}

// Get returns an invoice with its shares and files. Another tenant's is NotFound.
func (s *Service) Get(ctx context.Context, t tenant.ID, id uuid.UUID) (Invoice, error) {
	var inv Invoice
	if err := s.db.NewSelect().Model(&inv).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx); err != nil {
		return inv, postgres.Found(err, "invoice")
	}
	err := complete(ctx, s.db, []*Invoice{&inv})
	return inv, err
}

// complete loads the shares and files of some invoices.
func complete(ctx context.Context, db bun.IDB, invoices []*Invoice) error {
	if len(invoices) == 0 {
		return nil
	}
	ids, byID := make([]uuid.UUID, len(invoices)), map[uuid.UUID]*Invoice{}
	for i, inv := range invoices {
		ids[i], byID[inv.ID] = inv.ID, inv
	}
	var shares []Share
	if err := db.NewSelect().Model(&shares).Where("invoice_id = ANY(?)", pgdialect.Array(ids)).Order("meter_id").Scan(ctx); err != nil {
		return err
	}
	for _, share := range shares {
		byID[share.InvoiceID].Shares = append(byID[share.InvoiceID].Shares, share)
	}
	files, err := file.Owned(ctx, db, ids)
	for _, f := range files {
		byID[f.OwnerID].Files = append(byID[f.OwnerID].Files, f)
	}
	return err
}
