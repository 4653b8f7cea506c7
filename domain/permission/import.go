package permission

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

// Importer is a region whose imported permissions need more than what a customer enters.
type Importer interface {
	// ImportFields returns the further values, which Confirm gets in Access.Input.Values.
	ImportFields() []connection.Field
}

// importFields returns what a row must hold for a region.
func importFields(region Region) []connection.Field {
	fields := region.Info().Fields
	if importer, ok := region.(Importer); ok {
		fields = slices.Concat(fields, importer.ImportFields())
	}
	if region.Info().SharedAccess && !slices.ContainsFunc(fields, func(f connection.Field) bool { return columnOf(f) == "meteringPoint" }) {
		fields = slices.Concat(fields, []connection.Field{{Name: "meteringPoint"}})
	}
	return fields
}

// ImportResult says what became of a row.
type ImportResult string

// The results.
const (
	RowCreated ImportResult = "created"
	RowRepeat  ImportResult = "repeat"
	RowFailed  ImportResult = "failed"
)

// ImportedRow is what became of one row of a file.
type ImportedRow struct {
	Row      int          `json:"row" doc:"Its number in the sheet, or its place in the JSON list, from 1"`
	Result   ImportResult `json:"result" enum:"created,repeat,failed"`
	ID       uuid.UUID    `json:"permissionId,omitzero" required:"false"`
	FormerID string       `json:"formerPermissionId,omitempty"`
	Status   Status       `json:"status,omitempty"`
	Error    string       `json:"error,omitempty"`
}

// Imported reports whether the permission was given elsewhere, and brought in by Import.
func (p *Permission) Imported() bool { return p.ImportKey != uuid.Nil }

// Import takes over permissions that customers gave elsewhere, from a CSV, XLSX or JSON file. Each is then confirmed
// with its region like any other. A faulty row stops no other, and a row that was imported before changes nothing, unless it was never confirmed.
func (s *Service) Import(ctx context.Context, t tenant.ID, file []byte) ([]ImportedRow, error) {
	rows, err := readImport(file, s.importColumns())
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fault.OnField(fault.Invalid, "file", "the file holds no permissions")
	}
	needs, err := s.Needs(ctx, t)
	if err != nil {
		return nil, err
	}
	targets, err := s.deps.Connections.Targets(ctx, t)
	if err != nil {
		return nil, err
	}
	results := make([]ImportedRow, len(rows))
	for i, row := range rows {
		result := RowFailed
		p, values, err := s.readRow(row, needs, targets)
		if err == nil {
			result, err = s.takeOver(ctx, &p, values)
		}
		switch {
		case err == nil:
			results[i] = ImportedRow{Row: row.number, Result: result, ID: p.ID, FormerID: p.FormerID, Status: p.Status}
		case fault.KindOf(err) == fault.Internal:
			return nil, err
		default:
			results[i] = ImportedRow{Row: row.number, Result: RowFailed, Error: err.Error()}
		}
	}
	return results, nil
}

