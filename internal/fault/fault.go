// Package fault holds the few kinds of error that callers act on. A fault's
// message is fit for users; any other error is internal and is never shown.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// Kind says how a caller should react to a fault.
type Kind int

// The kinds. Internal is the kind of every error that is not a fault.
const (
	Internal        Kind = iota
	Invalid              // the input breaks a rule
	Unsupported          // the input is well formed, but names something that cannot be served
	Unauthenticated      // no valid credentials
	Forbidden            // the caller's role does not allow it
	NotFound             // missing, or another tenant's
	Conflict             // clashes with the record's present state
	TooLarge             // past a stated limit of size
	Throttled            // past a stated limit of rate
	Unavailable          // may work later
)

// Field is what is wrong with one named part of the input.
type Field struct {
	Name    string // as the JSON API spells it; forms use the same names
	Message string
}

// Error is a fault.
type Error struct {
	Kind    Kind
	Message string
	Fields  []Field
}

func (e *Error) Error() string { return e.Message }

// New returns a fault of the given kind. Its message is Storable, whatever input it quotes.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: Storable(fmt.Sprintf(format, args...))}
}

// OnField returns a fault that names one field.
func OnField(kind Kind, name, format string, args ...any) error {
	message := Storable(fmt.Sprintf(format, args...))
	return &Error{Kind: kind, Message: message, Fields: []Field{{name, message}}}
}

// KindOf returns the kind of the first fault in err's chain.
func KindOf(err error) Kind {
	if f, ok := errors.AsType[*Error](err); ok {
		return f.Kind
	}
	return Internal
}

// FieldsOf returns the fields that the first fault in err's chain names.
func FieldsOf(err error) []Field {
	if f, ok := errors.AsType[*Error](err); ok {
		return f.Fields
	}
	return nil
}

// Checks collects everything that is wrong with one input, so that the user
// learns of it at once. The zero value is ready.
type Checks struct{ fields []Field }

// Require notes the message against the field unless ok holds.
func (c *Checks) Require(ok bool, name, format string, args ...any) {
	if !ok {
		c.fields = append(c.fields, Field{name, fmt.Sprintf(format, args...)})
	}
}

// Text requires a value that is not blank and that Optional accepts.
func (c *Checks) Text(name, value string, longest int) {
	c.Require(strings.TrimSpace(value) != "", name, "must not be blank")
	c.Optional(name, value, longest)
}

// Optional requires text that can be stored, of at most longest characters.
func (c *Checks) Optional(name, value string, longest int) {
	c.Require(len([]rune(value)) <= longest, name, "must be at most %d characters", longest)
	c.Require(Storable(value) == value, name, "must be UTF-8 text without NUL characters")
}

// Err returns an Invalid fault with all noted fields, or nil.
func (c *Checks) Err() error {
	if len(c.fields) == 0 {
		return nil
	}
	parts := make([]string, len(c.fields))
	for i, f := range c.fields {
		parts[i] = f.Name + ": " + f.Message
	}
	return &Error{Kind: Invalid, Message: strings.Join(parts, "; "), Fields: c.fields}
}

// Storable replaces what PostgreSQL refuses in text: NUL and broken UTF-8.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Recover turns a panic into an internal error. Defer it.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}
}
