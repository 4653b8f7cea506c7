package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// settings go into a new cluster's postgresql.conf, where the operator can change them.
// Failed statements are not logged, because they quote personal data.
const settings = `
# Busbar's defaults
max_connections = 300
shared_buffers = 256MB
work_mem = 16MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
timezone = 'UTC'
log_timezone = 'UTC'
log_checkpoints = off
log_error_verbosity = terse
log_min_error_statement = panic
`

// cluster is the PostgreSQL data directory at path. Its methods need the turn.
type cluster struct {
	Options
	machine machine
	path    string
}

// running reports whether any process of the server is alive. They all inherit
// a lock on the cluster's folder, which, unlike a process id, cannot go stale.
func (c cluster) running() (bool, error) {
	dir, err := os.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer lock{dir}.release()
	free, err := lock{dir}.try(exclusive)
	return !free, err
}

// launch starts the server, in a new cluster if there is none, and does not wait for it.
func (c cluster) launch(ctx context.Context) error {
	as, err := accountFor(c.path)
	if err != nil {
		return err
	}
	version, err := os.ReadFile(filepath.Join(c.path, "PG_VERSION"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	major := strings.TrimSpace(string(version))
	bin, err := c.machine.binaries(ctx, as, major, c.Options)
	if err != nil {
		return err
	}
	if major == "" {
		if err := c.create(ctx, as, bin); err != nil {
			return fmt.Errorf("create the cluster: %w", err)
		}
	}
	if err := as.adopt(c.path); err != nil {
		return err
	}
	return c.spawn(ctx, as, bin)
}

// create builds the cluster aside and renames it, so that it exists whole or not at all.
func (c cluster) create(ctx context.Context, as account, bin string) error {
	const draftPrefix = "postgres.new-"
	if err := os.Remove(c.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way and is not a PostgreSQL cluster: %w", c.path, err)
	}
	abandoned, _ := fs.Glob(os.DirFS(c.Dir), draftPrefix+"*") // the pattern is well-formed
	for _, name := range abandoned {
		_ = os.RemoveAll(filepath.Join(c.Dir, name)) // an orphaned initdb may still be writing there
	}
	draft, err := os.MkdirTemp(c.Dir, draftPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	if err := as.adopt(draft); err != nil {
		return err
	}
	if err := c.initialise(ctx, as, bin, draft); err != nil {
		return err
	}
	return os.Rename(draft, c.path)
}

func (c cluster) initialise(ctx context.Context, as account, bin, path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()

	// Byte order survives upgrades of the C library; the character classes make lower() know all letters.
	ctype := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		ctype = "en_US.UTF-8"
	}
	args := []string{"--username", superuser, "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C", "--lc-ctype", ctype}
	if c.Scratch {
		args = append(args, "--no-sync")
	}
	if out, err := as.commandIn(ctx, dir, filepath.Join(bin, "initdb"), args...).CombinedOutput(); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("initdb: %w\n%s", err, out))
	}

	conf := settings
	const lz4 = "default_toast_compression=lz4"
	if as.commandIn(ctx, dir, filepath.Join(bin, "postgres"), "-C", "port", "-c", lz4).Run() == nil {
		conf += lz4 + "\n"
	}
	file, err := os.OpenFile(filepath.Join(path, "postgresql.conf"), os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(conf)
	return errors.Join(err, file.Sync(), file.Close(), ctx.Err())
}

func (c cluster) spawn(ctx context.Context, as account, bin string) error {
	dir, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }() // not released: the lock passes to the server
	if err := poll(ctx, func() (bool, error) { return lock{dir}.try(exclusive) }); err != nil {
		return err
	}
	// PostgreSQL would mistake a reused process id for a live server. The files of a
	// server that was started by hand, and so holds no lock, are left for it to judge.
	if _, ours := c.postmaster(); ours {
		_ = os.Remove(filepath.Join(c.path, socketName+".lock"))
		_ = os.Remove(filepath.Join(c.path, "postmaster.pid"))
	}
	_ = os.Rename(c.logPath(), c.logPath()+".old") // there is none at first
	log, err := os.OpenFile(c.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	args := []string{"-h", "", "-p", port, "-k", socketDir, "-c", "unix_socket_permissions=0700"}
	if c.Scratch {
		args = append(args, "-c", "fsync=off", "-c", "full_page_writes=off")
	}
	cmd := as.commandIn(context.WithoutCancel(ctx), dir, filepath.Join(bin, "postgres"), args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	c.Log.InfoContext(ctx, "starting PostgreSQL", "cluster", c.path, "binaries", bin)
	go func() {
		if err := cmd.Wait(); err != nil {
			c.Log.Error("PostgreSQL ended", "error", err, "log", c.logPath())
		}
	}()
	return nil
}

// postmaster reads postmaster.pid, and reports whether spawn started that server.
func (c cluster) postmaster() (pid int, ours bool) {
	const pidLine, socketLine = 0, 4
	text, _ := os.ReadFile(filepath.Join(c.path, "postmaster.pid")) // no file, no server
	lines := strings.Split(string(text), "\n")
	pid, _ = strconv.Atoi(lines[pidLine])
	return pid, pid > 0 && len(lines) > socketLine && lines[socketLine] == socketDir
}

// shutDown asks for a fast shutdown, which ends sessions and writes a checkpoint, and waits for it.
func (c cluster) shutDown(ctx context.Context) error {
	var asked bool
	return poll(ctx, func() (bool, error) {
		if running, err := c.running(); !running || err != nil {
			return true, err
		}
		if pid, ours := c.postmaster(); ours && !asked {
			asked = true
			if err := syscall.Kill(pid, syscall.SIGINT); !errors.Is(err, syscall.ESRCH) {
				return false, err
			}
		}
		return false, nil
	})
}

func (c cluster) logPath() string { return c.path + ".log" }

// exitError quotes the log of a server that ended while starting.
func (c cluster) exitError() error {
	log, err := os.ReadFile(c.logPath())
	return errors.Join(fmt.Errorf("it ended at once, and %s says:\n%s", c.logPath(), log), err)
}
