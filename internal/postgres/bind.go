package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Bind is for the Conn of a bun query whose text has $1, $2 and so on in place of ?. PostgreSQL then plans it once for
// each connection, and not for each call. That suits a frequent statement whose best plan is the same for all values.
func Bind(db bun.IDB, args ...any) bun.IConn { return bound{plain(db), args} }

// Exec runs a statement with bound parameters. Unlike bun, it does not copy and escape them into the text.
func Exec(ctx context.Context, db bun.IDB, query string, args ...any) (sql.Result, error) {
	return plain(db).ExecContext(ctx, query, args...)
}

// InsertRow adds a model as a row, with bound parameters. A zero field that is nullzero becomes NULL.
func InsertRow[T any](ctx context.Context, db bun.IDB, model *T) error {
	table, row, args := rowOf(db, model)
	_, err := Exec(ctx, db, "INSERT INTO "+table+" "+strings.Replace(row, "=", "VALUES", 1), args...)
	return err
}

// UpdateRow is InsertRow for the row that has this id.
func UpdateRow[T any](ctx context.Context, db bun.IDB, id uuid.UUID, model *T) error {
	table, row, args := rowOf(db, model)
	_, err := Exec(ctx, db, "UPDATE "+table+" SET "+row+" WHERE id = $"+strconv.Itoa(len(args)+1), append(args, id)...)
	return err
}

// rowOf returns a model's table, "(a, b) = ($1, $2)" for its columns, and their values.
func rowOf[T any](db bun.IDB, model *T) (name, row string, args []any) {
	table, fields := db.Dialect().Tables().Get(reflect.TypeFor[T]()), reflect.ValueOf(model).Elem()
	columns, places, args := make([]string, len(table.Fields)), make([]string, len(table.Fields)), make([]any, len(table.Fields))
	for i, field := range table.Fields {
		columns[i], places[i] = string(field.SQLName), "$"+strconv.Itoa(i+1)
		if !field.NullZero || !field.HasZeroValue(fields) {
			args[i] = field.Value(fields).Interface()
		}
		if text, ok := args[i].(string); ok { // as bun would
			args[i] = fault.Storable(text)
		}
	}
	return string(table.SQLName), "(" + strings.Join(columns, ", ") + ") = (" + strings.Join(places, ", ") + ")", args
}

// plain returns what is under bun, which would put arguments into the text.
func plain(db bun.IDB) bun.IConn {
	switch db := db.(type) {
	case *DB:
		return db.DB.DB
	case *Tx:
		return db.Tx.Tx
	}
	panic(fmt.Sprintf("%T is neither a *postgres.DB nor a *postgres.Tx", db))
}

type bound struct {
	conn bun.IConn
	args []any
}

func (b bound) QueryContext(ctx context.Context, query string, _ ...any) (*sql.Rows, error) {
	return b.conn.QueryContext(ctx, query, b.args...)
}

func (b bound) QueryRowContext(ctx context.Context, query string, _ ...any) *sql.Row {
	return b.conn.QueryRowContext(ctx, query, b.args...)
}

func (b bound) ExecContext(ctx context.Context, query string, _ ...any) (sql.Result, error) {
	return b.conn.ExecContext(ctx, query, b.args...)
}
