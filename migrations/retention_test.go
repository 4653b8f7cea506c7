package migrations

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryTableHasARetentionRule(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/operations.md")
	require.NoError(t, err)
	_, rules, _ := strings.Cut(string(manual), "\n## Retention\n")
	names, err := fs.Glob(Files, "*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		schema, err := fs.ReadFile(Files, name)
		require.NoError(t, err)
		for _, table := range regexp.MustCompile(`(?i)CREATE (?:UNLOGGED )?TABLE (?:IF NOT EXISTS )?(\w+)`).FindAllSubmatch(schema, -1) {
			assert.True(t, strings.Contains(rules, "`"+string(table[1])+"`"), "say under Retention in docs/operations.md how long the rows of %s are kept", table[1])
		}
	}
}
