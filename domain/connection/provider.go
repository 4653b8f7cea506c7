package connection

import (
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/busbar-energy/busbar/internal/fault"
)

var hostPattern = regexp.MustCompile(`^([\pL\d_.-]+|\[[\da-fA-F:.]+\])(:\d+)?$`)

// Category is the kind of data that a provider has.
type Category string

// The categories.
const (
	Grid Category = "grid" // a permission administrator, reached only with a customer's consent
)

// Provider is the definition of an outside system.
type Provider struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Category    Category `json:"category"`
	Description string   `json:"description,omitempty"`
	// URLs are the only places that a connection calls, by name. "{field}" stands for a connection's setting.
	URLs   map[string]string `json:"urls"`
	Auth   Auth              `json:"auth"`
	Fields []Field           `json:"fields,omitempty"`
	// Timeout bounds one attempt, reply included.
	Timeout       time.Duration `json:"timeout"`
	MaxReplyBytes int64         `json:"maxReplyBytes"`
}

// The names of the URLs that have a fixed meaning.
const (
	APIURL       = "api"
	AuthorizeURL = "authorize"
	TokenURL     = "token"
)

// Auth says how calls are authenticated.
type Auth struct {
	Type AuthType `json:"type"`
}

// AuthType is an authentication scheme.
type AuthType string

// The schemes.
const (
	// OAuthCode uses one token per customer, from the fields clientId and clientSecret.
	OAuthCode AuthType = "oauth2-code"
)

// Catalogue holds the providers.
type Catalogue struct {
	providers []Provider
	// standIn, if set, replaces every URL of the built-in providers by standIn/provider/name.
	standIn *url.URL
}

// NewCatalogue reads the built-in definitions, *.yaml in files.
func NewCatalogue(files fs.FS, standIn *url.URL) (*Catalogue, error) {
	names, err := fs.Glob(files, "*.yaml")
	if err != nil {
		return nil, err
	}
	c := &Catalogue{standIn: standIn}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		p := Provider{Timeout: 30 * time.Second, MaxReplyBytes: 32 << 20}
		if err := yaml.UnmarshalWithOptions(text, &p, yaml.Strict()); err != nil {
			return nil, fmt.Errorf("provider %s: %w", name, err)
		}
		c.providers = append(c.providers, p)
	}
	return c, nil
}

// Providers returns all providers.
func (c *Catalogue) Providers() []Provider { return c.providers }

// Provider returns one provider, or an Invalid fault on the field "provider".
func (c *Catalogue) Provider(id string) (Provider, error) {
	i := slices.IndexFunc(c.providers, func(p Provider) bool { return p.ID == id })
	if i < 0 {
		return Provider{}, fault.OnField(fault.Invalid, "provider", "no provider has the id %q", id)
	}
	return c.providers[i], nil
}

// url returns the named URL with a connection's settings filled in.
func (p Provider) url(name string, settings Values) (*url.URL, error) {
	text := p.URLs[name]
	for _, f := range p.Fields {
		value := settings[f.Name]
		if f.Type != URLField {
			value = url.PathEscape(value)
		}
		text = strings.ReplaceAll(text, "{"+f.Name+"}", value)
	}
	u, ok := parseWebURL(text)
	if !ok {
		return nil, fault.New(fault.Invalid, "the provider's %s URL is not a web address", name)
	}
	return u, nil
}

// origins returns the schemes and hosts that get a connection's credentials.
func (p Provider) origins(settings Values) (all Origins) {
	for name := range p.URLs {
		if u, err := p.url(name, settings); err == nil && name != AuthorizeURL {
			all = append(all, Origin(u))
		}
	}
	return all
}

// Origin returns a URL's scheme, host and port.
func Origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

func parseWebURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.User == nil && hostPattern.MatchString(u.Host)
}

// IsWebURL reports whether text is an absolute http or https URL without credentials.
func IsWebURL(text string) bool {
	_, ok := parseWebURL(text)
	return ok
}
