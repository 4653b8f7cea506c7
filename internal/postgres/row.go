package postgres

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/busbar-energy/busbar/internal/fault"
)

// InsertRow adds a model as a row, as Later would. A zero field that is nullzero becomes NULL.
func InsertRow[T any](ctx context.Context, db bun.IDB, model *T) error {
	texts, values := rowOf(db, model)
	return Later(ctx, db, texts.insert, values...)
}

// InsertRows adds all of the models or none.
func InsertRows[T any](ctx context.Context, db *DB, models []T) error {
	if len(models) == 1 {
		return InsertRow(ctx, db, &models[0])
	}
	_, err := db.NewInsert().Model(&models).Returning("NULL").Exec(ctx)
	return err
}

// UpdateRow is InsertRow for the row that has this id.
func UpdateRow[T any](ctx context.Context, db bun.IDB, id uuid.UUID, model *T) error {
	texts, values := rowOf(db, model)
	return Later(ctx, db, texts.update, append(values, id)...)
}

// LogRow adds a model as a row unless it is there, and does so Lazily.
func LogRow[T any](ctx context.Context, db *DB, model *T) error {
	texts, values := rowOf(db, model)
	return Later(ctx, db, texts.log, values...)
}

// rowTexts are the statements that write a table's rows.
type rowTexts struct{ insert, update, log string }

var textsByType sync.Map

func textsOf(table *schema.Table) rowTexts {
	if known, ok := textsByType.Load(table.Type); ok {
		return known.(rowTexts)
	}
	var names, numbers []string
	for i, field := range table.Fields {
		names, numbers = append(names, string(field.SQLName)), append(numbers, "$"+strconv.Itoa(i+1))
	}
	name, columns, places := string(table.SQLName), strings.Join(names, ", "), strings.Join(numbers, ", ")
	texts := rowTexts{
		insert: fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", name, columns, places),
		update: fmt.Sprintf("UPDATE %s SET (%s) = (%s) WHERE id = $%d", name, columns, places, len(names)+1),
		log:    fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s ON CONFLICT DO NOTHING", name, columns, places, Lazily),
	}
	textsByType.Store(table.Type, texts)
	return texts
}

func rowOf[T any](db bun.IDB, model *T) (rowTexts, []any) {
	table, fields := db.Dialect().Tables().Get(reflect.TypeFor[T]()), reflect.ValueOf(model).Elem()
	values := make([]any, len(table.Fields), len(table.Fields)+1)
	for i, field := range table.Fields {
		if !field.NullZero || !field.HasZeroValue(fields) {
			values[i] = plainValue(field.Value(fields))
		}
	}
	return textsOf(table), values
}

// plainValue drops the name of a text's or a number's type, for which pgx would search for an encoding each time.
func plainValue(v reflect.Value) any {
	value := v.Interface()
	switch {
	case spelled(value):
	case v.Kind() == reflect.String:
		return fault.Storable(v.String()) // as bun would
	case v.CanInt():
		return v.Int()
	}
	return value
}
