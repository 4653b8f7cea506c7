package kit

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
)

// Form is what was entered and what is wrong with it. The zero value is an empty form.
type Form struct {
	ID     string // Keeps element ids apart where two forms on a page share a field name.
	Values url.Values
	Errors map[string]string // By field name.
	Error  string            // About the form as a whole.
}

// FieldType chooses a field's control. The zero value is TypeText.
type FieldType string

// The field types.
const (
	TypeText       FieldType = "text"
	TypeSearch     FieldType = "search"
	TypeEmail      FieldType = "email"
	TypePassword   FieldType = "password" // Never shows its value again.
	TypeURL        FieldType = "url"
	TypeNumber     FieldType = "number"
	TypeDate       FieldType = "date"
	TypeFile       FieldType = "file" // Needs an UploadForm.
	TypeTextarea   FieldType = "textarea"
	TypeCode       FieldType = "code" // A monospace textarea.
	TypeSelect     FieldType = "select"
	TypeCheckbox   FieldType = "checkbox"   // Sends "true" when ticked.
	TypeCheckboxes FieldType = "checkboxes" // One for each option.
	TypeRadios     FieldType = "radios"     // A card for each option.
)

// Field describes one input.
type Field struct {
	Name         string
	Label        string
	Type         FieldType
	Help         string
	Placeholder  string // In a select, the label of a first, empty option.
	Autocomplete string
	Required     bool
	Multiple     bool // Of a file field.
	Options      []Option
	Rows         int              // Of a textarea; 3 if zero.
	Attributes   templ.Attributes // Further ones for the control.
}

// Option is one choice. Checkboxes and radios show its Help.
type Option struct{ Value, Label, Help string }

func (f Form) id(field Field) string { return cmp.Or(f.ID, "field") + "-" + field.Name }

func (f Form) chosen(field Field, option Option) bool {
	return slices.Contains(f.Values[field.Name], option.Value)
}

// description ties a control, or a group of them, to its help and its error.
func (f Form) description(field Field) templ.Attributes {
	attributes := templ.Attributes{}
	var ids []string
	if field.Help != "" {
		ids = append(ids, f.id(field)+"-help")
	}
	if f.Errors[field.Name] != "" {
		ids = append(ids, f.id(field)+"-error")
		attributes["aria-invalid"] = "true"
	}
	if ids != nil {
		attributes["aria-describedby"] = strings.Join(ids, " ")
	}
	return attributes
}

// control returns the attributes that every single control has.
func (f Form) control(field Field) templ.Attributes {
	attributes := f.description(field)
	maps.Copy(attributes, field.Attributes)
	attributes["id"] = f.id(field)
	attributes["name"] = field.Name
	attributes["required"] = field.Required
	attributes["multiple"] = field.Multiple
	if field.Autocomplete != "" {
		attributes["autocomplete"] = field.Autocomplete
	}
	if field.Placeholder != "" && field.Type != TypeSelect {
		attributes["placeholder"] = field.Placeholder
	}
	return attributes
}
