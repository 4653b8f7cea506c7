package event

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/jsonrule"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	maxDefinitions = 500 // of one tenant
	maxVersions    = 100
)

// Definition is a type of event: built in, or one tenant's own.
type Definition struct {
	bun.BaseModel `bun:"table:event_definitions"`

	ID          uuid.UUID `bun:",pk"`
	TenantID    tenant.ID
	Name        string
	Topic       string // the alias
	Description string
	Version     int // the newest

	BuiltIn  bool      `bun:"-"`
	Versions []Version `bun:"-"` // newest first; not in a list
}

// Version is one schema of a definition. It never changes.
type Version struct {
	Version   int
	Schema    json.RawMessage
	CreatedAt time.Time // zero if built in
}

// topicName leaves room for a prefix and a suffix within Kafka's 249 characters.
var topicName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

var eddieName = regexp.MustCompile(`^(eddie|ep|fw)\.`)

// folded is the same for names that Kafka, or a destination's list of types, would confuse.
func folded(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", ".") }

func checkName(checks *fault.Checks, field, name string) {
	checks.Require(topicName.MatchString(name), field, "must be 1 to 100 of A-Z, a-z, 0-9, dots, hyphens and underscores, and begin with a letter or digit")
	name = folded(name)
	checks.Require(!strings.HasSuffix(name, ".dlt"), field, "must not end in .DLT, which marks dead letters")
	checks.Require(!eddieName.MatchString(name), field, "must not begin with eddie., ep. or fw., as EDDIE's topics do")
	taken := false
	for builtInName, b := range builtIns {
		taken = taken || name == folded(builtInName) || name == folded(b.topic)
	}
	checks.Require(!taken, field, "is taken by a built-in type or topic")
}

// Definitions returns the tenant's own types and then the built-in ones, each by name.
func (l *Log) Definitions(ctx context.Context, t tenant.ID) (all []Definition, err error) {
	if err := l.db.NewSelect().Model(&all).Where("tenant_id = ?", t).Order("name").Scan(ctx); err != nil {
		return nil, fmt.Errorf("list event definitions: %w", err)
	}
	own := len(all)
	for name, b := range builtIns {
		all = append(all, b.definition(name))
	}
	slices.SortFunc(all[own:], func(a, b Definition) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// Definition returns a type with all its versions. Another tenant's is NotFound.
func (l *Log) Definition(ctx context.Context, t tenant.ID, name string) (Definition, error) {
	if b, ok := builtIns[name]; ok {
		d := b.definition(name)
		d.Versions = []Version{{Version: d.Version, Schema: b.schema()}}
		return d, nil
	}
	d, err := ownDefinition(ctx, l.db.NewSelect(), t, name)
	if err != nil {
		return d, err
	}
	err = l.db.NewRaw("SELECT version, schema, created_at FROM event_schemas WHERE definition_id = ? AND version <= ? ORDER BY version DESC", d.ID, d.Version).Scan(ctx, &d.Versions)
	return d, err
}

func ownDefinition(ctx context.Context, q *bun.SelectQuery, t tenant.ID, name string) (d Definition, err error) {
	err = q.Model(&d).Where("tenant_id = ?0 AND lower(name) = lower(?1) AND name = ?1", t, fault.Storable(name)).Scan(ctx)
	return d, postgres.Found(err, "event type")
}

// AddDefinition defines a type of the tenant's own by its name, description and topic, which is the name by default.
func (l *Log) AddDefinition(ctx context.Context, t tenant.ID, d Definition, schema []byte) (Definition, error) {
	d.ID, d.TenantID, d.Version = postgres.NewID(), t, 1
	var checks fault.Checks
	checkName(&checks, "name", d.Name)
	if d.Topic != "" {
		checkName(&checks, "topic", d.Topic)
	}
	d.Topic = cmp.Or(d.Topic, d.Name)
	checks.Optional("description", d.Description, 500)
	_, flaw := jsonrule.Compile(schema)
	checks.Require(flaw == nil, "schema", "%v", flaw)
	if err := checks.Err(); err != nil {
		return d, err
	}
	err := l.db.InTx(ctx, func(tx *postgres.Tx) error {
		if full, err := tx.NewSelect().Table("event_definitions").Where("tenant_id = ?", t).Offset(maxDefinitions - 1).Exists(ctx); full || err != nil {
			return cmp.Or(err, fault.New(fault.Conflict, "a tenant may define %d types of event", maxDefinitions))
		}
		if _, err := tx.NewInsert().Model(&d).Exec(ctx); postgres.IsDuplicate(err) {
			return fault.OnField(fault.Conflict, "name", "a type of this name is already defined")
		} else if err != nil {
			return err
		}
		return l.addSchema(ctx, tx, d, schema)
	})
	if err != nil {
		return d, err
	}
	return l.Definition(ctx, t, d.Name)
}

// AddVersion gives one of the tenant's own types its next schema, unless that could break a reader of the earlier ones.
func (l *Log) AddVersion(ctx context.Context, t tenant.ID, name string, schema []byte) (Definition, error) {
	if _, ok := builtIns[name]; ok {
		return Definition{}, fault.New(fault.Conflict, "a built-in type cannot be changed")
	}
	next, flaw := jsonrule.Compile(schema)
	err := l.db.InTx(ctx, func(tx *postgres.Tx) error {
		d, err := ownDefinition(ctx, tx.NewSelect().For("NO KEY UPDATE"), t, name)
		switch {
		case err != nil:
			return err
		case flaw != nil:
			return fault.OnField(fault.Invalid, "schema", "schema: %v", flaw)
		case d.Version == maxVersions:
			return fault.New(fault.Conflict, "a type may have %d versions", maxVersions)
		}
		last, err := l.compiled(ctx, tx, d.ID, d.Version)
		if err != nil {
			return err
		}
		// Each version allows no more than the one before, so the last stands for all.
		var places []string
		for _, broken := range next.Breaks(last) {
			places = append(places, "data"+broken.Place+": "+broken.Message)
		}
		if places != nil {
			return fault.OnField(fault.Conflict, "schema", "this would break readers of version %d: %s", d.Version, strings.Join(places, "; "))
		}
		d.Version++
		if _, err := tx.NewUpdate().Model(&d).Column("version").WherePK().Exec(ctx); err != nil {
			return err
		}
		return l.addSchema(ctx, tx, d, schema)
	})
	if err != nil {
		return Definition{}, err
	}
	return l.Definition(ctx, t, name)
}

func (l *Log) addSchema(ctx context.Context, tx *postgres.Tx, d Definition, schema []byte) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO event_schemas VALUES (?, ?, ?, ?)", d.ID, d.Version, string(schema), l.now())
	return err
}
