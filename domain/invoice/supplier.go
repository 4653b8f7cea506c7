package invoice

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"golang.org/x/text/unicode/norm"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Supplier is one issuer of invoices, under all its names. The first invoice that names it makes it.
type Supplier struct {
	bun.BaseModel `bun:"table:suppliers" json:"-"`

	ID             uuid.UUID `bun:",pk" json:"id"`
	TenantID       tenant.ID `json:"-"`
	Name           string    `json:"name"`
	VATID          string    `bun:"vat_id" json:"vatId"`
	RegistrationID string    `json:"registrationId"`
	Aliases        []string  `bun:",array" json:"aliases" doc:"Its other names"`
	Patterns       []string  `bun:",array" json:"patterns" doc:"Where its text states what its format has no field for, such as: period {start} - {end}"`
	Keys           []string  `bun:",array" json:"-"`
}

const maxAliases = 100

// bare keeps only letters and digits, in lower case and without accents.
func bare(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(text))
}

// numberKey is what all spellings of an invoice's number have in common.
func numberKey(number string) string {
	return strings.ToLower(strings.Join(strings.Fields(number), ""))
}

// national returns a VAT or registration number without a leading country code, and without the zeros that spreadsheets drop.
// In many countries, what is left of the one is the other.
func national(id string) string {
	return strings.TrimLeft(strings.TrimLeftFunc(bare(id), unicode.IsLetter), "0")
}

// keys returns what a party can be looked up by, the best first.
func (p Party) keys() (keys []string) {
	for _, key := range []string{"id " + national(p.VATID), "id " + national(p.RegistrationID), "name " + bare(p.Name)} {
		if !strings.HasSuffix(key, " ") {
			keys = append(keys, key)
		}
	}
	return keys
}

// is reports whether the supplier, found under a key, can be the party. Numbers that differ outweigh a name.
func (s *Supplier) is(p Party, key string) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	vatDiffers, numberDiffers := differ(national(s.VATID), national(p.VATID)), differ(national(s.RegistrationID), national(p.RegistrationID))
	if strings.HasPrefix(key, "name ") {
		return !vatDiffers && !numberDiffers
	}
	if key != "id "+national(p.VATID) && vatDiffers { // registers overlap: each German court has an HRB 1234
		return slices.Contains(s.Keys, "name "+bare(p.Name))
	}
	if key != "id "+national(s.VATID) && key != "id "+national(s.RegistrationID) { // a further number, learnt or merged
		return true
	}
	return !differ(country(s.VATID), country(p.VATID)) || !numberDiffers && s.RegistrationID != "" && p.RegistrationID != ""
}

var countryPrefix = regexp.MustCompile(`^[a-z]{2}`)

func country(vatID string) string { return countryPrefix.FindString(bare(vatID)) }

// learn adds what a party says of the supplier, and reports whether that is new.
func (s *Supplier) learn(p Party) bool {
	before := *s
	s.Name, s.VATID, s.RegistrationID = cmp.Or(s.Name, p.Name), cmp.Or(s.VATID, p.VATID), cmp.Or(s.RegistrationID, p.RegistrationID)
	for _, key := range p.keys() {
		if slices.Contains(s.Keys, key) || len(s.Keys) > 2*maxAliases {
			continue
		}
		if s.Keys = append(s.Keys, key); strings.HasPrefix(key, "name ") && s.Name != p.Name {
			s.Aliases = append(s.Aliases, p.Name)
		}
	}
	return len(s.Keys) > len(before.Keys) || s.party() != before.party()
}

// KnownAs reports whether text is one of the supplier's names or numbers.
func (s *Supplier) KnownAs(text string) bool {
	return slices.ContainsFunc(Party{Name: text, VATID: text}.keys(), func(key string) bool { return slices.Contains(s.Keys, key) })
}

func (s *Supplier) party() Party { return Party{s.Name, s.VATID, s.RegistrationID} }

// Label returns the name that pages show.
func (p Party) Label() string { return cmp.Or(p.Name, p.VATID, p.RegistrationID) }

// Label returns the name that pages show.
func (s Supplier) Label() string { return s.party().Label() }

// Supplier returns one supplier. Another tenant's is NotFound.
func (s *Service) Supplier(ctx context.Context, t tenant.ID, id uuid.UUID) (Supplier, error) {
	return getSupplier(ctx, s.db, t, id)
}