// readRow returns the permission that a row describes, yet to be created, and its region's values.
func (s *Service) readRow(row importRow, needs []Need, targets []*connection.Target) (p Permission, values connection.Values, err error) {
	checks, cells := &row.checks, row.cells
	if err := checks.Err(); err != nil {
		return p, nil, err
	}
	checkCustomer(checks, cells["connectionId"])
	checks.Optional("permissionId", cells["permissionId"], 64)
	n := slices.IndexFunc(needs, func(n Need) bool { return strings.EqualFold(n.ID.String(), cells["dataNeedId"]) })
	checks.Require(n >= 0, "dataNeedId", "must be the id of one of your data needs")
	c := slices.IndexFunc(targets, func(c *connection.Target) bool {
		named := strings.EqualFold(c.Name, cells["connection"]) || strings.EqualFold(c.ID.String(), cells["connection"])
		return named && c.Enabled && !c.Provider.Retired && s.info(c.ProviderID).ID != ""
	})
	checks.Require(c >= 0, "connection", "must be the name or id of one of your enabled grid connections")
	if err := checks.Err(); err != nil {
		return p, nil, err
	}
	need, target := needs[n], targets[c]
	region, err := s.Region(target.ProviderID)
	if err != nil {
		return p, nil, err
	}
	info, today, entered := InfoOf(region), s.Today(), connection.Values{}
	for _, f := range importFields(region) {
		entered[f.Name] = cells[columnOf(f)]
	}
	values = connection.Fill(checks, importFields(region), entered)
	var days Timeframe
	if need.Spec.Type == HistoricalData {
		zone := calendar.ZoneOrUTC(cmp.Or(target.Settings["timeZone"], info.Zone))
		days = Timeframe{row.day("start", zone), row.day("end", zone)}
		// An old consent often reaches further than the region can be asked for today.
		need.Spec.Duration = &Duration{Type: Absolute, Start: string(max(days.Start, today.Add(info.EarliestStart))), End: string(min(days.End, today.Add(info.LatestEnd)))}
	}
	if err := checks.Err(); err != nil {
		return p, nil, err
	}
	offer := Offer{Calculation: need.Calculate(info, today), Connection: target, Region: info}
	if err := offer.refusal(need, info.ID); err != nil {
		return p, nil, err
	}
	p = offer.permission(need, cells["connectionId"])
	if values, err = s.validate(values, p.Terms); err != nil {
		return p, nil, err
	}
	// Secrets stay out of the key: tokens change from one export to the next.
	identity := fmt.Append(nil, need.ID, target.ID, days)
	for _, f := range importFields(region) {
		if !f.Secret() && !f.Optional {
			identity = append(identity, "\x00"+values[f.Name]...)
		}
	}
	p.FormerID, p.ImportKey = cells["permissionId"], uuid.NewHash(sha256.New(), p.TenantID, identity, 8)
	return p, values, nil
}

// takeOver stores an imported permission as one whose customer has answered, due to be confirmed. For a repeat, it makes p the earlier one.
func (s *Service) takeOver(ctx context.Context, p *Permission, values connection.Values) (result ImportResult, err error) {
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", "import "+p.TenantID.String()); err != nil {
			return fmt.Errorf("lock imports: %w", err)
		}
		var earlier Permission
		err := tx.NewSelect().Model(&earlier).Where("tenant_id = ? AND status NOT IN (?, ?, ?)", p.TenantID, Invalid, Rejected, TimedOut).
			Where("(customer = ? AND import_key = ?) OR (former_id = ? AND former_id <> '')", p.Customer, p.ImportKey, p.FormerID).Order("id").Limit(1).Scan(ctx)
		switch {
		case err == nil && (earlier.ImportKey != p.ImportKey || earlier.Customer != p.Customer):
			return fault.New(fault.Conflict, "permissionId: was imported before, with other details or for a customer who has been erased")
		case err == nil:
			*p, result = earlier, RowRepeat
			return nil
		case !errors.Is(err, sql.ErrNoRows):
			return fmt.Errorf("look for an earlier import: %w", err)
		}
		c := &change{Permission: p, tx: tx, now: s.now()}
		if err := errors.Join(c.move(Created, "Imported."), c.move(Validated, ""), c.move(Sent, "")); err != nil {
			return err
		}
		c.DueAt, c.Progress.Answered, result = c.now, true, RowCreated
		return errors.Join(s.commit(ctx, c), inputs.Put(ctx, s.deps.Connections.Vault, tx, p.ID, Input{secret.NewToken(), values}))
	})
	return result, err
}

// importedSince returns the time at which an imported consent counts as given. On its own account a tenant vouches
// for it, so its age raises no doubt. On the operator's, it could be anybody's, and so counts as older than any request.
func importedSince(target *connection.Target) time.Time {
	if target.Lent() {
		return time.Unix(0, 0)
	}
	return time.Time{}
}
