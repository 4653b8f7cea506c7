package api

import (
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"

	"github.com/busbar-energy/busbar/internal/jsonsize"
)

// maxFlaws is how many of a body's flaws a reply names.
const maxFlaws = 100

// huma holds a body as a tree of values, and reports each one that is wrong.
func init() {
	for name, format := range huma.DefaultFormats {
		format.Unmarshal = func(body []byte, into any) error {
			if err := jsonsize.Check(body); err != nil {
				return err
			}
			return json.Unmarshal(body, into)
		}
		huma.DefaultFormats[name] = format
	}
	all := huma.NewError
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		return all(status, message, errs[:min(len(errs), maxFlaws)]...)
	}
}
