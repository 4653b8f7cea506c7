package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/sheet"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// The limits of a list of meters.
const (
	MaxListBytes = 32 << 20
	MaxListRows  = 100_000
	maxRemarks   = 1000
)

var (
	identifierColumns = []sheet.Column{
		{Name: "identifier", Required: true, Synonyms: []string{
			"EAN", "EIC", "delivery point", "metering point", "meter identifier", "meter id", "EAN code", "EIC code", "EAN/EIC", "kód EAN", "kód EIC",
			"MaLo-ID", "MaLo", "Marktlokation", "Zählpunkt", "CUPS", "POD", "PRM", "PDL", "MPAN", "GSRN", "identifikátor", "meter number", "meter", "id",
		}},
		{Name: "EAN", Synonyms: []string{"EAN code", "kód EAN"}},
		{Name: "EIC", Synonyms: []string{"EIC code", "kód EIC"}},
		{Name: "MaLo-ID", Synonyms: []string{"MaLo", "Marktlokation"}},
		{Name: "other identifier", Synonyms: []string{"identifier 2"}},
	}
	listColumns = append([]sheet.Column{
		{Name: "name", Synonyms: []string{"meter name", "název", "Bezeichnung", "nom", "nombre", "label", "description"}},
		{Name: "energyType", Synonyms: []string{"commodity", "komodita", "Sparte", "medium", "fuel", "energy", "type"}},
		{Name: "timeZone", Synonyms: []string{"časové pásmo", "Zeitzone", "tz"}},
	}, identifierColumns...)

	energyWords = map[string]EnergyType{
		"electricity": Electricity, "electric": Electricity, "power": Electricity, "elektrina": Electricity, "strom": Electricity, "electricite": Electricity,
		"naturalgas": NaturalGas, "gas": NaturalGas, "plyn": NaturalGas, "zemniplyn": NaturalGas, "erdgas": NaturalGas, "gaz": NaturalGas, "plynu": NaturalGas,
		"hydrogen": Hydrogen, "vodik": Hydrogen, "wasserstoff": Hydrogen,
		"heat": Heat, "teplo": Heat, "warme": Heat, "chaleur": Heat, "tepla": Heat,
		"water": Water, "voda": Water, "wasser": Water, "eau": Water, "vody": Water,
	}
)

// Listed is what became of a list of meters. Each row counts once.
type Listed struct {
	Added     int      `json:"added"`
	Updated   int      `json:"updated" doc:"Rows that gave a known meter further identifiers"`
	Unchanged int      `json:"unchanged"`
	Refused   int      `json:"refused"`
	Problems  []Remark `json:"problems,omitempty" doc:"Why rows were refused; the first 1,000"`
	Warnings  []Remark `json:"warnings,omitempty" doc:"The first 1,000"`
}

// Remark is something to know about a row of a file or, without a row, about the file.
type Remark struct {
	Row     int    `json:"row,omitempty"`
	Message string `json:"message"`
}

func remark(remarks *[]Remark, row int, message string) {
	if message != "" && len(*remarks) < maxRemarks {
		*remarks = append(*remarks, Remark{row, message})
	}
}

// listRow is one meter of a list. What the row leaves out is empty.
type listRow struct {
	Identity
	number      int
	identifiers []string
	err         error
}

var errRaced = fault.New(fault.Conflict, "these meters are being changed by someone else; try again")

// ImportList adds the meters of a CSV or XLSX file. A bad row is reported and the others go on. Of a known meter only
// further identifiers are taken, so repeating it changes nothing. A new meter whose row lacks them gets this energy type and zone.
func (s *Service) ImportList(ctx context.Context, t tenant.ID, data []byte, energyType EnergyType, zone string) (listed Listed, err error) {
	defaults := Identity{Identifier: "any", EnergyType: cmp.Or(energyType, Electricity), TimeZone: zone}
	var c fault.Checks
	defaults.check(&c)
	if err := c.Err(); err != nil {
		return listed, err
	}
	rows, warnings, err := readList(data)
	if err != nil {
		return listed, err
	}
	for range 3 {
		listed = Listed{Warnings: column(warnings, func(w string) Remark { return Remark{Message: w} })}
		err = s.db.InTx(ctx, func(tx *postgres.Tx) error { return s.enterList(ctx, tx, t, rows, defaults, &listed) })
		if !errors.Is(err, errRaced) && !postgres.IsReferenced(err) {
			return listed, err
		}
	}
	return Listed{}, errRaced
}

func readList(data []byte) (rows []listRow, warnings []string, err error) {
	if len(data) > MaxListBytes {
		return nil, nil, fault.New(fault.TooLarge, "a list of meters may have at most %d MiB", MaxListBytes>>20)
	}
	table, err := sheet.Read(data, listColumns)
	if err != nil {
		return nil, nil, err
	}
	for row, err := range table.Rows() {
		if len(rows) == MaxListRows {
			return nil, nil, fault.New(fault.TooLarge, "a list of meters may have at most %d rows", MaxListRows)
		}
		r := listRow{number: row.Number, err: err}
		if err == nil {
			r.err = r.read(row)
		}
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		return nil, nil, fault.New(fault.Invalid, "the file has no rows under its header")
	}
	return rows, table.Warnings, nil
}

