package event

import (
	"context"
	"fmt"
	"sync"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/jsonrule"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const cachedSchemas = 1000

type versionID struct {
	definition uuid.UUID
	version    int
}

// schemaCache never goes stale, as a version never changes.
type schemaCache struct {
	sync.Mutex
	all map[versionID]*jsonrule.Schema
}

func (l *Log) compiled(ctx context.Context, db bun.IDB, definition uuid.UUID, version int) (*jsonrule.Schema, error) {
	id := versionID{definition, version}
	l.schemas.Lock()
	schema := l.schemas.all[id]
	l.schemas.Unlock()
	if schema != nil {
		return schema, nil
	}
	var text string
	if err := db.NewRaw("SELECT schema FROM event_schemas WHERE definition_id = ? AND version = ?", definition, version).Scan(ctx, &text); err != nil {
		return nil, postgres.Found(err, "schema")
	}
	schema, flaw := jsonrule.Compile([]byte(text))
	if flaw != nil {
		return nil, fmt.Errorf("compile a stored schema: %w", flaw)
	}
	l.schemas.Lock()
	defer l.schemas.Unlock()
	if l.schemas.all == nil || len(l.schemas.all) == cachedSchemas {
		l.schemas.all = map[versionID]*jsonrule.Schema{}
	}
	l.schemas.all[id] = schema
	return schema, nil
}

// lookUp returns a definition without its versions.
func lookUp(ctx context.Context, db bun.IDB, t tenant.ID, name string) (Definition, error) {
	if b, ok := builtIns[name]; ok {
		return b.definition(name), nil
	}
	return ownDefinition(ctx, db.NewSelect(), t, name)
}

func (l *Log) meets(ctx context.Context, db bun.IDB, d Definition, version int, payload any) error {
	if d.BuiltIn {
		return invalid(builtIns[d.Name].compiled().Check(payload)...)
	}
	schema, err := l.compiled(ctx, db, d.ID, version)
	if err != nil {
		return err
	}
	return invalid(schema.Check(payload)...)
}

// invalid returns a fault that names the flawed members of a payload, or nil.
func invalid(flaws ...*jsonrule.FlawError) error {
	var checks fault.Checks
	for _, flaw := range flaws {
		checks.Require(false, fault.Storable(fmt.Sprintf("data%.200s", flaw.Place)), "%s", fault.Storable(flaw.Message))
	}
	return checks.Err()
}

// Check returns an Invalid fault unless data meets the newest version of this type. Without a definition, any JSON does.
func (l *Log) Check(ctx context.Context, t tenant.ID, kind string, data []byte) error {
	payload, flaw := jsonrule.Parse(data)
	if flaw != nil {
		return invalid(flaw)
	}
	d, err := lookUp(ctx, l.db, t, kind)
	if fault.KindOf(err) == fault.NotFound {
		return nil
	} else if err != nil {
		return err
	}
	return l.meets(ctx, l.db, d, d.Version, payload)
}
