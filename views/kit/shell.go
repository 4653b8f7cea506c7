// Package kit holds the components that pages are built from. They take small
// view structs, know no domain package, work without scripts (except Chart),
// and need no inline script or style.
package kit

import (
	"context"
	"time"
)

// Shell is what surrounds a page: who is signed in, for which tenant, and where they can go.
type Shell struct {
	User       string
	TenantID   string
	TenantName string
	Tenants    []Option // All of the user's tenants; the switcher appears when there are several.
	Nav        []NavGroup
	CanEdit    bool
	Flash      string         // A success message, shown above the page.
	Zone       *time.Location // Nil means UTC.
}

// NavGroup is a run of links in the sidebar. Its label may be empty.
type NavGroup struct {
	Label string
	Items []NavItem
}

// NavItem is a link in the sidebar or in Tabs.
type NavItem struct {
	Label   string
	Href    string
	Icon    IconName
	Current bool
}

// Link is a labelled address. Components leave out one that has no Href.
type Link struct{ Label, Href string }

type shellKey struct{}

// WithShell returns a context in which components find the shell.
func WithShell(ctx context.Context, shell Shell) context.Context {
	return context.WithValue(ctx, shellKey{}, shell)
}

// ShellOf returns the context's shell, or the zero Shell.
func ShellOf(ctx context.Context) Shell {
	shell, _ := ctx.Value(shellKey{}).(Shell)
	return shell
}
