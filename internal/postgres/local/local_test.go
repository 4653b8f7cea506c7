package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

const (
	childVariable = "LOCAL_TEST_DATA_DIR"
	// stranger is an ordinary user that every system has, and that is not PostgreSQL's account.
	stranger = 1
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childVariable); dir != "" {
		if err := playBusbar(dir); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// playBusbar prints the URL and holds the server until its input ends. It outlives Ctrl-C, as a draining Busbar does.
func playBusbar(dir string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	server, err := Start(context.Background(), scratch(dir))
	if err != nil {
		return err
	}
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Stop()
}

type child struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

// startChild runs playBusbar in a process group of its own.
func startChild(t *testing.T, dir string, adjust ...func(*exec.Cmd)) child {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), self)
	cmd.Env = append(os.Environ(), childVariable+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	for _, fn := range adjust {
		fn(cmd)
	}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	return child{cmd, input, bufio.NewReader(output)}
}

func (c child) url(t *testing.T) string {
	t.Helper()
	line, err := c.output.ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, "^postgres://", line)
	return strings.TrimSpace(line)
}

func (c child) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, c.input.Close())
	require.NoError(t, c.Wait())
}

func (c child) kill(t *testing.T) {
	t.Helper()
	require.NoError(t, c.Process.Kill())
	require.Error(t, c.Wait())
}

func scratch(dir string) Options { return Options{Dir: dir, Mirror: NoMirror, Scratch: true} }

func clusterIn(dir string) cluster { return cluster{path: filepath.Join(dir, "postgres")} }

func mustStart(t *testing.T, opts Options, m machine) *Server {
	t.Helper()
	server, err := start(t.Context(), opts, m)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server
}

// ask runs statements and returns the first value of the last one.
func ask(t *testing.T, url, statements string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close(t.Context())) }()
	results, err := conn.PgConn().Exec(t.Context(), statements).ReadAll()
	require.NoError(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func requireStopped(t *testing.T, dir string) {
	t.Helper()
	running, err := clusterIn(dir).running()
	require.NoError(t, err)
	require.False(t, running)
	require.NoFileExists(t, filepath.Join(dir, "postgres", "postmaster.pid"))
}

func installed(t *testing.T) string {
	t.Helper()
	as, err := accountFor("")
	require.NoError(t, err)
	bin, err := thisMachine().binaries(t.Context(), as, "", scratch(""))
	require.NoError(t, err)
	return bin
}

// publicDir is a temporary folder that other users can enter, unlike t.TempDir.
func publicDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "busbar-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, publicMode)) //nolint:gosec // for the server's account
	return dir
}

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

const (
	write     = "CREATE TABLE notes AS SELECT 'kept' AS note; TABLE notes"
	read      = "TABLE notes"
	startedAt = "SELECT pg_postmaster_start_time()"
)

func TestAwkwardFolderAndEnvironment(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{
		"odd characters": `a b+'"$&%ž`,
		"too long":       strings.Repeat("long, ", 30),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			private := publicDir(t)
			require.NoError(t, os.Chmod(private, dataFolderMode()))
			url := startChild(t, folder, func(cmd *exec.Cmd) {
				cmd.Dir = private
				cmd.Env = append(cmd.Env, "LC_ALL=xx_XX.ISO-8859-2", "PGPORT=1", "PGDATA=/nowhere", "PGUSER=other")
			}).url(t)

			require.Equal(t, "žluťoučký true", ask(t, url, "SELECT lower('ŽLUŤOUČKÝ') || ' ' || ('Ørsted' ILIKE 'ø%')"))
			require.Equal(t, "UTF8", ask(t, url, "SHOW server_encoding"))
			require.Equal(t, "off", ask(t, url, "SHOW jit"))
			require.Empty(t, ask(t, url, "SHOW listen_addresses"))
			require.Equal(t, "t", ask(t, url, "SELECT setting = enumvals[cardinality(enumvals)] FROM pg_settings WHERE name = 'default_toast_compression'"))
			require.Equal(t, dataFolderMode(), modeOf(t, private))
			require.Equal(t, dataFolderMode(), modeOf(t, filepath.Join(private, folder)))
			if psql, err := exec.LookPath(filepath.Join(installed(t), "psql")); err == nil {
				out, err := exec.CommandContext(t.Context(), psql, "-XAtc", "SELECT 42", url).CombinedOutput()
				require.NoError(t, err, "%s", out)
				require.Equal(t, "42\n", string(out))
			}
		})
	}
}

func TestLastOneOutStopsTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	servers := make([]*Server, 3)
	var starts errgroup.Group
	for i := range servers {
		starts.Go(func() (err error) {
			servers[i], err = Start(t.Context(), scratch(dir))
			return err
		})
	}
	last := startChild(t, dir)
	require.NoError(t, starts.Wait())
	url := last.url(t)
	ask(t, url, write)
	beside := mustStart(t, scratch(t.TempDir()), thisMachine())
	require.Equal(t, "kept", ask(t, beside.URL, write), "another folder has another database")

	for _, server := range servers {
		require.NoError(t, server.Stop())
		require.NoError(t, server.Stop())
		require.Equal(t, "kept", ask(t, server.URL, read))
	}
	last.stop(t)
	requireStopped(t, dir)

	durable := mustStart(t, Options{Dir: dir, Mirror: NoMirror}, thisMachine())
	require.Equal(t, url, durable.URL)
	require.Equal(t, "kept", ask(t, url, read))
	require.Equal(t, "on", ask(t, url, "SHOW fsync"))
}

