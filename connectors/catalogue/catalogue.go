// Package catalogue embeds the definitions of the built-in providers.
package catalogue

import "embed"

// Files holds one YAML file for each provider.
//
//go:embed *.yaml
var Files embed.FS

// Example is the definition that the operator's editor starts from. The sandbox plays it at /example-market/api.
//
//go:embed example/market.yaml
var Example string

// ExampleSupplier is the editor's start for a supplier. The sandbox plays it at /example-supplier/api.
//
//go:embed example/supplier.yaml
var ExampleSupplier string
