package espi

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	lexinput "github.com/tdewolff/parse/v2"
	lex "github.com/tdewolff/parse/v2/xml"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	maxDepth      = 64
	maxAttributes = 64
)

// span is a range of bytes in the document.
type span struct{ from, to int }

type attribute struct{ name, value []byte }

// scanner walks the elements of a well-formed XML document. The lexer under it
// is fast but accepts anything, so the scanner checks the structure itself and
// has encoding/xml judge every token that is more than plain ASCII. The first
// error sticks and ends the walk.
type scanner struct {
	doc   []byte // UTF-8
	input *lexinput.Input
	lexer *lex.Lexer
	err   error

	open     []openElement
	foreign  map[string]bool // by prefix: bound to a namespace other than Atom's or ESPI's
	shadowed []binding       // what to restore in foreign as elements close

	tag   span        // the tag read last
	name  []byte      // local name in the last start tag; empty for a foreign element
	attrs []attribute // of the last start tag
	empty bool        // the last start tag closes itself
	chars []byte      // the text read by text
}

type openElement struct {
	name     []byte
	shadowed int
}

type binding struct {
	prefix  string
	foreign bool
}

var (
	declaration  = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]{1,40})`)
	ownNamespace = regexp.MustCompile(`(?i)^$|w3\.org/2005/atom/?$|naesb\.org/espi[/\d._]*$`)
)

// newScanner returns a scanner that has read the root's start tag.
func newScanner(data []byte) (*scanner, error) {
	if len(data) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "the file is larger than %d MiB; download a shorter period", MaxBytes>>20)
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, fault.New(fault.Invalid, "the file is a ZIP or gzip archive; unpack it and use the XML file inside")
	}
	declared := encoding.Nop
	// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
	if m := declaration.FindSubmatch(data[:min(len(data), 200)]); m != nil && !bytes.HasPrefix(bytes.ToLower(m[1]), []byte("utf")) {
		var err error
		if declared, err = htmlindex.Get(string(m[1])); err != nil {
			return nil, fault.New(fault.Invalid, "the file declares the unknown encoding %q", m[1])
		}
	}
	text, _, err := transform.Append(unicode.BOMOverride(declared.NewDecoder()), make([]byte, 0, len(data)+1), data)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the file is not text in the encoding it declares")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		return nil, fault.New(fault.Invalid, "the file is empty or not XML; choose the XML form of the Green Button download, not CSV or PDF")
	}
	if !bytes.Equal(text, data) { // the lexer writes to its input, and to one byte behind it
		data = bytes.Clone(text)
	}
	s := &scanner{doc: data, input: lexinput.NewInputBytes(text), foreign: map[string]bool{}}
	s.lexer = lex.NewLexer(s.input)
	if !s.next(false) {
		s.fail("the file holds no XML element")
	}
	return s, s.err
}

// finish checks that nothing follows the root, and returns the first error.
func (s *scanner) finish() error {
	if s.next(false) {
		s.fail("a second document follows the first; use one file for each")
	}
	return s.err
}

// child moves to the next child of the element at this depth, skipping what is
// left of the previous one. After the last it reads the end tag and returns false.
func (s *scanner) child(depth int) bool {
	for s.err == nil && len(s.open) >= depth {
		if s.next(false) && len(s.open) == depth+1 {
			return true
		}
	}
	return false
}

func (s *scanner) depth() int { return len(s.open) }

// skip reads to the end of the element just started and returns all of it.
func (s *scanner) skip() span {
	from := s.tag.from
	for depth := s.depth(); s.err == nil && len(s.open) >= depth; {
		s.next(false)
	}
	return span{from, s.tag.to}
}

// text reads to the end of the element just started and returns its trimmed
// text, which is valid until the next call.
func (s *scanner) text() []byte {
	if word, ok := s.bareText(); ok {
		return word
	}
	s.chars = s.chars[:0]
	for depth := s.depth(); s.err == nil && len(s.open) >= depth; {
		s.next(true)
	}
	return bytes.TrimSpace(s.chars)
}

// attr returns an attribute of the element just started.
func (s *scanner) attr(name string) string {
	for _, a := range s.attrs {
		if string(a.name) == name {
			return string(bytes.TrimSpace(a.value))
		}
	}
	return ""
}

// next reads up to and including the next tag, and reports whether it starts an element.
func (s *scanner) next(collect bool) bool {
	if s.empty {
		s.empty, s.tag.from = false, s.tag.to
		s.pop()
		return false
	}
	for s.err == nil {
		if bare, starts := s.bareTag(collect); bare {
			return starts
		}
		s.tag.from = s.input.Offset()
		kind, raw := s.lexer.Next()
		switch kind {
		case lex.StartTagToken:
			s.startTag()
			return s.err == nil
		case lex.EndTagToken:
			s.endTag(raw)
			return false
		case lex.TextToken, lex.CDATAToken:
			if len(s.open) == 0 && len(bytes.TrimSpace(raw)) > 0 {
				s.fail("the XML is broken: there is text outside the root element")
			}
			if text := s.unescape(raw); collect {
				s.chars = append(s.chars, text...)
			}
		case lex.StartTagPIToken:
			for kind == lex.StartTagPIToken || kind == lex.AttributeToken {
				kind, _ = s.lexer.Next()
			}
			if len(s.open) > 0 {
				s.strict(s.doc[s.tag.from:s.input.Offset()])
			}
		case lex.CommentToken:
			if len(s.open) > 0 {
				s.strict(raw)
			}
		case lex.DOCTYPEToken:
			if len(s.open) > 0 {
				s.fail("the XML is broken: a DOCTYPE stands inside an element")
			}
		default:
			if len(s.open) > 0 || !errors.Is(s.lexer.Err(), io.EOF) {
				s.fail("the XML is broken: it holds a NUL character")
			}
			return false
		}
	}
	return false
}

func (s *scanner) push(name []byte) {
	s.open = append(s.open, openElement{name, len(s.shadowed)})
	s.attrs = s.attrs[:0]
}

// resolve sets the local name of the element just started, once its attributes have bound their prefixes.
func (s *scanner) resolve(name []byte, colon int) {
	if s.name = name[colon+1:]; len(s.foreign) > 0 && s.foreign[string(name[:max(colon, 0)])] {
		s.name = nil
	}
}

func (s *scanner) bind(prefix string, foreign bool) {
	if foreign {
		s.foreign[prefix] = true
	} else {
		delete(s.foreign, prefix) // an empty map is the quickest to ask
	}
}

func (s *scanner) startTag() {
	name := s.lexer.Text()
	if len(s.open) == 0 && (bytes.EqualFold(name, []byte("html")) || bytes.EqualFold(name, []byte("!doctype"))) {
		s.fail("the file is a web page (HTML), not Green Button XML")
	}
	if len(s.open) == maxDepth {
		s.fail("elements are nested more than %d deep", maxDepth)
	}
	s.push(name)
	plain := plainName(name)
	kind, _ := s.lexer.Next()
	for ; kind == lex.AttributeToken && s.err == nil; kind, _ = s.lexer.Next() {
		plain = plain && plainName(s.lexer.Text())
		s.attribute(s.lexer.Text(), s.lexer.AttrVal())
	}
	s.tag.to, s.empty = s.input.Offset(), kind == lex.StartTagCloseVoidToken
	if kind != lex.StartTagCloseToken && !s.empty {
		s.fail("the XML is broken: the tag %.40q is not closed", name)
	} else if !plain {
		if _, ok := s.strict(s.doc[s.tag.from:s.tag.to]).(xml.StartElement); !ok {
			s.fail("the XML is broken: %.40q is not a name", name)
		}
	}
	s.resolve(name, bytes.IndexByte(name, ':'))
}

func (s *scanner) attribute(name, quoted []byte) {
	last := len(quoted) - 1
	switch {
	case last < 1 || quoted[0] != quoted[last] || quoted[0] != '"' && quoted[0] != '\'' || bytes.IndexByte(quoted, '<') >= 0:
		s.fail("the XML is broken: the attribute %.40q has no properly quoted value", name)
	case slices.ContainsFunc(s.attrs, func(a attribute) bool { return bytes.Equal(a.name, name) }):
		s.fail("the XML is broken: the attribute %.40q is given twice", name)
	case len(s.attrs) == maxAttributes:
		s.fail("an element has more than %d attributes", maxAttributes)
	default:
		value := s.unescape(quoted[1:last])
		s.attrs = append(s.attrs, attribute{name, value})
		if string(name) == "xmlns" || bytes.HasPrefix(name, []byte("xmlns:")) {
			prefix := strings.TrimPrefix(string(name[len("xmlns"):]), ":")
			s.shadowed = append(s.shadowed, binding{prefix, s.foreign[prefix]})
			s.bind(prefix, foreignNamespace(value))
		}
	}
}

func foreignNamespace(uri []byte) bool {
	// Some hosts declare these two on every element.
	return string(uri) != "http://naesb.org/espi" && string(uri) != "http://www.w3.org/2005/Atom" && !ownNamespace.Match(uri)
}

func (s *scanner) endTag(raw []byte) {
	s.tag.to = s.input.Offset()
	switch name := s.lexer.Text(); {
	case len(s.open) == 0:
		s.fail("the XML is broken: %.40q is closed but was never opened", name)
	case !bytes.Equal(name, s.open[len(s.open)-1].name) || raw[len(raw)-1] != '>':
		s.fail("the XML is broken: %.40q is closed by %.40q", s.open[len(s.open)-1].name, raw)
	default:
		s.pop()
	}
}

func (s *scanner) pop() {
	last := len(s.open) - 1
	for len(s.shadowed) > s.open[last].shadowed {
		b := s.shadowed[len(s.shadowed)-1]
		s.bind(b.prefix, b.foreign)
		s.shadowed = s.shadowed[:len(s.shadowed)-1]
	}
	s.open = s.open[:last]
}

// unescape returns the characters that a text, CDATA section or attribute value stands for.
func (s *scanner) unescape(raw []byte) []byte {
	for _, c := range raw {
		if c >= utf8.RuneSelf || c == '&' || c == ']' || c == '<' || c < ' ' && c != '\n' && c != '\t' && c != '\r' {
			text, _ := s.strict(raw).(xml.CharData)
			return text
		}
	}
	return raw
}

// strict has encoding/xml read raw, which must be exactly one token.
func (s *scanner) strict(raw []byte) xml.Token {
	if !utf8.Valid(raw) {
		s.fail("the text is not UTF-8, and the file declares no other encoding")
	}
	d := xml.NewDecoder(bytes.NewReader(raw))
	token, err := d.RawToken()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		s.fail("the XML is broken: %.80s", fault.Storable(syntax.Msg))
	} else if err != nil || d.InputOffset() != int64(len(raw)) {
		s.fail("the XML is broken at %.40q", raw)
	}
	return token
}

// fail notes an error at the present token, unless there is one already.
func (s *scanner) fail(format string, args ...any) {
	if s.err != nil {
		return
	}
	if len(s.open) > 0 && s.input.Offset() == len(s.doc) && strings.HasPrefix(format, "the XML is broken") {
		format, args = "the file is cut short inside %.40q", []any{s.open[len(s.open)-1].name}
	}
	s.err = s.invalid(s.tag.from, format, args...)
}

func (s *scanner) invalid(offset int, format string, args ...any) error {
	return fault.New(fault.Invalid, "line %d: %s", s.line(offset), fmt.Sprintf(format, args...))
}

func (s *scanner) line(offset int) int { return 1 + bytes.Count(s.doc[:offset], []byte("\n")) }
