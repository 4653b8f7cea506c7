package einvoice

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	maxDepth    = 100
	maxTagBytes = 1 << 20
)

var (
	xmlStart       = regexp.MustCompile(`^(\x{FEFF}|\s)*<[?!\pL]`)
	xmlDeclaration = regexp.MustCompile(`^[\x{FEFF}\s]*<\?xml\s[^>]*>`)
	xmlEncoding    = regexp.MustCompile(`encoding\s*=\s*["']([^"']+)`)
	errLongTag     = fault.New(fault.TooLarge, "an XML tag is longer than the limit of %d MiB", maxTagBytes>>20)
	errCutShort    = fault.New(fault.Invalid, "the XML is cut short: it ends before its elements are closed")
)

// node is an XML element. Names are local, as issuers get namespaces wrong. A nil node is an absent element.
type node struct {
	name     string
	attrs    []xml.Attr
	content  []byte
	children []*node
}

// utf16 returns the encoding of XML that is in UTF-16, or nil.
func utf16(data []byte) encoding.Encoding {
	switch string(data[:min(len(data), 2)]) {
	case "\xff\xfe", "<\x00":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "\xfe\xff", "\x00<":
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func isXML(data []byte) bool {
	head := data[:min(len(data), 1024)]
	if wide := utf16(head); wide != nil {
		head, _ = wide.NewDecoder().Bytes(head)
	}
	return xmlStart.Match(head)
}

// toUTF8 also drops the XML declaration, which editors leave as it was when they save in another encoding.
func toUTF8(data []byte) (text []byte, warnings []string) {
	source := utf16(data)
	if source == nil && !utf8.Valid(data) {
		var name string
		if label := xmlEncoding.FindSubmatch(xmlDeclaration.Find(data)); label != nil {
			source, name = charset.Lookup(string(label[1]))
		}
		if source == nil || strings.HasPrefix(name, "utf-") {
			guess := charmap.Windows1252
			if bytes.Contains(data, []byte("isdoc.cz")) {
				guess = charmap.Windows1250
			}
			source, warnings = guess, []string{"The file does not state its real encoding. It was read as " + guess.String() + ", so check accented letters."}
		}
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	if source != nil {
		data, _ = source.NewDecoder().Bytes(data) // these decoders replace what they cannot read
	}
	return data[len(xmlDeclaration.Find(data)):], warnings
}

// tagReader ends a long tag early, as the decoder gathers all of its attributes before they can be counted.
type tagReader struct {
	io.Reader // never called: the decoder reads by the byte
	rest      []byte
	room      int
}

// expect sets the room for the token that next begins with. Text and CDATA may be of any length.
func (r *tagReader) expect(next []byte) {
	if r.room = len(next) + 1; bytes.HasPrefix(next, []byte("<")) && !bytes.HasPrefix(next, []byte("<!")) {
		r.room = maxTagBytes
	}
}

func (r *tagReader) ReadByte() (byte, error) {
	if len(r.rest) == 0 {
		return 0, io.EOF
	} else if r.room--; r.room < 0 {
		return 0, errLongTag
	}
	next := r.rest[0]
	r.rest = r.rest[1:]
	return next, nil
}

// parse returns a node whose children are the top elements. After an error it holds what came before.
func (b *budget) parse(text []byte) (*node, error) {
	input := &tagReader{rest: bytes.TrimRight(text, "\x00\x1a")}
	source := xml.NewDecoder(input)
	source.Strict, source.Entity = false, xml.HTMLEntity // a bare & is text
	open := []*node{{}}
	for {
		input.expect(text[source.InputOffset():])
		token, err := source.RawToken()
		syntax, malformed := errors.AsType[*xml.SyntaxError](err)
		switch {
		case errors.Is(err, errLongTag):
			return open[0], err
		case errors.Is(err, io.EOF) && len(open) == 1:
			return open[0], nil
		case errors.Is(err, io.EOF), malformed && source.InputOffset() == int64(len(text)):
			return open[0], errCutShort
		case malformed:
			return open[0], fault.New(fault.Invalid, "the XML is malformed in line %d: %.200s", syntax.Line, syntax.Msg)
		case err != nil:
			return open[0], fault.New(fault.Invalid, "the XML is malformed: %.200v", err)
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			if b.elements -= 1 + len(token.Attr); b.elements < 0 {
				return open[0], fault.New(fault.TooLarge, "the file has more than the limit of %d XML elements and attributes", maxElements)
			}
			if len(open) > maxDepth {
				return open[0], fault.New(fault.TooLarge, "the XML is nested deeper than the limit of %d elements", maxDepth)
			}
			child := &node{name: token.Name.Local, attrs: token.Attr}
			parent.children, open = append(parent.children, child), append(open, child)
		case xml.EndElement:
			if len(open) == 1 || token.Name.Local != parent.name {
				line, _ := source.InputPos()
				return open[0], fault.New(fault.Invalid, "the XML is malformed in line %d: </%.60s> does not close <%.60s>", line, token.Name.Local, parent.name)
			}
			open = open[:len(open)-1]
		case xml.CharData:
			if len(parent.content) > 0 || len(bytes.TrimSpace(token)) > 0 {
				parent.content = append(parent.content, token...)
			}
		}
	}
}

// all returns the elements at each of the paths, such as Party/Name.
func (n *node) all(paths ...string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, path := range paths {
		name, rest, deeper := strings.Cut(path, "/")
		for _, child := range n.children {
			if child.name == name && deeper {
				found = append(found, child.all(rest)...)
			} else if child.name == name {
				found = append(found, child)
			}
		}
	}
	return found
}

// first returns the first element at the paths that is not empty.
func (n *node) first(paths ...string) *node {
	for _, found := range n.all(paths...) {
		if len(found.content)+len(found.children) > 0 {
			return found
		}
	}
	return nil
}

// text returns the element's text with single spaces.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	return strings.Join(strings.Fields(string(n.content)), " ")
}

func (n *node) get(paths ...string) string { return n.first(paths...).text() }

func (n *node) attr(name string) string {
	if n != nil {
		for _, a := range n.attrs {
			if a.Name.Local == name {
				return strings.TrimSpace(a.Value)
			}
		}
	}
	return ""
}

// walk visits the descendants in document order, and goes below those for which visit returns true.
func (n *node) walk(visit func(*node) bool) {
	for _, child := range n.children {
		if visit(child) {
			child.walk(visit)
		}
	}
}
