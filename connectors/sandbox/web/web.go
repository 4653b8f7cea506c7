// Package web holds what the sandbox's stand-ins share on the HTTP side: the page layout,
// JSON replies, and the handler behind every switch.
package web

import (
	"bytes"
	_ "embed" // for the layout
	"encoding/json"
	"html/template"
	"io"
	"net/http"
	"strings"
)

// MaxBody is the size limit of a request body, in bytes.
const MaxBody = 1 << 20

//go:embed layout.html
var layout string

// Page parses a template that defines "title" and "main" into the sandbox's layout.
// It panics on a malformed template.
func Page(source string) *template.Template {
	return template.Must(template.Must(template.New("layout").Parse(layout)).Parse(source))
}

// Render answers with a page.
func Render[T any](w http.ResponseWriter, status int, page *template.Template, view T) {
	var body bytes.Buffer
	if err := page.Execute(&body, view); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // fails only when the client has left
}

// Notice is the text of a page that only tells something.
type Notice struct{ Title, Text string }

var noticePage = Page(`{{define "title"}}{{.Title}}{{end}}
{{define "main"}}<section><h1>{{.Title}}</h1><p>{{.Text}}</p></section>{{end}}`)

// Tell answers with a notice page.
func Tell(w http.ResponseWriter, status int, notice Notice) {
	Render(w, status, noticePage, notice)
}

// JSON answers with a JSON document.
func JSON[T any](w http.ResponseWriter, status int, document T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // fails only when the client has left
}

// Switch serves a switch whose settings are T. A JSON request gets 204, or 400 with the
// error; a form post from the index page is sent back there, or gets the error as a page.
func Switch[T any](set func(T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		isForm := strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
		settings, err := decode[T](r, isForm)
		if err == nil {
			err = set(settings)
		}
		switch {
		case isForm && err != nil:
			Tell(w, http.StatusBadRequest, Notice{"The switch was not changed", err.Error()})
		case isForm:
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case err != nil:
			JSON(w, http.StatusBadRequest, map[string]string{"error": err.Error()})
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

// decode reads a form as the JSON object of its filled fields, so that T declares both.
func decode[T any](r *http.Request, isForm bool) (settings T, err error) {
	var source io.Reader = r.Body
	if isForm {
		if err := r.ParseForm(); err != nil {
			return settings, err
		}
		fields := map[string]string{}
		for name, values := range r.PostForm {
			if values[0] != "" {
				fields[name] = values[0]
			}
		}
		object, err := json.Marshal(fields)
		if err != nil {
			return settings, err
		}
		source = bytes.NewReader(object)
	} else if r.ContentLength == 0 {
		return settings, nil
	}
	decoder := json.NewDecoder(source)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&settings)
	return settings, err
}
