package testdb

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/busbar-energy/busbar/internal/postgres/local"
)

const serverVariable = "BUSBAR_TEST_DATABASE_URL"

// janitor waits for the end of its input, which comes however the test binary
// ends. Then it ends the server, if that still runs, and removes the folder $1.
const janitor = `read -r _
read -r pid <"$1/postgres/postmaster.pid" && kill -QUIT "$pid" && sleep 1
rm -rf "$1" || { sleep 5; rm -rf "$1"; }`

// findServer returns the URL of a database from which others can be created.
func findServer() (string, error) {
	if url := os.Getenv(serverVariable); url != "" {
		return url, nil
	}
	dir, err := os.MkdirTemp("", "busbar-testdb-")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(context.Background(), "/bin/sh", "-c", janitor, "janitor", dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // to survive Ctrl-C
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return "", err
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	teardown = append(teardown, func() error { return errors.Join(lifeline.Close(), cmd.Wait()) })

	// Tests stay off the network unless they are told where to download from.
	mirror := cmp.Or(os.Getenv("BUSBAR_POSTGRES_MIRROR"), local.NoMirror)
	own, err := local.Start(context.Background(), local.Options{Dir: dir, Mirror: mirror, Scratch: true})
	if err != nil {
		return "", err
	}
	teardown = append(teardown, own.Stop)
	return own.URL, nil
}