func getSupplier(ctx context.Context, db bun.IDB, t tenant.ID, id uuid.UUID) (supplier Supplier, err error) {
	err = db.NewSelect().Model(&supplier).Where("tenant_id = ? AND id = ?", t, id).Scan(ctx)
	return supplier, postgres.Found(err, "supplier")
}

// Suppliers returns the tenant's suppliers by name.
func (s *Service) Suppliers(ctx context.Context, t tenant.ID) (all []Supplier, err error) {
	err = s.db.NewSelect().Model(&all).Where("tenant_id = ?", t).OrderExpr("lower(name), id").Scan(ctx)
	return all, err
}

// EditSupplier replaces a supplier's names, numbers and patterns, and applies the patterns to its invoices.
// A name or number by which another supplier would be found is a Conflict: merge the two instead.
func (s *Service) EditSupplier(ctx context.Context, t tenant.ID, edit Supplier) (out Supplier, err error) {
	var checks fault.Checks
	checks.Text("name", edit.Name, 300)
	checks.Optional("vatId", edit.VATID, 60)
	checks.Optional("registrationId", edit.RegistrationID, 60)
	checks.Optional("aliases", strings.Join(edit.Aliases, ""), 300*maxAliases)
	checks.Require(len(edit.Aliases) <= maxAliases, "aliases", "must be at most %d", maxAliases)
	out = Supplier{ID: edit.ID, TenantID: t, Patterns: checkPatterns(&checks, edit.Patterns), Keys: []string{}}
	if err := checks.Err(); err != nil {
		return out, err
	}
	out.learn(Party{strings.TrimSpace(edit.Name), strings.TrimSpace(edit.VATID), strings.TrimSpace(edit.RegistrationID)})
	for _, alias := range edit.Aliases {
		out.learn(Party{Name: strings.TrimSpace(alias)})
	}
	return out, s.inLedger(ctx, t, func(l *ledger) error {
		old, err := getSupplier(ctx, l.tx, t, edit.ID)
		if err != nil {
			return err
		}
		if out.VATID == old.VATID && out.RegistrationID == old.RegistrationID { // further numbers that it learnt stay
			out.Keys = append(out.Keys, slices.DeleteFunc(slices.Clone(old.Keys), func(key string) bool { return !strings.HasPrefix(key, "id ") || slices.Contains(out.Keys, key) })...)
		}
		if err := l.loadSuppliers(ctx, out.Keys); err != nil {
			return err
		}
		for _, key := range out.Keys {
			for _, other := range l.suppliers[key] {
				if other.ID != out.ID && !slices.Contains(old.Keys, key) && other.is(out.party(), key) {
					return fault.New(fault.Conflict, "%s is already known by this name or number; merge the two suppliers instead", other.Label())
				}
			}
		}
		l.changedSuppliers[out.ID] = &out
		if slices.Equal(old.Patterns, out.Patterns) {
			return nil
		}
		return l.revisit(ctx, func(inv *Invoice) { inv.read(out.Patterns) }, "supplier_id = ?", out.ID)
	})
}

// MergeSuppliers makes two suppliers one. Invoices that then repeat each other are folded or flagged.
func (s *Service) MergeSuppliers(ctx context.Context, t tenant.ID, from, into uuid.UUID) error {
	if from == into {
		return fault.OnField(fault.Invalid, "into", "a supplier cannot be merged into itself")
	}
	return s.inLedger(ctx, t, func(l *ledger) error {
		gone, err := getSupplier(ctx, l.tx, t, from)
		if err != nil {
			return err
		}
		kept, err := getSupplier(ctx, l.tx, t, into)
		if err != nil {
			return err
		}
		kept.learn(gone.party())
		for _, alias := range gone.Aliases {
			kept.learn(Party{Name: alias})
		}
		kept.Keys = slices.Compact(slices.Sorted(slices.Values(append(kept.Keys, gone.Keys...))))
		kept.Patterns, l.changedSuppliers[into] = append(kept.Patterns, gone.Patterns...), &kept
		if err := l.revisit(ctx, func(inv *Invoice) { inv.SupplierID = into }, "supplier_id = ?", from); err != nil {
			return err
		}
		_, err = l.tx.ExecContext(ctx, `
			WITH rest AS (UPDATE invoices SET supplier_id = ?1 WHERE supplier_id = ?0) DELETE FROM suppliers WHERE id = ?0`, from, into)
		return err
	})
}
