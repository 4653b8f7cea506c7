// Command busbar-bench measures Busbar beside plain baselines, in one run and on one PostgreSQL with fsync on.
// Run it from a checkout. It reaches loopback only, and removes its data when it ends.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Push     pushCommand     `cmd:"" default:"withargs" help:"Pushed readings against a handler that COPYs a row for each."`
	Costs    costsCommand    `cmd:"" help:"The cost page of a tenant against a join over a row for each reading."`
	Status   statusCommand   `cmd:"" help:"Finding permissions by status through the API against a window view over their events."`
	Consents consentsCommand `cmd:"" help:"Whole consents against pgbench's single-row inserts."`
	Wide     wideCommand     `cmd:"" help:"Every page, route and command at the usual size and at ten times it."`
	Bare     bareCommand     `cmd:"" hidden:""`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := kong.Parse(&commands{}, kong.BindTo(ctx, (*context.Context)(nil))).Run()
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "busbar-bench:", err)
		os.Exit(1)
	}
}
