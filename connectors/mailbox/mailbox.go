// Package mailbox reads the mail in an IMAP folder. It never changes a message or its flags.
package mailbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/invoice"
)

// Provider is the id of the mailbox's definition.
const Provider = "imap-mailbox"

// One visit takes at most so many messages, and stops once it has so many bytes.
const (
	visitMessages = 50
	visitBytes    = 32 << 20
)

// Reader implements invoice.MailSource.
type Reader struct{ invoker *invoker.Invoker }

// New returns a Reader.
func New(inv *invoker.Invoker) *Reader { return &Reader{inv} }

// Read returns the next messages behind a position. A folder that was replaced is read from its start.
func (r *Reader) Read(ctx context.Context, target *connection.Target, after invoice.MailPosition) (visit invoice.MailVisit, err error) {
	err = r.visit(ctx, target, "read mail", func(client *imapclient.Client, folder *imap.SelectData) (string, error) {
		settings := target.Provider.Placeholders(target.Settings)
		visit.Next = invoice.MailPosition{Folder: fmt.Sprintln(settings["server"], settings["username"], settings["folder"], folder.UIDValidity)}
		if after.Folder == visit.Next.Folder {
			visit.Next = after
		}
		err := readNext(client, &visit)
		return fmt.Sprintf("%d new messages", len(visit.Messages)), err
	})
	return visit, err
}

// Count returns how many messages the folder has.
func (r *Reader) Count(ctx context.Context, target *connection.Target) (count uint32, err error) {
	err = r.visit(ctx, target, "test", func(_ *imapclient.Client, folder *imap.SelectData) (string, error) {
		count = folder.NumMessages
		return fmt.Sprintf("%d messages", count), nil
	})
	return count, err
}

func readNext(client *imapclient.Client, visit *invoice.MailVisit) error {
	last := imap.UID(visit.Next.UID)
	found, err := client.UIDSearch(&imap.SearchCriteria{UID: []imap.UIDSet{{{Start: last + 1}}}}, nil).Wait()
	if err != nil {
		return err
	}
	// An open range always includes the newest message (RFC 9051, 6.4.9).
	uids := slices.DeleteFunc(found.AllUIDs(), func(uid imap.UID) bool { return uid <= last })
	slices.Sort(uids)
	// One byte more than the limit shows that a message is too large.
	body := &imap.FetchItemBodySection{Peek: true, Partial: &imap.SectionPartial{Size: invoice.MaxFileBytes + 1}}
	size := 0
	for i, uid := range uids {
		if visit.More = i == visitMessages || size > visitBytes; visit.More {
			break
		}
		messages, err := client.Fetch(imap.UIDSetNum(uid), &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{body}}).Collect()
		if err != nil {
			return err
		}
		if len(messages) > 0 && len(messages[0].BodySection) > 0 { // else it was deleted meanwhile
			data := messages[0].BodySection[0].Bytes
			visit.Messages, size = append(visit.Messages, invoice.Attachment{Name: fmt.Sprintf("message-%d.eml", uid), Data: data}), size+len(data)
		}
		visit.Next.UID = uint32(uid)
	}
	return nil
}

// visit signs in, and calls fn with the folder opened read-only.
func (r *Reader) visit(ctx context.Context, target *connection.Target, operation string, fn func(*imapclient.Client, *imap.SelectData) (string, error)) error {
	values := target.Placeholders()
	address, security := connection.Addresses(values["server"])[0], values["security"]
	return r.invoker.Converse(ctx, target, invoker.Conversation{Operation: operation, Protocol: "IMAP", Address: address, Talk: func(ctx context.Context) (string, error) {
		conn, err := r.invoker.Dial(ctx, address, security != "none")
		if err != nil {
			return "", err
		}
		defer func() { _ = conn.Close() }()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

		var client *imapclient.Client
		switch config := invoker.TLSConfig(target, address); security {
		case "none":
			client = imapclient.New(conn, nil)
		case "STARTTLS":
			client, err = imapclient.NewStartTLS(conn, &imapclient.Options{TLSConfig: config})
		default:
			secure := tls.Client(conn, config)
			if err = secure.HandshakeContext(ctx); err == nil {
				client = imapclient.New(secure, nil)
			}
		}
		if err != nil {
			return "", err
		}
		defer func() { _ = client.Close() }()
		if err := client.Login(values["username"], values["password"]).Wait(); err != nil {
			return "", refused(err, "the server refused the user name or password")
		}
		folder, err := client.Select(values["folder"], &imap.SelectOptions{ReadOnly: true}).Wait()
		if err != nil {
			return "", refused(err, "the folder cannot be opened")
		}
		return fn(client, folder)
	}})
}

// refused puts a server's NO into words. Any other error is the connection's.
func refused(err error, what string) error {
	if no, ok := errors.AsType[*imap.Error](err); ok {
		return &connection.Failure{Message: fmt.Sprintf("%s (%.200s)", what, no.Text)}
	}
	return err
}
