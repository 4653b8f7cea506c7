// Package migrations embeds the schema. A file is left alone once it is released.
package migrations

import "embed"

// Files holds the numbered SQL files.
//
//go:embed *.up.sql
var Files embed.FS
