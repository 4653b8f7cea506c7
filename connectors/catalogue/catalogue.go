// Package catalogue embeds the definitions of the built-in providers.
package catalogue

import "embed"

// Files holds one YAML file for each provider.
//
//go:embed *.yaml
var Files embed.FS
