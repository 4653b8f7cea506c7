package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// A step takes no further record once it has reached one of these.
const (
	stepRecords = 100
	stepBytes   = 16 << 20
	stepTime    = 2 * time.Second
)

// attempt is one try at storing an entry.
type attempt struct {
	*Entry
	documents []invoice.Document
	downloads []uuid.UUID // calls
	size      int
	produced  []connection.Produced
	err       error
}

// store downloads and ingests some queued entries. One that fails keeps its cause, and does not stop the others.
func (s *Service) store(ctx context.Context, target *connection.Target, r *run, queued []Entry) error {
	var attempts []*attempt
	var documents []invoice.Document
	var throttled error
	for began, size := time.Now(), 0; len(attempts) < len(queued) && size < stepBytes && time.Since(began) < stepTime && throttled == nil; {
		a := &attempt{Entry: &queued[len(attempts)]}
		if a.err = s.gather(ctx, target, a); errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		if f := connection.FailureOf(a.err); f.Waiting() { // the entry stays queued
			throttled = a.err
			break
		} else if f.Status == http.StatusTooManyRequests || f.RetryAfter > 0 {
			throttled = a.err
		}
		attempts, documents, size = append(attempts, a), append(documents, a.documents...), size+a.size
	}
	ctx = context.WithoutCancel(ctx) // a download that used up the job's time is a failure to keep
	outcomes := s.invoices.Ingest(ctx, target.TenantID, invoice.Source{Channel: invoice.BySupplier, ConnectionID: target.ID}, documents...)
	for _, a := range attempts {
		for _, o := range outcomes[:len(a.documents)] {
			if a.err = cmp.Or(a.err, o.Err); o.Err == nil {
				a.produced = append(a.produced, connection.Produced{ID: o.ID, Number: o.Number, Result: string(o.Result)})
				if !slices.Contains(a.InvoiceIDs, o.ID) {
					a.InvoiceIDs = append(a.InvoiceIDs, o.ID)
				}
			}
			if o.Result == invoice.Added {
				r.Created++
			}
		}
		outcomes = outcomes[len(a.documents):]
		s.conclude(ctx, a)
	}
	err := s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if err := note(ctx, tx, attempts); err != nil {
			return err
		}
		return runs.Put(ctx, s.connections.Vault, tx, target.ID, *r)
	})
	return cmp.Or(err, throttled)
}

// gather makes an entry's documents, with all their files.
func (s *Service) gather(ctx context.Context, target *connection.Target, a *attempt) error {
	record := s.source.Read(ctx, target.Provider, target.Settings, a.Raw)
	if record.Err != nil || record.Skipped {
		return record.Err
	}
	if record.Document != nil {
		if _, err := record.Document.Normalized(); err != nil { // before anything is downloaded for it
			return err
		}
	}
	files := make([]invoice.Attachment, len(record.Files))
	for i, f := range record.Files {
		data, call, err := s.source.Download(ctx, target, f)
		if err != nil {
			return err
		}
		if a.size += len(data); a.size > invoice.MaxFileBytes {
			return fault.New(fault.TooLarge, "its files are larger than the limit of %d MiB", invoice.MaxFileBytes>>20)
		}
		files[i], a.downloads = invoice.Attachment{Name: f.name(), Data: data}, append(a.downloads, call)
	}
	var found []invoice.Found
	if record.Document != nil {
		found = []invoice.Found{{Document: *record.Document}}
	} else {
		found, files = s.decode(files[0].Name, files[0].Data), files[1:]
	}
	var unread error
	for _, f := range found {
		if unread = cmp.Or(unread, f.Err); f.Err == nil {
			f.Document.Attachments = append(f.Document.Attachments, files...)
			a.documents = append(a.documents, f.Document)
		}
	}
	return unread
}

// name returns the file's name, or else the end of its link's path.
func (f File) name() string {
	if u, err := url.Parse(f.URL); f.Name == "" && err == nil {
		return path.Base(u.Path)
	}
	return f.Name
}

// conclude sets the entry to stored, or to failed.
func (s *Service) conclude(ctx context.Context, a *attempt) {
	a.Pending, a.TriedAt = false, s.now()
	if a.err == nil {
		a.Raw, a.Cause, a.Temporary, a.Attempts = nil, "", false, 0
		return
	}
	failure := connection.Failure{Message: fault.Storable(fmt.Sprintf("%.1000s", a.err))}
	if fault.KindOf(a.err) == fault.Internal {
		failure = connection.Explain(ctx, s.log, a.ConnectionID, a.err)
	}
	a.Cause, a.Temporary, a.Attempts = failure.Message, failure.Temporary, a.Attempts+1
	if !errors.Is(a.err, ErrNotReady) {
		s.log.WarnContext(ctx, "a supplier's invoice could not be stored, and the next run will try again", "connection", a.ConnectionID, "record", a.Key, "cause", a.Cause)
	}
}

// note stores how the attempts ended, and links their calls to the invoices.
func note(ctx context.Context, tx *postgres.Tx, attempts []*attempt) error {
	entries, byCall := make([]*Entry, len(attempts)), map[uuid.UUID][]connection.Produced{}
	for i, a := range attempts {
		entries[i] = a.Entry
		for _, call := range append(a.downloads, a.CallID) {
			byCall[call] = append(byCall[call], a.produced...)
		}
	}
	if _, err := tx.NewInsert().Model(&entries).On("CONFLICT (connection_id, key) DO UPDATE").Returning("NULL").Exec(ctx); err != nil {
		return fmt.Errorf("note stored invoices: %w", err)
	}
	for call, produced := range byCall {
		if err := connection.NoteInvoices(ctx, tx, call, produced); err != nil {
			return err
		}
	}
	return nil
}