func (r *listRow) read(row sheet.Row) error {
	var c fault.Checks
	for _, col := range identifierColumns {
		identifier, err := row.Identifier(col.Name)
		if err != nil {
			return err
		}
		// A dash or n/a stands for none, and would tie all such rows into one meter.
		none := slices.Contains([]string{"", "na", "none", "null"}, spelled.Fold(identifier))
		if !none && !slices.ContainsFunc(r.identifiers, func(have string) bool { return Key(have) == Key(identifier) }) {
			c.Optional("identifier", identifier, longestText)
			r.identifiers = append(r.identifiers, identifier)
		}
	}
	if len(r.identifiers) == 0 {
		return errors.New("the row has no identifier")
	}
	if err := c.Err(); err != nil {
		return err
	}
	energy := row.Text("energyType")
	r.Identity = Identity{r.identifiers[0], row.Text("name"), energyWords[spelled.Fold(energy)], row.Text("timeZone")}
	if energy != "" && r.EnergyType == "" {
		return fmt.Errorf("%.40q is not an energy type; write electricity, gas, hydrogen, heat or water", energy)
	}
	r.or(Identity{EnergyType: Electricity}).check(&c)
	return c.Err()
}

func (i Identity) or(defaults Identity) Identity {
	i.EnergyType, i.TimeZone = cmp.Or(i.EnergyType, defaults.EnergyType), cmp.Or(i.TimeZone, defaults.TimeZone)
	return i.withDefaults()
}

// ownersOf returns the meters that have the rows' identifiers, by key.
func ownersOf(ctx context.Context, tx *postgres.Tx, t tenant.ID, rows []listRow) (map[string]*Meter, error) {
	var keys []string
	for _, r := range rows {
		if r.err == nil {
			keys = append(keys, column(r.identifiers, Key)...)
		}
	}
	var found []struct {
		Meter
		MatchKey string
	}
	err := tx.NewRaw(`
		SELECT i.match_key, m.* FROM meter_identifiers i, LATERAL (SELECT * FROM meters WHERE id = i.meter_id LIMIT 1) m
		WHERE i.tenant_id = ? AND i.match_key = ANY(?)`, t, pgdialect.Array(keys)).Scan(ctx, &found)
	if err != nil {
		return nil, fmt.Errorf("find meters: %w", err)
	}
	owners := make(map[string]*Meter, len(keys))
	for i := range found {
		owners[found[i].MatchKey] = &found[i].Meter
	}
	return owners, nil
}

// meterAmong returns the row's meter, or nil if it is new.
func (r listRow) meterAmong(owners map[string]*Meter) (m *Meter, err error) {
	for _, identifier := range r.identifiers {
		owner := owners[Key(identifier)]
		if m != nil && owner != nil && owner.ID != m.ID {
			return nil, fmt.Errorf("its identifiers belong to two meters, %q and %q; if they are the same, merge them", m.Name, owner.Name)
		}
		m = cmp.Or(m, owner)
	}
	if m != nil && r.EnergyType != "" && r.EnergyType != m.EnergyType {
		return nil, fmt.Errorf("the meter %q measures %s, not %s", m.Name, m.EnergyType, r.EnergyType)
	}
	return m, nil
}

func (s *Service) enterList(ctx context.Context, tx *postgres.Tx, t tenant.ID, rows []listRow, defaults Identity, listed *Listed) error {
	owners, err := ownersOf(ctx, tx, t, rows)
	if err != nil {
		return err
	}
	var added []Meter
	var claims []claim
	for _, r := range rows {
		m, err := r.meterAmong(owners)
		if err = cmp.Or(r.err, err); err != nil {
			listed.Refused++
			remark(&listed.Problems, r.number, err.Error())
			continue
		}
		outcome := &listed.Unchanged
		switch {
		case m == nil:
			m, outcome = new(s.newMeter(t, r.or(defaults))), &listed.Added
			added = append(added, *m)
		case slices.ContainsFunc(r.identifiers, func(i string) bool { return owners[Key(i)] == nil }):
			outcome = &listed.Updated
		}
		*outcome++
		for _, identifier := range r.identifiers {
			if key := Key(identifier); owners[key] == nil {
				owners[key], claims = m, append(claims, claim{m.ID, identifier})
			}
			remark(&listed.Warnings, r.number, Doubt(identifier))
		}
		if cmp.Or(r.Name, m.Name) != m.Name || cmp.Or(r.TimeZone, m.TimeZone) != m.TimeZone {
			remark(&listed.Warnings, r.number, fmt.Sprintf("the meter is known already, and keeps its name %q and its zone %s", m.Name, m.TimeZone))
		}
	}
	granted, err := s.register(ctx, tx, t, added, claims)
	if err == nil && granted < len(claims) {
		return errRaced
	}
	return err
}
