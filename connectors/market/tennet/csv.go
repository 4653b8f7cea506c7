package tennet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

var (
	describing = []sheet.Column{
		{Name: startColumn, Synonyms: []string{"Timeinterval Start Utc", "Timeinterval Start Loc"}, Required: true},
		{Name: endColumn, Synonyms: []string{"Timeinterval End Utc", "Timeinterval End Loc"}, Required: true},
		{Name: indexColumn, Synonyms: []string{"sequence"}},
		{Name: currencyColumn}, {Name: priceUnit}, {Name: quantityUnit},
	}
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	// flowFirst matches a heading such as "Power In Activated Afrr".
	flowFirst = regexp.MustCompile(`^power_(in|out)_(?:activated_)?(\w+)$`)
)

// columnOf returns the name that JSON has for a heading, or "" for one that holds no values.
func columnOf(heading string) string {
	for _, c := range describing {
		if slices.ContainsFunc(append([]string{c.Name}, c.Synonyms...), func(name string) bool { return spelled.Fold(name) == spelled.Fold(heading) }) {
			return ""
		}
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(heading), "_"), "_")
	if bare := strings.TrimPrefix(name, "price_"); slices.Contains(settlementPrices, bare) {
		return bare
	}
	return flowFirst.ReplaceAllString(name, "power_${2}_${1}")
}

func readCSV(text []byte) (t table, err error) {
	file, err := sheet.Read(text, describing)
	if err != nil {
		return t, reply.At(err, "the reply is not JSON, XML or a CSV table of TenneT's")
	}
	if len(file.Header) > maxColumns {
		return t, errTooWide
	}
	columns, headings := slices.Clone(describing), map[string]string{}
	for _, heading := range file.Header {
		if name := columnOf(heading); headings[name] != "" {
			return t, reply.Invalid("two columns hold %s; remove one", reply.Quote(name))
		} else if name != "" {
			columns, headings[name] = append(columns, sheet.Column{Name: heading}), heading
		}
	}
	if file, err = sheet.Read(text, columns); err != nil {
		return t, err
	}
	utc := strings.HasSuffix(spelled.Fold(file.Heading(startColumn)), "utc")
	moments := spelled.Moments{Style: sync.OnceValue(func() spelled.Style { return dateStyle(file) })}
	for line, err := range file.Rows() {
		if err != nil {
			return t, reply.At(err, "row %d", line.Number)
		}
		r := row{
			place: fmt.Sprintf("row %d", line.Number), start: line.Text(startColumn), end: line.Text(endColumn), index: line.Text(indexColumn), utc: utc,
			units: units{line.Text(currencyColumn), line.Text(priceUnit), line.Text(quantityUnit)}, cells: make(map[string]string, len(headings)),
		}
		for _, label := range []*string{&r.start, &r.end} {
			if *label, err = withoutSlashes(*label, &moments); err != nil {
				return t, reply.At(err, "%s", r.place)
			}
		}
		for name, heading := range headings {
			if r.cells[name] = line.Text(heading); r.cells[name] != "" && !word.MatchString(r.cells[name]) {
				value, err := line.Decimal(heading)
				if err != nil {
					return t, reply.At(err, "%s, %s", r.place, name)
				}
				r.cells[name] = value.String()
			}
		}
		t.rows = append(t.rows, r)
	}
	return t, nil
}

// dateStyle returns what a file's dates tell about the order of day and month.
func dateStyle(file *sheet.Table) (style spelled.Style) {
	for line := range file.Rows() { //nolint:errcheck // the pass that reads the rows reports their errors
		for _, column := range []string{startColumn, endColumn} {
			date, _ := spelled.SplitClock(line.Text(column))
			style.Learn(date)
		}
	}
	return style
}

// withoutSlashes writes a time such as 31/01/2026 2:15 PM as TenneT does.
func withoutSlashes(label string, moments *spelled.Moments) (string, error) {
	if !strings.Contains(label, "/") {
		return label, nil
	}
	m, err := moments.Read(label)
	at := time.Unix(m.Day+m.Clock-m.Offset, 0).UTC()
	if m.HasOffset {
		return at.Format(time.RFC3339), err
	}
	return at.Format(time.DateTime), err
}
