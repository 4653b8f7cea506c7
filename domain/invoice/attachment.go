package invoice

import (
	"context"
	"io"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Check refuses a file that cannot be kept.
func (a Attachment) Check() error {
	switch {
	case len(a.Data) > MaxFileBytes:
		return fault.OnField(fault.TooLarge, "file", "%s is larger than the limit of %d MiB", tidy(a.Name, 200), MaxFileBytes>>20)
	case len(a.Data) == 0:
		return fault.OnField(fault.Invalid, "file", "%s is empty", tidy(a.Name, 200))
	}
	return nil
}

// Attach adds files to an invoice, all or none. One that it has already is left out.
func (s *Service) Attach(ctx context.Context, t tenant.ID, id uuid.UUID, files ...Attachment) error {
	return s.inLedger(ctx, t, func(l *ledger) error {
		inv, err := l.get(ctx, id)
		if err != nil {
			return err
		}
		return l.attach(inv, files)
	})
}

// Begin keeps the files of an invoice that a person is still typing, as a draft.
func (s *Service) Begin(ctx context.Context, t tenant.ID, files ...Attachment) (uuid.UUID, error) {
	inv := &Invoice{ID: postgres.NewID(), TenantID: t, Channel: ByHand, Status: Draft, Kind: Regular}
	return inv.ID, s.inLedger(ctx, t, func(l *ledger) error { return l.attach(inv, files) })
}

func (l *ledger) attach(inv *Invoice, files []Attachment) error {
	if err := inv.checkRoom(len(files)); err != nil {
		return err
	}
	for _, a := range files {
		if err := a.Check(); err != nil {
			return err
		}
	}
	inv.Attachments = files
	l.passFiles(inv, inv)
	return nil
}

func (inv *Invoice) checkRoom(files int) error {
	if files > 0 && len(inv.Files)+files > MaxAttachments {
		return fault.OnField(fault.Invalid, "attachments", "an invoice can have at most %d attachments", MaxAttachments)
	}
	return nil
}

// File describes an attachment, whose OwnerID is its invoice. Another tenant's is NotFound.
func (s *Service) File(ctx context.Context, t tenant.ID, id uuid.UUID) (f file.File, err error) {
	err = s.db.NewSelect().Model(&f).Where("tenant_id = ? AND id = ? AND EXISTS (SELECT FROM invoices i WHERE i.id = owner_id)", t, id).Scan(ctx)
	return f, postgres.Found(err, "file")
}

// CopyFile writes one of an invoice's Files to w.
func (s *Service) CopyFile(ctx context.Context, w io.Writer, f file.File) error {
	return file.Copy(ctx, s.db, w, f)
}

// Detach deletes one of an invoice's files.
func (s *Service) Detach(ctx context.Context, t tenant.ID, id, fileID uuid.UUID) error {
	return postgres.Found(postgres.Touched(s.db.ExecContext(ctx, `
		DELETE FROM files WHERE tenant_id = ?0 AND id = ?2 AND owner_id = (SELECT id FROM invoices WHERE id = ?1)`, t, id, fileID)), "file")
}
