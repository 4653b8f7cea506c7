package cost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// The limits of a file of assignments. A filter may match as many meters as a file has rows.
const (
	MaxFileBytes = 16 << 20
	maxRows      = 100_000
	maxCauses    = 20
)

// AssignAll gives an assignment's tariff to all meters that match a filter, or to none, and returns their number.
func (s *Service) AssignAll(ctx context.Context, t tenant.ID, f meter.Filter, a Assignment) (int, error) {
	if _, err := s.Tariff(ctx, t, a.TariffID); err != nil {
		return 0, err
	}
	found, err := s.meters.List(ctx, t, f, postgres.Paging{Limit: maxRows})
	switch {
	case err != nil:
		return 0, err
	case len(found.Items) == 0:
		return 0, fault.New(fault.Invalid, "no meter matches the filter")
	case found.Next != "":
		return 0, fault.New(fault.TooLarge, "more than %d meters match the filter", maxRows)
	}
	all := slices.Repeat([]Assignment{a}, len(found.Items))
	for i, m := range found.Items {
		all[i].MeterID = m.ID
	}
	return len(all), s.Apply(ctx, t, nil, all)
}

// MaxHolders is where the counting of a tariff's meters stops.
const MaxHolders = 1000

// Holders returns how many meters have, or had, each tariff, up to MaxHolders.
func (s *Service) Holders(ctx context.Context, t tenant.ID) (map[uuid.UUID]int, error) {
	return postgres.Pairs[uuid.UUID, int](ctx, s.db.NewRaw(`
		SELECT id, (SELECT count(*) FROM (SELECT DISTINCT meter_id FROM meter_tariffs WHERE tenant_id = ?0 AND tariff_id = t.id ORDER BY meter_id LIMIT ?1) AS held)
		FROM tariffs t WHERE tenant_id = ?0`, t, MaxHolders))
}

var fileColumns = []sheet.Column{
	{Name: "meter", Synonyms: []string{"identifier", "EAN", "EIC"}, Required: true}, {Name: "tariff"},
	{Name: "from", Synonyms: []string{"first day", "valid from"}}, {Name: "to", Synonyms: []string{"last day", "valid to"}},
	{Name: "kW"}, {Name: "kVA"}, {Name: "amperes", Synonyms: []string{"A"}}, {Name: "kWh per m3", Synonyms: []string{"kWh/m3"}}, {Name: "gas day"}, {Name: "sub-meter"},
}

// TermsImport is what a file of assignments held.
type TermsImport struct {
	Assignments int      `json:"assignments"`
	Values      int      `json:"values" doc:"How many meters it gave values of their own"`
	Warnings    []string `json:"warnings,omitempty"`
}

// termsFile gathers the rows of one file.
type termsFile struct {
	meters      map[string]uuid.UUID
	tariffs     map[string]uuid.UUID // by name in lower case
	values      map[uuid.UUID]Values
	said        map[uuid.UUID]map[string]string // the file's own values, by column
	assignments []Assignment
	rows        []int             // of the assignments
	lastRow     map[uuid.UUID]int // of each meter
}

// Import applies a CSV or XLSX file of assignments and meters' own values: all of it or, naming the first bad rows, nothing.
// An empty cell leaves a value as it is.
func (s *Service) Import(ctx context.Context, t tenant.ID, data []byte) (TermsImport, error) {
	if len(data) > MaxFileBytes {
		return TermsImport{}, fault.New(fault.TooLarge, "the file is larger than %d MiB", MaxFileBytes>>20)
	}
	table, err := sheet.Read(data, fileColumns)
	if err != nil {
		return TermsImport{}, err
	}
	f, err := s.prepare(ctx, t, table)
	if err != nil {
		return TermsImport{}, err
	}
	var causes []string
	for row, err := range table.Rows() {
		if err == nil {
			err = f.read(row)
		}
		if err != nil {
			if causes = append(causes, fmt.Sprintf("row %d: %v", row.Number, err)); len(causes) == maxCauses {
				break
			}
		}
	}
	if len(causes) > 0 {
		return TermsImport{}, fault.New(fault.Invalid, "nothing was changed: %s", strings.Join(causes, "; "))
	}
	values := make([]Values, 0, len(f.said))
	for id := range f.said {
		values = append(values, f.values[id])
	}
	if len(values)+len(f.assignments) == 0 {
		return TermsImport{}, fault.New(fault.Invalid, "no row names a tariff or gives a value")
	}
	return TermsImport{len(f.assignments), len(values), table.Warnings}, f.locate(s.Apply(ctx, t, values, f.assignments))
}

