package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Unreachable reports whether err says that the database could not be reached, or went away. A commit that
// fails so may have taken effect. The driver does not mark a broken connection as its own, so any counts.
func Unreachable(err error) bool {
	if _, refused := errors.AsType[*pgconn.ConnectError](err); refused {
		return true
	}
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.HasPrefix(pg.Code, "57P") || strings.HasPrefix(pg.Code, "08") && pg.Code != "08P01" // the last is our own mistake
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || slices.ContainsFunc([]error{io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed}, func(lost error) bool {
		return errors.Is(err, lost)
	})
}

// Persist stores what cannot be had a second time, such as the token for a single-use code. It repeats write while the
// database is unreachable, for up to a minute. The end of ctx ends that wait, but cuts no write off.
func Persist(ctx context.Context, write func(context.Context) error) error {
	for deadline := time.Now().Add(time.Minute); ; {
		err := write(context.WithoutCancel(ctx))
		if !Unreachable(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}
