package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/configuration.md")

// TestSettingsReferenceIsCurrent keeps docs/configuration.md equal to the declarations.
func TestSettingsReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	var doc strings.Builder
	doc.WriteString("# Commands and settings\n\nA flag wins over its variable. " +
		"This page is generated: `go test ./cmd/busbar -run Reference -update`.\n")
	seen := map[string]bool{}
	for _, cmd := range newParser().Model.Children {
		fmt.Fprintf(&doc, "\n## `busbar %s`\n\n%s\n", strings.TrimSuffix(cmd.Summary(), " [flags]"), cmd.Help)
		var rows, repeated []string
		for _, f := range cmd.Flags {
			variables := strings.ReplaceAll("`"+strings.Join(f.Envs, "`, `")+"`", "``", "none")
			row := fmt.Sprintf("| `--%s` | %s | %s | %s |", f.Name, variables, f.Default, f.Help)
			if seen[row] {
				repeated = append(repeated, "`--"+f.Name+"`")
			} else {
				rows = append(rows, row)
			}
			seen[row] = true
		}
		if rows != nil {
			fmt.Fprintf(&doc, "\n| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n%s\n", strings.Join(rows, "\n"))
		}
		if repeated != nil {
			fmt.Fprintf(&doc, "\nAs above: %s.\n", strings.Join(repeated, ", "))
		}
	}
	const path = "../../docs/configuration.md"
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(doc.String()), 0o600))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, doc.String(), string(committed), "run: go test ./cmd/busbar -run Reference -update")
}
