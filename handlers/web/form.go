package web

import (
	"net/url"

	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/kit"
	"github.com/busbar-energy/busbar/views/page"
)

// Refused returns a form as it was sent, with a fault's messages beside their fields.
func Refused(values url.Values, err error) kit.Form {
	form := kit.Form{Values: values, Errors: map[string]string{}}
	for _, f := range fault.FieldsOf(err) {
		if form.Errors[f.Name] == "" {
			form.Errors[f.Name] = page.Sentence(f.Message)
		}
	}
	if len(form.Errors) == 0 {
		form.Error = page.Sentence(err.Error())
	}
	return form
}
