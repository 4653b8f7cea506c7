package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

// TestMain lets the test binary stand in for the command, which spares a build.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_BUSBAR") != "" {
		main()
		return
	}
	testdb.Main(m)
}

func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), self, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "RUN_AS_BUSBAR=1", "DATABASE_URL=", "BUSBAR_POSTGRES_MIRROR=none", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// run returns a command's standard output and error, and its exit code.
func run(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := command(t, args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	_ = cmd.Run() // the exit code tells
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

type process struct {
	*exec.Cmd
	t      *testing.T
	output hub.Transcript
	ended  chan struct{}
}

// start runs a command until the test ends, and returns once its output matches pattern, with the last group of that.
func start(t *testing.T, pattern string, args ...string) (*process, string) {
	t.Helper()
	p := &process{Cmd: command(t, args...), t: t, ended: make(chan struct{})}
	p.Stdout, p.Stderr = &p.output, &p.output
	require.NoError(t, p.Start())
	go func() {
		defer close(p.ended)
		_ = p.Wait() // stop looks at the exit code
	}()
	t.Cleanup(func() { p.stop(os.Interrupt) })
	for deadline := time.After(3 * time.Minute); ; {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(p.output.String()); match != nil {
			return p, match[len(match)-1]
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.ended:
		case <-deadline:
		}
		t.Fatalf("busbar %s did not print %s:\n%s", strings.Join(args, " "), pattern, p.output.String())
	}
}

// stop sends a signal and returns the exit code.
func (p *process) stop(signal os.Signal) int {
	_ = p.Process.Signal(signal) // it may have ended already
	<-p.ended
	return p.ProcessState.ExitCode()
}
