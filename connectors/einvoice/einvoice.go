// Package einvoice finds the invoices in a file: ISDOC, UBL and CII documents, lists, and the PDFs, archives and e-mails that carry them.
//
// A fault's kind tells a file that is no invoice (Unsupported) from a broken one (Invalid) and from one past a limit (TooLarge).
package einvoice

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

// The limits of one file, with all that is nested in it.
const (
	maxNesting  = 5
	maxMembers  = 5000
	maxElements = 2_000_000
	maxRows     = 100_000
)

var (
	errUnpacked = fault.New(fault.TooLarge, "the file unpacks to more than the limit of %d MiB", invoice.MaxFileBytes>>20)
	errMembers  = fault.New(fault.TooLarge, "the file holds more than the limit of %d files", maxMembers)
	errNesting  = fault.New(fault.TooLarge, "archives and messages are nested deeper than the limit of %d", maxNesting)
)

type file = invoice.Attachment

// budget is what is left of the limits. Everything in one file draws on the same one.
type budget struct {
	bytes, members, elements, rows int
	opening                        time.Duration
}

// Decode is an invoice.Decoder. The content decides the format.
func Decode(name string, data []byte) []invoice.Found {
	if len(data) > invoice.MaxFileBytes {
		return failed(fault.New(fault.TooLarge, "the file is larger than the limit of %d MiB", invoice.MaxFileBytes>>20))
	}
	b := budget{invoice.MaxFileBytes, maxMembers, maxElements, maxRows, maxOpening}
	return b.decode(file{Name: baseName(name), Data: data}, 0)
}

func (b *budget) decode(f file, depth int) (found []invoice.Found) {
	defer func() {
		if cause := recover(); cause != nil {
			found = failed(fault.New(fault.Invalid, "the file is damaged: %.200v", cause))
		}
	}()
	switch {
	case len(bytes.TrimSpace(f.Data)) == 0:
		return failed(fault.New(fault.Invalid, "the file is empty"))
	case bytes.HasPrefix(f.Data, []byte("PK\x03\x04")), bytes.HasPrefix(f.Data, []byte("PK\x05\x06")):
		return b.archive(f, depth)
	case isXML(f.Data):
		return from(f, b.xml(f.Data))
	case isMail(f.Data):
		return b.mail(f.Data, depth)
	case isPDF(f.Data):
		return from(f, b.pdf(f.Data))
	case isPicture(f.Data):
		return from(f, noData())
	}
	return b.list(f.Data)
}

// take accounts for one unpacked file.
func (b *budget) take(size int) error {
	if b.members--; b.members < 0 {
		return errMembers
	}
	if size > b.bytes {
		return errUnpacked
	}
	b.bytes -= size
	return nil
}

func failed(err error) []invoice.Found { return []invoice.Found{{Err: err}} }

func noData(warnings ...string) []invoice.Found {
	return []invoice.Found{{Document: invoice.Document{NoData: true, Warnings: warnings}}}
}

// from notes the file that documents were read from.
func from(original file, found []invoice.Found) []invoice.Found {
	for i := range found {
		found[i].Document.Original = &original
	}
	return found
}

// inside puts a member's name before the places within it.
func inside(name string, found []invoice.Found) []invoice.Found {
	for i := range found {
		found[i].Place = strings.TrimSuffix(fault.Storable(name)+", "+found[i].Place, ", ")
	}
	return found
}

// attach adds files to a document, as many as it can have.
func attach(d *invoice.Document, files ...file) {
	const full = "The invoice has too many attachments; the last ones are left out."
	for _, f := range files {
		if len(d.Attachments) < invoice.MaxAttachments {
			d.Attachments = append(d.Attachments, file{Name: baseName(f.Name), Data: f.Data})
		} else if !slices.Contains(d.Warnings, full) {
			d.Warnings = append(d.Warnings, full)
		}
	}
}

// baseName drops the folders, of any system, from a file's name.
func baseName(name string) string {
	return fault.Storable(name[strings.LastIndexAny(name, `/\`)+1:])
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func isPicture(data []byte) bool {
	return slices.ContainsFunc([]string{"\xff\xd8\xff", "\x89PNG\r\n", "II*\x00", "MM\x00*"}, func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) })
}
