package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/postgres/local"
	"github.com/busbar-energy/busbar/migrations"
)

// rig is a PostgreSQL server and a built busbar command, in a temporary folder.
type rig struct {
	dir, busbar string
	server      *local.Server
}

func withRig(ctx context.Context, fn func(*rig) error) (err error) {
	r := &rig{}
	if r.dir, err = os.MkdirTemp("", "busbar-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.dir)) }()
	r.busbar = filepath.Join(r.dir, "busbar")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", r.busbar, "github.com/busbar-energy/busbar/cmd/busbar").CombinedOutput(); err != nil {
		return fmt.Errorf("build busbar: %w\n%s", err, out)
	}
	if r.server, err = local.Start(ctx, local.Options{Dir: filepath.Join(r.dir, "data"), Mirror: local.NoMirror}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.server.Stop()) }()
	return fn(r)
}

// withDatabase runs fn on the emptied database, after a checkpoint, so that no run pays for the one before.
func (r *rig) withDatabase(ctx context.Context, fn func(*postgres.DB) error) error {
	db, err := postgres.Open(ctx, r.server.URL)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range []string{"DROP SCHEMA public CASCADE", "CREATE SCHEMA public", "CHECKPOINT"} {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return fn(db)
}

// install migrates a database, and returns a tenant with a key.
func install(ctx context.Context, db *postgres.DB) (t tenant.Tenant, key string, err error) {
	tenants := tenant.NewService(db, time.Now)
	if err := db.Migrate(ctx, migrations.Files); err != nil {
		return t, "", err
	}
	token, err := tenants.NewSetupToken(ctx)
	if err == nil {
		_, err = tenants.SetUp(ctx, token, "Bench", benchUser, benchPassword)
	}
	if err == nil {
		t, err = tenants.ByName(ctx, "Bench")
	}
	if err == nil {
		key, err = tenants.CreateKey(ctx, t.ID, "Bench", tenant.ReadWrite)
	}
	return t, key, err
}

const benchUser, benchPassword = "bench@example.com", "only for the benchmark"

// process is a server under test.
type process struct {
	*exec.Cmd
	url string
}

// serve starts Busbar. Its sandbox address leads nowhere, so nothing leaves loopback.
func (r *rig) serve(ctx context.Context) (*process, error) {
	return r.serveBeside(ctx, "http://127.0.0.1:1")
}

func (r *rig) serveBeside(ctx context.Context, sandbox string) (*process, error) {
	return r.start(ctx, r.busbar, "serve", "--data-dir", r.dir, "--sandbox-url", sandbox, "--no-czech-prices", "--log-level", "warn")
}

// start launches a server on the rig's database.
func (r *rig) start(ctx context.Context, command string, args ...string) (*process, error) {
	return launch(ctx, command, append(args, "--database-url", r.server.URL)...)
}

// launch starts a server on a free port, and returns once it answers.
func launch(ctx context.Context, command string, args ...string) (*process, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	_ = listener.Close() // only the free port was wanted
	p := &process{exec.CommandContext(ctx, command, append(args, "--listen", address)...), "http://" + address}
	p.Stderr = os.Stderr
	if err := p.Start(); err != nil {
		return nil, err
	}
	err = await(ctx, func() (bool, error) {
		status, _ := send(ctx, http.MethodGet, p.url+"/healthz", "", nil)
		return status != 0, nil
	})
	if err != nil {
		p.kill()
	}
	return p, err
}

// kill ends the process as kill -9 does, and returns its peak memory in MiB; 0 except on Linux. The
// figure that wait gives would not do: it can be the parent's.
func (p *process) kill() int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(line, &kib)
	_ = p.Process.Kill()
	_ = p.Wait() // it reports the signal
	return kib >> 10
}

// await calls look until it is done, for at most five minutes.
func await(ctx context.Context, look func() (bool, error)) error {
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if done, err := look(); done || err != nil {
			return err
		}
		if ctx.Err() != nil || time.Since(began) > 5*time.Minute {
			return errors.Join(errors.New("gave up waiting"), ctx.Err())
		}
	}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true, WriteBufferSize: 32 << 10}, Timeout: 2 * time.Minute}

// send returns a request's status once the whole reply is read.
func send(ctx context.Context, method, url, key string, body []byte) (int, error) {
	return exchange(ctx, method, url, key, body, io.Discard)
}

// call sends one value as JSON, and reads the reply into another. A refusal is an error.
func call(ctx context.Context, method, url, key string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	var reply bytes.Buffer
	if status, err := exchange(ctx, method, url, key, body, &reply); err != nil || status >= http.StatusMultipleChoices {
		return cmp.Or(err, fmt.Errorf("%s %s: status %d: %s", method, url, status, &reply))
	}
	return json.Unmarshal(reply.Bytes(), out)
}

func exchange(ctx context.Context, method, url, key string, body []byte, reply io.Writer) (int, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
	res, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	_, err = io.Copy(reply, res.Body)
	return res.StatusCode, err
}
