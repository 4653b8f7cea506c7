package reply

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// MaxDepth is how deep elements may be nested.
const MaxDepth = 32

// XML decodes the one document in text, which comes from Text.
func XML[T any](text []byte) (doc T, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		return doc, Invalid("the reply is not XML; it begins %s", Quote(fmt.Sprintf("%.60s", text)))
	}
	source := xml.NewDecoder(bytes.NewReader(text))
	source.CharsetReader = declared
	decoder := xml.NewTokenDecoder(&shallow{source: source})
	if err := decoder.Decode(&doc); err != nil {
		return doc, Invalid("the reply is broken or cut off: %s", Line(err.Error()))
	}
	if err := decoder.Decode(&struct{}{}); !errors.Is(err, io.EOF) {
		return doc, Invalid("the reply goes on after the end of its XML document")
	}
	return doc, nil
}

func declared(label string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(label), "utf") {
		return input, nil // Text has already decoded UTF-16
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(input), nil
}

// shallow passes tokens on until they are nested deeper than MaxDepth.
type shallow struct {
	source *xml.Decoder
	depth  int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.source.Token()
	switch token.(type) {
	case xml.StartElement:
		if s.depth++; s.depth > MaxDepth {
			return nil, fmt.Errorf("elements are nested more than %d deep", MaxDepth)
		}
	case xml.EndElement:
		s.depth--
	}
	return token, err
}
