// Package local runs Busbar's own PostgreSQL in the data folder, on a private
// Unix socket. Processes that use one folder share one server: the first
// starts it and the last stops it. Who is alive is read from file locks, which
// the kernel drops, so killing any of them leaves nothing to clean up by hand.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// patience bounds a start or a stop. It has to cover a download, or recovery after a crash.
const patience = 10 * time.Minute

// NoMirror is the Options.Mirror that forbids downloading PostgreSQL.
const NoMirror = "none"

// Options says where and how to run the server.
type Options struct {
	// Dir is the data folder, created if need be. The cluster is Dir/postgres.
	Dir string
	// Mirror is where PostgreSQL is downloaded from when none is installed.
	// Empty means its builders' own releases.
	Mirror string
	// Scratch turns fsync off, so a power cut can destroy the data. For tests.
	Scratch bool
	// Log defaults to silence.
	Log *slog.Logger
}

// Server is one process's hold on the running server.
type Server struct {
	// URL names the database, for pgx and psql alike. It is the same at every start.
	URL     string
	cluster cluster
	stop    func() error
}

// Start returns once the data folder's server accepts connections, creating
// and starting it if need be. The server outlives ctx: call Stop.
func Start(ctx context.Context, opts Options) (*Server, error) {
	server, err := start(ctx, opts, thisMachine())
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL in %s: %w", opts.Dir, err)
	}
	return server, nil
}

// Stop gives up the hold, and shuts the server down cleanly if it was the
// last one. Repeating it changes nothing.
func (s *Server) Stop() error { return s.stop() }

func start(ctx context.Context, opts Options, m machine) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if opts.Dir == "" {
		return nil, errors.New("no data folder was named")
	}
	var err error
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(opts.Dir, dataFolderMode()); err != nil {
		return nil, err
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	c := cluster{Options: opts, machine: m, path: filepath.Join(opts.Dir, "postgres")}
	url, err := socketURL(c.path)
	if err != nil {
		return nil, err
	}

	turn, err := c.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.release()
	hold, err := waitForLock(ctx, c.path+".users", shared)
	if err != nil {
		return nil, err
	}
	if err := c.bringUp(ctx, url); err != nil {
		return nil, errors.Join(err, c.leave(context.WithoutCancel(ctx), hold))
	}
	return &Server{URL: url, cluster: c, stop: sync.OnceValue(func() error {
		turn, err := c.takeTurn(context.Background())
		if err != nil {
			hold.release()
			return fmt.Errorf("stop PostgreSQL: %w", err)
		}
		defer turn.release()
		return c.leave(context.Background(), hold)
	})}, nil
}

// takeTurn lets one process at a time start, join, leave or stop the server.
func (c cluster) takeTurn(ctx context.Context) (lock, error) {
	return waitForLock(ctx, c.path+".lock", exclusive)
}

// bringUp waits until the server answers, and launches it, once, when none of its processes is left.
func (c cluster) bringUp(ctx context.Context, url string) error {
	var launched bool
	var refusal error
	err := poll(ctx, func() (bool, error) {
		var conn *pgconn.PgConn
		if conn, refusal = pgconn.Connect(ctx, url); refusal == nil {
			return true, conn.Close(ctx)
		}
		// Class 57 means that the server is on its way up or down. Other answers will not change.
		if pg, ok := errors.AsType[*pgconn.PgError](refusal); ok && !strings.HasPrefix(pg.Code, "57") {
			return false, refusal
		}
		if running, err := c.running(); running || err != nil {
			return false, err
		}
		if launched {
			return false, c.exitError()
		}
		launched = true
		return false, c.launch(ctx)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(err, refusal)
	}
	return err
}

// leave releases hold, and shuts the server down unless another process holds it too.
func (c cluster) leave(ctx context.Context, hold lock) error {
	defer hold.release()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last, err := hold.try(exclusive)
	if last {
		err = c.shutDown(ctx)
	}
	if err != nil {
		return fmt.Errorf("stop PostgreSQL: %w", err)
	}
	return nil
}
