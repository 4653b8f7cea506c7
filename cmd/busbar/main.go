// Busbar is the hub where an energy service company's outside data arrives.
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
	Serve         serveCommand         `cmd:"" help:"Run Busbar."`
	Demo          demoCommand          `cmd:"" help:"Run Busbar with the sandbox and sample data."`
	Sandbox       sandboxCommand       `cmd:"" help:"Run the stand-ins for outside systems alone."`
	Inspect       inspectCommand       `cmd:"" help:"Decode a payload and print it as JSON."`
	Import        importCommand        `cmd:"" help:"Decode files and store them."`
	CreateKey     createKeyCommand     `cmd:"" help:"Create an API key and print it."`
	ResetPassword resetPasswordCommand `cmd:"" help:"Give a user a new random password and end their sessions."`
	RotateKey     rotateKeyCommand     `cmd:"" help:"Encrypt all credentials with a new key."`
	Backup        backupCommand        `cmd:"" help:"Write a snapshot of the database to a file, also while Busbar runs."`
	Restore       restoreCommand       `cmd:"" help:"Fill an empty database from a backup."`
	Version       versionCommand       `cmd:"" help:"Print the version."`
}

func newParser() *kong.Kong {
	return kong.Must(&commands{}, kong.Name("busbar"), kong.DefaultEnvars("BUSBAR"), kong.Vars{"types": payloadTypes()},
		kong.Description("The hub for consent, meter data and other outside energy data."),
		kong.ConfigureHelp(kong.HelpOptions{NoExpandSubcommands: true}))
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	parser, args := newParser(), os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "busbar:", err)
		os.Exit(1)
	}
}
