package kit

import "encoding/json"

// ChartView says where a chart gets its data.
type ChartView struct {
	// Src answers GET with ChartData. When the user zooms or pans, the query
	// also has from and to in RFC 3339, between an hour and ten years apart.
	Src   string
	Label string // For screen readers.
}

// ChartData is what a chart shows. Times are Unix seconds, and To is exclusive.
type ChartData struct {
	TimeZone   string        `json:"timeZone"` // An IANA name.
	From       int64         `json:"from"`
	To         int64         `json:"to"`
	Resolution string        `json:"resolution"`    // A caption, such as "per day".
	Now        int64         `json:"now,omitempty"` // Marked with a line.
	Series     []ChartSeries `json:"series"`
}

// ChartStyle is how a series is drawn.
type ChartStyle string

// The styles.
const (
	ChartArea ChartStyle = "area"
	ChartLine ChartStyle = "line"
)

// ChartSeries is one run of steps. Series with the same unit share an axis.
type ChartSeries struct {
	Label  string       `json:"label"`
	Unit   string       `json:"unit"`
	Total  string       `json:"total,omitempty"` // A decimal, over the range shown.
	Style  ChartStyle   `json:"style"`
	Points []ChartPoint `json:"points"` // In order of time. Time that none covers is a gap.
}

// ChartPoint is a decimal value that holds from Start until End.
type ChartPoint struct {
	Start, End int64
	Value      string
}

// MarshalJSON writes the point as [start, end, "value"].
func (p ChartPoint) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{p.Start, p.End, p.Value})
}
