// Package billing fetches invoices from suppliers' APIs. A run lists a page, queues its new and changed records,
// stores a few of them in each step, and turns the page. A record that fails stays, with its cause, until a run stores it.
package billing

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Source reaches suppliers by their definitions.
type Source interface {
	// List fetches a page of what is new since a day. at is empty for the first page, and else an earlier page's Next.
	List(ctx context.Context, target *connection.Target, from calendar.Date, at string) (Page, error)
	// Split returns the records in the body of a list.
	Split(ctx context.Context, p connection.Provider, settings connection.Values, body []byte) ([][]byte, error)
	// Read maps one record. It calls nothing.
	Read(ctx context.Context, p connection.Provider, settings connection.Values, raw []byte) Record
	// Download fetches a file, and returns the id of the call that brought it. Its error is ErrNotReady if the file is yet to be made.
	Download(ctx context.Context, target *connection.Target, f File) ([]byte, uuid.UUID, error)
	// Check calls a provider's check endpoint.
	Check(ctx context.Context, target *connection.Target) error
}

// ErrNotReady says that a supplier has yet to make a file.
var ErrNotReady = &connection.Failure{Message: "the supplier does not have the file ready yet", Temporary: true}

// Page is one page of a supplier's list.
type Page struct {
	Call    uuid.UUID
	Records [][]byte
	Next    string // empty on the last page
}

// Record is what a definition makes of one entry of a list.
type Record struct {
	Key      string
	Stamp    string // the date or time that the cursor follows; may be empty
	Skipped  bool   // by the filter
	Document *invoice.Document
	Files    []File // the document's attachments; without a document, the first is the invoice itself
	Err      error
}

// File is a download that a record names.
type File struct {
	URL  string `json:"url"`
	Name string `json:"name"`
}

// Label returns what people know the record by.
func (r Record) Label() string {
	label := r.Key
	if r.Document != nil && r.Document.Number != "" {
		label = r.Document.Number
	} else if len(r.Files) > 0 && r.Files[0].Name != "" {
		label = r.Files[0].Name
	}
	return fault.Storable(fmt.Sprintf("%.200s", label))
}

func (r Record) day() calendar.Date {
	return calendar.Date(r.Stamp[:min(len(r.Stamp), len(time.DateOnly))])
}

// Service is the connection.Driver of providers that have invoices.
type Service struct {
	db          *postgres.DB
	connections *connection.Service
	invoices    *invoice.Service
	source      Source
	decode      invoice.Decoder
	log         *slog.Logger
	now         func() time.Time
}

// NewService returns a Service.
func NewService(db *postgres.DB, connections *connection.Service, invoices *invoice.Service, source Source, decode invoice.Decoder,
	log *slog.Logger, now func() time.Time,
) *Service {
	return &Service{db, connections, invoices, source, decode, log, now}
}

func counted(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}
