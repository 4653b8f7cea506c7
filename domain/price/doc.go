// Package price owns price series: it ingests them from connections, keeps
// corrections, and serves them at any resolution and in other currencies.
// Reading a price never calls its source, and a missing price is never zero.
package price
