// Package reply holds what the decoders of market data share: turning a body into text or XML,
// and the limits on the dates and numbers in it. Its errors are fit for users.
package reply

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/fault"
)

// MaxBytes is the size of the largest body that is read.
const MaxBytes = 8 << 20

// pageBytes is how much of a web page is searched for its heading.
const pageBytes = 64 << 10

var webPage = regexp.MustCompile(`(?is)^(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|title|h1|p|div)[\s>]`)

// Text returns a body without its byte order mark. An empty body is
// an Invalid fault, one above MaxBytes is TooLarge, and a web page is a temporary *price.SourceError.
func Text(body []byte) ([]byte, error) {
	if len(body) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "the reply is larger than %d MiB; ask for a shorter range", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil {
		return nil, Invalid("the reply is not text")
	}
	content := bytes.TrimSpace(text)
	if len(content) == 0 {
		return nil, Invalid("the reply is empty")
	}
	if top := content[:min(len(content), pageBytes)]; webPage.Match(top) {
		return nil, &price.SourceError{Message: "the reply is a web page, not data: " + Quote(heading(top)), Temporary: true}
	}
	return text, nil
}

func heading(page []byte) string {
	doc, err := goquery.NewDocumentFromReader(bytes.NewReader(page))
	if err != nil {
		return ""
	}
	doc.Find("script, style").Remove()
	first := func(selector string) string { return strings.TrimSpace(doc.Find(selector).First().Text()) }
	return cmp.Or(first("h1"), first("title"), first("body"))
}

// Line returns a source's words as one storable line of at most 300 characters.
func Line(text string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(fault.Storable(text)), " "))
}

// Quote returns Line in quotation marks.
func Quote(text string) string { return `"` + Line(text) + `"` }

// Invalid returns an Invalid fault.
func Invalid(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

// At puts a place in the reply before the message of an error, and keeps its kind.
func At(err error, format string, args ...any) error {
	return fault.New(fault.KindOf(err), "%s: %v", fmt.Sprintf(format, args...), err)
}
