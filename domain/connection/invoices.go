package connection

import (
	"time"
)

// Invoices says how a connection fetches a supplier's invoices. provider.schema.json documents each member.
type Invoices struct {
	List     Endpoint `json:"list"`
	Paging   Paging   `json:"paging"`
	Records  string   `json:"records"`
	ID       string   `json:"id"`
	Filter   string   `json:"filter"`
	Cursor   Cursor   `json:"cursor"`
	Mapping  string   `json:"mapping"`
	Files    string   `json:"files"`
	NotReady []int    `json:"notReady"`
}

// Paging says how a list goes on.
type Paging struct {
	Type     PagingType    `json:"type"`
	First    *int          `json:"first"`
	Size     int           `json:"size"`
	Next     string        `json:"next"`
	MaxPages int           `json:"maxPages"`
	Pause    time.Duration `json:"pause"`
}

// PagingType is a style of paging. Without one, a list has one page.
type PagingType string

// The styles. Each but the last has a placeholder of its name.
const (
	ByPage   PagingType = "page"
	ByOffset PagingType = "offset"
	ByCursor PagingType = "cursor"
	ByLink   PagingType = "link"
)

// Cursor says how a run goes on from where the last one ended.
type Cursor struct {
	Field   string `json:"field"`
	Overlap string `json:"overlap"`
}

// IntervalField says how often a connection fetches invoices.
var IntervalField = Field{Name: "interval", Label: "Fetch invoices", Type: SelectField, Default: "daily", Options: []string{"hourly", "daily", "weekly"}}

// Interval returns the time between the runs of a connection that has an IntervalField.
func (t *Target) Interval() time.Duration {
	switch t.Provider.Placeholders(t.Settings)[IntervalField.Name] {
	case "hourly":
		return time.Hour
	case "weekly":
		return 7 * 24 * time.Hour
	}
	return 24 * time.Hour
}
