package einvoice

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"regexp"
	"slices"
	"strings"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/textproto"
	"golang.org/x/net/html/charset"

	"github.com/busbar-energy/busbar/domain/invoice"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	maxPartDepth   = 20
	maxHeaderBytes = 1 << 20
	smallestScan   = 50 << 10 // a smaller picture is a logo
)

var (
	mailPreamble = regexp.MustCompile(`^\x{FEFF}?\s*(From [^\n]*\n)?`) // as a mailbox file has it
	mailStart    = regexp.MustCompile(`^[\w-]+:`)
	mailHeader   = regexp.MustCompile(`(?im)^(from|mime-version|received|message-id):`)
	wordDecoder  = mime.WordDecoder{CharsetReader: charset.NewReaderLabel}
)

func withoutPreamble(data []byte) []byte { return data[len(mailPreamble.Find(data)):] }

func isMail(data []byte) bool {
	head := withoutPreamble(data[:min(len(data), 64<<10)])
	return mailStart.Match(head) && mailHeader.Match(head)
}

// letter is one message being read.
type letter struct {
	*budget
	depth  int
	files  []file
	others []invoice.Found // from forwarded messages and broken parts
}

// mail reads the files that an e-mail carries.
func (b *budget) mail(data []byte, depth int) []invoice.Found {
	if found := b.message(bytes.NewReader(withoutPreamble(data)), depth); len(found) > 0 {
		return found
	}
	return failed(fault.New(fault.Unsupported, "the e-mail has no attachment that could be an invoice"))
}

func (b *budget) message(source io.Reader, depth int) []invoice.Found {
	if depth >= maxNesting {
		return failed(errNesting)
	}
	l := letter{budget: b, depth: depth + 1}
	window := &io.LimitedReader{R: source, N: maxHeaderBytes}
	body := bufio.NewReader(window)
	header, err := textproto.ReadHeader(body)
	if err = widen(window, err); err == nil {
		err = l.part(message.Header{Header: header}, body, 0)
	}
	if fault.KindOf(err) == fault.TooLarge {
		return failed(err)
	}
	found := append(b.bundle(l.files, l.depth, true), l.others...)
	if err != nil {
		found = append(found, failed(fault.New(fault.Invalid, "the e-mail is cut short or damaged: %.200v", err))...)
	}
	return found
}

// widen lifts the limit under which a header was read, whose fields take far more memory than their text. It passes on err if the limit held.
func widen(window *io.LimitedReader, err error) error {
	if window.N <= 0 {
		return fault.New(fault.TooLarge, "a header of the e-mail is longer than the limit of %d MiB", maxHeaderBytes>>20)
	}
	window.N = math.MaxInt64
	return err
}

func (l *letter) part(header message.Header, body io.Reader, level int) error {
	if err := l.take(0); err != nil {
		return err
	}
	mediaType, parameters, _ := header.ContentType()
	if strings.HasPrefix(mediaType, "multipart/") {
		return l.parts(body, parameters["boundary"], level+1)
	}
	disposition, details, _ := header.ContentDisposition()
	name := cmp.Or(details["filename"], parameters["name"])
	if decoded, err := wordDecoder.DecodeHeader(name); err == nil {
		name = decoded
	}
	picture := strings.HasPrefix(mediaType, "image/")
	if isFurniture(mediaType, name) || (picture && disposition != "attachment" && header.Has("Content-Id")) {
		return nil
	}
	header.Del("Content-Type") // or text would be recoded, and an original is kept byte for byte
	entity, err := message.New(header, body)
	if err != nil {
		return err
	}
	if mediaType == "message/rfc822" {
		l.others = append(l.others, inside(cmp.Or(name, "forwarded message"), l.message(entity.Body, l.depth))...)
		return nil
	}
	name = cmp.Or(baseName(name), fmt.Sprintf("attachment-%d", len(l.files)+1))
	data, err := io.ReadAll(entity.Body)
	if err != nil { // the parts after it may be whole
		l.others = append(l.others, inside(name, failed(fault.New(fault.Invalid, "the attachment is cut short or damaged: %.200v", err)))...)
		return nil
	}
	if (picture || isPicture(data)) && len(data) < smallestScan {
		return nil
	}
	if len(data) > l.bytes {
		return errUnpacked
	}
	l.files, l.bytes = append(l.files, file{Name: name, Data: data}), l.bytes-len(data)
	return nil
}

func (l *letter) parts(body io.Reader, boundary string, level int) error {
	if level > maxPartDepth {
		return fault.New(fault.TooLarge, "the e-mail's parts are nested deeper than the limit of %d", maxPartDepth)
	}
	window := &io.LimitedReader{R: body}
	parts := textproto.NewMultipartReader(window, boundary)
	for {
		window.N = maxHeaderBytes
		part, err := parts.NextPart()
		if err = widen(window, err); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := l.part(message.Header{Header: part.Header}, part, level); err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, part) // what was skipped must not count as the next header
	}
}

// isFurniture reports whether a part is the body, a signature, a visiting card or the like.
func isFurniture(mediaType, name string) bool {
	return (name == "" && slices.Contains([]string{"", "text/plain", "text/html", "text/enriched", "text/rtf"}, mediaType)) ||
		strings.HasSuffix(mediaType, "-signature") || strings.HasSuffix(mediaType, "vcard") ||
		slices.Contains([]string{"text/calendar", "application/pgp-keys", "message/delivery-status"}, mediaType) ||
		slices.Contains([]string{".p7s", ".asc", ".vcf", ".ics"}, extension(name))
}
