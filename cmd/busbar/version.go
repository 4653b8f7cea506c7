package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by .ci/release. Other builds go by what Go recorded.
var version string

type versionCommand struct{}

func (versionCommand) Run() error { //nolint:unparam // kong wants an error
	build, _ := debug.ReadBuildInfo() // every build in a module has it
	fmt.Printf("busbar %s %s/%s %s\n", cmp.Or(version, build.Main.Version), runtime.GOOS, runtime.GOARCH, runtime.Version())
	return nil
}
