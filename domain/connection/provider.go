package connection

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Category is the kind of data that a provider has.
type Category string

// The categories.
const (
	Grid        Category = "grid" // a permission administrator, reached only with a customer's consent
	Billing     Category = "billing"
	MarketData  Category = "market-data"
	OpenData    Category = "open-data"
	Destination Category = "destination" // it is sent events
	Readings    Category = "readings"    // it is sent pushed readings
)

// Is reports whether text names the category, however it is spelled: "Market data", MARKET_DATA or just market.
func (c Category) Is(text string) bool {
	bare := strings.NewReplacer("-", "", "_", "", " ", "", "data", "")
	return bare.Replace(strings.ToLower(text)) == bare.Replace(string(c))
}

// Provider is the definition of an outside system. provider.schema.json documents each member.
type Provider struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	Category      Category          `json:"category"`
	Description   string            `json:"description"`
	Terms         string            `json:"terms"`
	Shared        bool              `json:"shared"`
	URLs          map[string]string `json:"urls"`
	Auth          Auth              `json:"auth"`
	Headers       map[string]string `json:"headers"`
	Fields        []Field           `json:"fields"`
	Timeout       time.Duration     `json:"timeout"`
	MaxReplyBytes int64             `json:"maxReplyBytes"`
	Check         *Endpoint         `json:"check"`
	Series        *Series           `json:"series"`
	Invoices      *Invoices         `json:"invoices"`
	Forwarding    *Forwarding       `json:"forwarding"`
	Resources     []Resource        `json:"resources"`
	Quotas        []Quota           `json:"quotas"`
	Errors        string            `json:"errors"`

	Source  string `json:"-"` // the definition as it was written
	BuiltIn bool   `json:"-"`
	Edited  bool   `json:"-"` // the operator has changed a built-in definition
	Retired bool   `json:"-"`
}

// The names of the URLs that have a fixed meaning.
const (
	APIURL       = "api"
	AuthorizeURL = "authorize"
	TokenURL     = "token"
)

// Series says how a connection keeps one series of prices or other values up to date.
type Series struct {
	Key         string        `json:"key"`
	Name        string        `json:"name"`
	TimeZone    string        `json:"timeZone"`
	MarketZone  string        `json:"marketZone"`
	Market      string        `json:"market"`
	Currency    string        `json:"currency"`
	Unit        string        `json:"unit"`
	DayStart    string        `json:"dayStart"`
	History     string        `json:"history"`
	DaysAhead   int           `json:"daysAhead"`
	PublishedAt string        `json:"publishedAt"`
	Moving      bool          `json:"moving"`
	DaysOff     bool          `json:"daysOff"`
	Pause       time.Duration `json:"pause"`
	Endpoints   []Endpoint    `json:"endpoints"`
}

// url returns the named URL with a connection's settings filled in.
func (p Provider) url(name string, settings Values) (*url.URL, error) {
	values := p.Placeholders(settings)
	for _, f := range p.Fields {
		if f.Type != URLField {
			values[f.Name] = url.PathEscape(values[f.Name])
		}
	}
	u, ok := parseWebURL(values.Expand(p.URLs[name], nil))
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
	for _, f := range p.Fields {
		if f.Type == AddressField {
			all = append(all, Addresses(cmp.Or(settings[f.Name], f.Default))...)
		}
	}
	return all
}

// Origin returns a URL's scheme, host and port.
func Origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

var hostPattern = regexp.MustCompile(`^([\pL\d_.-]+|\[[\da-fA-F:.]+\])(:\d+)?$`)

func parseWebURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.User == nil && hostPattern.MatchString(u.Host)
}

// IsWebURL reports whether text is an absolute http or https URL without credentials.
func IsWebURL(text string) bool {
	_, ok := parseWebURL(text)
	return ok
}
