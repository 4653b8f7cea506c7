package jsonrule

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits on any document, which bound the work of checking it.
const (
	maxDepth    = 32
	maxValues   = 50_000
	maxDigits   = 100
	maxExponent = 400
)

// FlawError is something wrong at one place of a document.
type FlawError struct {
	Place   string // such as .lines[2].price; empty for the whole
	Message string
}

func (f *FlawError) Error() string {
	return strings.TrimLeft(f.Place+": ", ".: ") + f.Message
}

func flaw(place, format string, args ...any) *FlawError {
	return &FlawError{place, fmt.Sprintf(format, args...)}
}

// Parse reads JSON with exact numbers. It refuses a repeated member, as readers differ in which one they take.
func Parse(text []byte) (any, *FlawError) {
	if !utf8.Valid(text) {
		return nil, flaw("", "is not UTF-8 text")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, flaw("", "is not JSON: line %d: %v", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), syntax)
	}
	p := parser{Decoder: json.NewDecoder(bytes.NewReader(text))}
	p.UseNumber()
	return p.value(0)
}

// parser reads text that is known to be JSON, so no token can fail.
type parser struct {
	*json.Decoder
	values int
}

func (p *parser) value(depth int) (any, *FlawError) {
	if p.values++; p.values > maxValues {
		return nil, flaw("", "is past the limit of %d values", maxValues)
	}
	token, _ := p.Token()
	switch token := token.(type) {
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(token)), "e")
		if power, _ := strconv.Atoi(exponent); len(token) > maxDigits || power > maxExponent || power < -maxExponent {
			return nil, flaw("", "a number may have %d digits and an exponent of %d", maxDigits, maxExponent)
		}
	case json.Delim:
		if depth == maxDepth {
			return nil, flaw("", "is nested more than %d deep", maxDepth)
		}
		defer func() { _, _ = p.Token() }()
		if token == '[' {
			return p.array(depth + 1)
		}
		return p.object(depth + 1)
	}
	return token, nil
}

func (p *parser) array(depth int) (any, *FlawError) {
	items := []any{}
	for p.More() {
		item, bad := p.value(depth)
		if bad != nil {
			return nil, &FlawError{fmt.Sprintf("[%d]%s", len(items), bad.Place), bad.Message}
		}
		items = append(items, item)
	}
	return items, nil
}

func (p *parser) object(depth int) (any, *FlawError) {
	members := object{}
	for p.More() {
		token, _ := p.Token()
		name := token.(string)
		if _, repeated := members[name]; repeated {
			return nil, flaw("."+name, "is given twice")
		}
		member, bad := p.value(depth)
		if bad != nil {
			return nil, &FlawError{"." + name + bad.Place, bad.Message}
		}
		members[name] = member
	}
	return members, nil
}
