// Package views holds the pages, in subpackages. Its generators compile the
// templates and build the stylesheet; the second needs `npm ci` to have run.
package views

//go:generate go tool templ generate -log-level warn
//go:generate npm run --silent --prefix .. build