func TestSignals(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	busbar := startChild(t, dir)
	url := busbar.url(t)
	ask(t, url, write)
	since := ask(t, url, startedAt)

	t.Log("Ctrl-C and kill -9 leave the server running, and the next Busbar takes it over")
	require.NoError(t, syscall.Kill(-busbar.Process.Pid, syscall.SIGINT))
	busbar.kill(t)
	busbar = startChild(t, dir)
	require.Equal(t, since, ask(t, busbar.url(t), startedAt))
	busbar.stop(t)
	requireStopped(t, dir)

	t.Log("everything is killed, and the server's process id goes to another process of its user")
	busbar = startChild(t, dir)
	busbar.url(t)
	busbar.kill(t)
	c := clusterIn(dir)
	pid, ours := c.postmaster()
	require.True(t, ours)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	as, err := accountFor(c.path)
	require.NoError(t, err)
	bystander := as.command(t.Context(), "sleep", "600")
	require.NoError(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Wait() })
	folder, err := os.OpenRoot(c.path)
	require.NoError(t, err)
	for _, name := range []string{"postmaster.pid", socketName + ".lock"} {
		text, err := folder.ReadFile(name)
		require.NoError(t, err)
		reused := strings.Replace(string(text), strconv.Itoa(pid), strconv.Itoa(bystander.Process.Pid), 1)
		require.NoError(t, folder.WriteFile(name, []byte(reused), 0o600))
	}
	require.NoError(t, folder.Close())
	require.Equal(t, "kept", ask(t, mustStart(t, scratch(dir), thisMachine()).URL, read))
}

func TestInterruptedFirstStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	midway := func() bool {
		found, _ := filepath.Glob(dir + "/postgres.new-*/global/pg_control")
		return len(found) > 0
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = poll(ctx, func() (bool, error) { return midway(), nil })
	}()
	_, err := Start(ctx, scratch(dir))
	require.ErrorIs(t, err, context.Canceled)
	requireStopped(t, dir)

	busbar := startChild(t, dir)
	require.Eventually(t, midway, time.Minute, time.Millisecond)
	busbar.kill(t)
	require.Equal(t, "kept", ask(t, mustStart(t, scratch(dir), thisMachine()).URL, write))
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	withFile := func(name, text string) (dir string) {
		dir = t.TempDir()
		require.NoError(t, os.Mkdir(dir+"/postgres", 0o700))
		require.NoError(t, os.WriteFile(dir+"/postgres/"+name, []byte(text), 0o600))
		return dir
	}
	dir := withFile("letter.txt", "not ours")
	_, err := Start(t.Context(), scratch(dir))
	require.ErrorContains(t, err, "is not a PostgreSQL cluster")
	require.FileExists(t, dir+"/postgres/letter.txt")

	_, err = Start(t.Context(), scratch(withFile("PG_VERSION", "99\n")))
	require.ErrorContains(t, err, "needs PostgreSQL 99")
	require.ErrorContains(t, err, installCommand("99"))

	dir = t.TempDir()
	require.NoError(t, mustStart(t, scratch(dir), thisMachine()).Stop())
	require.NoError(t, os.WriteFile(dir+"/postgres/postgresql.auto.conf", []byte("work_mem = plenty\n"), 0o600))
	_, err = Start(t.Context(), scratch(dir))
	require.ErrorContains(t, err, `"work_mem": "plenty"`)
}

func TestOtherUsers(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("only root can play another user")
	}
	home := publicDir(t)
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, exec.CommandContext(t.Context(), "install", "-m", "755", self, home+"/busbar").Run())
	require.NoError(t, os.Chown(home, stranger, stranger))
	asStranger := func(cmd *exec.Cmd) {
		cmd.Path, cmd.Dir = home+"/busbar", home
		cmd.Env = append(cmd.Env, "PATH="+installed(t)+":"+os.Getenv("PATH"))
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: stranger, Gid: stranger}
	}

	t.Log("an ordinary user starts a server; root can use the folder without taking it away")
	busbar := startChild(t, "data", asStranger)
	ask(t, busbar.url(t), write)
	busbar.stop(t)
	server := mustStart(t, scratch(home+"/data"), thisMachine())
	require.Equal(t, "kept", ask(t, server.URL, read))
	require.NoError(t, server.Stop())
	busbar = startChild(t, "data", asStranger)
	require.Equal(t, "kept", ask(t, busbar.url(t), read))
	busbar.stop(t)

	t.Log("root's copy works, and its socket is closed to others even in an open data folder")
	restored := publicDir(t)
	require.NoError(t, exec.CommandContext(t.Context(), "cp", "-r", home+"/data/postgres", restored).Run())
	require.Equal(t, "kept", ask(t, mustStart(t, scratch(restored), thisMachine()).URL, read))
	outsider := account{&syscall.Credential{Uid: stranger, Gid: stranger}}
	out, _ := outsider.command(t.Context(), "ls", filepath.Join(restored, "postgres", socketName)).CombinedOutput()
	require.Contains(t, string(out), "Permission denied")
}
