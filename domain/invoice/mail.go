package invoice

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
)

const mailInterval = 10 * time.Minute

// MailSource reads a connection's mail folder.
type MailSource interface {
	Read(ctx context.Context, target *connection.Target, after MailPosition) (MailVisit, error)
	Count(ctx context.Context, target *connection.Target) (uint32, error)
}

// MailPosition is the last message that was dealt with, in a folder whose messages keep their numbers.
type MailPosition struct {
	Folder string
	UID    uint32
}

// MailVisit is some messages, and the position behind them.
type MailVisit struct {
	Messages []Attachment
	Next     MailPosition
	More     bool
}

// Mail is the connection.Driver of mailboxes.
type Mail struct {
	*Service
	Source MailSource
	Decode Decoder
}

// Test implements connection.Driver.
func (m Mail) Test(ctx context.Context, target *connection.Target) (string, error) {
	count, err := m.Source.Count(ctx, target)
	return fmt.Sprintf("The folder has %d messages.", count), err
}

// Step imports the next messages. The position moves on only once all that they hold is stored.
func (m Mail) Step(ctx context.Context, target *connection.Target) (connection.Next, error) {
	var position MailPosition
	err := m.db.NewRaw("SELECT folder, uid FROM mail_positions WHERE connection_id = ?", target.ID).Scan(ctx, &position)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return connection.Next{}, err
	}
	visit, err := m.Source.Read(ctx, target, position)
	for i := 0; i < len(visit.Messages) && err == nil; i++ {
		err = m.take(ctx, target, visit.Messages[i])
	}
	if err == nil && visit.Next != position {
		_, err = m.db.ExecContext(ctx, `
			INSERT INTO mail_positions VALUES (?, ?, ?) ON CONFLICT (connection_id) DO UPDATE SET folder = excluded.folder, uid = excluded.uid`,
			target.ID, visit.Next.Folder, visit.Next.UID)
	}
	if visit.More {
		return connection.Next{At: m.now(), More: true}, err
	}
	return connection.Next{At: m.now().Add(mailInterval)}, err
}

// take imports one message. Nobody is there to read an error, so a message with a file that cannot be read becomes a draft that names the cause.
func (m Mail) take(ctx context.Context, target *connection.Target, message Attachment) error {
	from, draft := Source{ByMail, target.ID}, Document{NoData: true, Original: &message}
	for _, imported := range m.Import(ctx, target.TenantID, from, m.Decode, message.Name, message.Data) {
		switch kind := fault.KindOf(imported.Err); {
		case imported.Err == nil:
		case kind == fault.Internal:
			return imported.Err
		case kind == fault.TooLarge && imported.Place == "":
			draft.Original = &Attachment{message.Name, message.Data[:min(len(message.Data), maxText)]}
			draft.warn("%s: %v. Only its beginning is kept here.", message.Name, imported.Err)
		case imported.Place != "": // a message without any file is no invoice
			draft.warn("%s", tidy(imported.Place+": "+imported.Err.Error(), 1000))
		}
	}
	if len(draft.Warnings) == 0 {
		return nil
	}
	return m.Ingest(ctx, target.TenantID, from, draft)[0].Err
}