// locate adds to a misfit the rows that caused it.
func (f *termsFile) locate(err error) error {
	misfit, ok := errors.AsType[misfitError](err)
	if !ok {
		return err
	}
	var rows []string
	for i, a := range f.assignments {
		if a.ID == misfit.ID || a.ID == misfit.IDBefore {
			rows = append(rows, fmt.Sprint("row ", f.rows[i]))
		}
	}
	return fault.New(fault.Conflict, "nothing was changed: %s: %v", cmp.Or(strings.Join(rows, " and "), fmt.Sprint("row ", f.lastRow[misfit.MeterID])), err)
}

// prepare loads what a file's rows refer to.
func (s *Service) prepare(ctx context.Context, t tenant.ID, table *sheet.Table) (*termsFile, error) {
	var keys []string
	for row := range table.Rows() { //nolint:errcheck // the pass that reads the rows reports their errors
		if len(keys) == maxRows {
			return nil, fault.New(fault.TooLarge, "the file has more than %d rows", maxRows)
		}
		keys = append(keys, meter.Key(fault.Storable(row.Text("meter"))))
	}
	f := &termsFile{tariffs: map[string]uuid.UUID{}, values: map[uuid.UUID]Values{}, said: map[uuid.UUID]map[string]string{}, lastRow: map[uuid.UUID]int{}}
	tariffs, err := s.Tariffs(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, tariff := range tariffs {
		f.tariffs[strings.ToLower(tariff.Spec.Name)] = tariff.ID
	}
	var stored []Values
	if err := s.db.NewSelect().Model(&stored).Where("tenant_id = ?", t).Scan(ctx); err != nil {
		return nil, fmt.Errorf("load meters' values: %w", err)
	}
	for _, v := range stored {
		f.values[v.MeterID] = v
	}
	f.meters, err = meter.Match(ctx, s.db, t, keys)
	return f, err
}

func (f *termsFile) read(row sheet.Row) error {
	identifier, err := row.Identifier("meter")
	if err != nil {
		return err
	}
	a := Assignment{MeterID: f.meters[meter.Key(identifier)], TariffID: f.tariffs[strings.ToLower(row.Text("tariff"))]}
	for column, day := range map[string]*calendar.Date{"from": &a.FirstDay, "to": &a.LastDay} {
		if row.Text(column) != "" {
			if *day, err = row.Date(column); err != nil {
				return fmt.Errorf("%s: %w", column, err)
			}
		}
	}
	switch {
	case a.MeterID == uuid.Nil:
		return fmt.Errorf("no meter has the identifier %.60q", identifier)
	case a.LastDay != "" && a.LastDay < a.FirstDay:
		return fmt.Errorf("the last day %s is before the first, %s", a.LastDay, a.FirstDay)
	case a.TariffID != uuid.Nil:
		f.assignments, f.rows = append(f.assignments, a), append(f.rows, row.Number)
	case row.Text("tariff") != "" || a.FirstDay+a.LastDay != "":
		return fmt.Errorf("no tariff is named %.60q", row.Text("tariff"))
	}
	f.lastRow[a.MeterID] = row.Number
	return f.readValues(row, a.MeterID)
}

var answers = map[string]bool{"yes": true, "y": true, "true": true, "1": true, "x": true, "no": false, "n": false, "false": false, "0": false}

func (f *termsFile) readValues(row sheet.Row, id uuid.UUID) error {
	v := f.values[id]
	given := map[string]string{}
	for column, amount := range map[string]*Amount{"kW": &v.KW, "kVA": &v.KVA, "amperes": &v.Amperes, "kWh per m3": &v.KWhPerM3} {
		if row.Text(column) == "" {
			continue
		}
		n, err := row.Decimal(column)
		if err != nil {
			return fmt.Errorf("%s: %w", column, err)
		}
		if *amount, given[column] = Amount(n.String()), n.String(); !amount.Decimal().IsPositive() {
			return fmt.Errorf("%s must be above zero, with at most 15 digits before the point", column)
		}
	}
	for column, flag := range map[string]*bool{"gas day": &v.GasDay, "sub-meter": &v.SubMeter} {
		if row.Text(column) == "" {
			continue
		}
		answer, known := answers[spelled.Fold(row.Text(column))]
		if !known {
			return fmt.Errorf("%s must be yes or no, not %.20q", column, row.Text(column))
		}
		*flag, given[column] = answer, map[bool]string{true: "yes", false: "no"}[answer]
	}
	for column, earlier := range f.said[id] {
		if now, repeated := given[column]; repeated && now != earlier {
			return fmt.Errorf("%s is %s, but %s in an earlier row of this meter", column, now, earlier)
		}
		given[column] = earlier
	}
	if len(given) > 0 {
		v.MeterID = id
		f.values[id], f.said[id] = v, given
	}
	return nil
}
