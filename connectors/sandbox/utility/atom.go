package utility

import (
	"encoding/xml"
	"fmt"
	"html"
	"net/http"
	"path"
	"time"

	"github.com/google/uuid"
)

const (
	atomNamespace = `xmlns="http://www.w3.org/2005/Atom"`
	flushBytes    = 64 << 10
)

// document streams the XML reply to a call, so that memory does not grow with the range.
type document struct {
	call
	w             http.ResponseWriter
	buf           []byte
	base, updated string // ready to go into XML
}

func newDocument(w http.ResponseWriter, c call) *document {
	w.Header().Set("Content-Type", "application/atom+xml; charset=utf-8")
	return &document{
		call: c, w: w, buf: []byte(xml.Header),
		base: html.EscapeString(apiBase(c.Request)), updated: c.now.UTC().Format(time.RFC3339),
	}
}

func (d *document) printf(format string, args ...any) { d.buf = fmt.Appendf(d.buf, format, args...) }

func (d *document) flush() {
	_, _ = d.w.Write(d.buf) // fails only when the client has left
	d.buf = d.buf[:0]
}

// head writes what a feed and an entry share. The path is below the API's base.
func (d *document) head(title, self string) {
	d.printf(`<id>%s</id><title>%s</title><updated>%s</updated><link rel="self" href="%s%s"/>`,
		uuid.NewSHA1(uuid.NameSpaceURL, []byte(self)).URN(), title, d.updated, d.base, html.EscapeString(self))
}

func (d *document) feed(title string, entries func()) {
	d.printf("<feed %s>", atomNamespace)
	d.head(html.EscapeString(d.custodian().Name+": "+title), d.URL.Path[len("/api"):])
	d.printf("\n")
	entries()
	d.printf("</feed>\n")
	d.flush()
}

// entry wraps what content writes. Its "up" link is the collection that self is in.
func (d *document) entry(title, self string, related []string, content func()) {
	d.printf("<entry %s>", atomNamespace)
	d.head(title, self)
	d.printf(`<link rel="up" href="%s%s"/>`, d.base, path.Dir(self))
	for _, href := range related {
		d.printf(`<link rel="related" href="%s%s"/>`, d.base, href)
	}
	d.printf(`<published>%s</published><content type="application/xml">`, d.updated)
	content()
	d.printf("</content></entry>\n")
	if len(d.buf) >= flushBytes {
		d.flush()
	}
}
