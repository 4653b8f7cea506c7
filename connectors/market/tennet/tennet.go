// Package tennet decodes the replies of TenneT's publications API. Every dataset is a table
// of intervals, as JSON, XML or CSV, and each column of values becomes a curve.
package tennet

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
)

// maxColumns bounds the series that one reply can make.
const maxColumns = 64

// The columns that describe a row rather than hold a value.
const (
	startColumn    = "timeInterval_start"
	endColumn      = "timeInterval_end"
	indexColumn    = "isp"
	currencyColumn = "currency_Unit_name"
	priceUnit      = "price_Measurement_Unit_name"
	quantityUnit   = "quantity_Measurement_Unit_name"
)

// table is a reply, whatever its format.
type table struct {
	kind   string // informationType; CSV has none
	noData string
	rows   []row
}

// row is one interval. An empty cell is no value.
type row struct {
	place             string // for messages
	start, end, index string
	utc               bool // times without an offset are UTC
	units             units
	cells             map[string]string
}

type units struct{ currency, price, quantity string }

// Decode is the price.Decoder of TenneT's replies.
func Decode(body []byte) (price.Payload, error) {
	if len(bytes.TrimSpace(body)) == 0 { // how CSV may say that there is nothing
		return price.Payload{NoData: "the reply is empty"}, nil
	}
	text, err := reply.Text(body)
	if err != nil {
		return price.Payload{}, err
	}
	read := readCSV
	switch bytes.TrimSpace(text)[0] {
	case '{':
		read = readJSON
	case '<':
		read = readXML
	}
	t, err := read(text)
	if err != nil {
		return price.Payload{}, err
	}
	if len(t.rows) == 0 {
		return price.Payload{NoData: cmp.Or(t.noData, "the reply has no rows")}, nil
	}
	intervals, step, err := place(t.rows)
	if err != nil {
		return price.Payload{}, err
	}
	curves, err := curvesOf(t.rows, intervals)
	if err != nil {
		return price.Payload{}, err
	}
	payload, err := reply.Payload(curves)
	if err == nil {
		payload.Dataset, payload.TimeZone = dataset(t.kind, curves, step), amsterdam.String()
	}
	return payload, err
}

// dataset names a table by its columns where it can, so that every format of it fills the same series.
func dataset(kind string, curves map[string]price.Curve, step time.Duration) string {
	const quarter = 15 * time.Minute
	for _, known := range []struct {
		name, kind, column string
		step               time.Duration
	}{
		{"settlement prices", "SETTLEMENT_PRICES", "shortage", quarter},
		{"reconciliation prices", "RECONCILIATION_PRICES", "peak_price", month},
		{"reconciliation prices ISP", "RECONCILIATION_PRICES", "isp_price", quarter},
		{"balance delta", "BALANCE_DELTA", "power_afrr_in", time.Minute},
		{"balance delta high res", "BALANCE_DELTA_HIGH_RES", "power_afrr_in", 12 * time.Second},
	} {
		if _, has := curves[known.column]; step == known.step && (has || kind == known.kind) {
			return known.name
		}
	}
	name := strings.ToLower(strings.ReplaceAll(fmt.Sprintf("%.80s", reply.Line(kind)), "_", " "))
	if name == "" {
		name = fmt.Sprintf("table %08x", crc32.ChecksumIEEE([]byte(strings.Join(slices.Sorted(maps.Keys(curves)), ","))))
	}
	switch step {
	case quarter:
		return name
	case month:
		return name + " monthly"
	}
	return fmt.Sprintf("%s %.0fs", name, step.Seconds())
}
