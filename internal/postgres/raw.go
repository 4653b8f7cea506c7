package postgres

import (
	"encoding/binary"
	"time"
)

// RawInt reads a bigint from its binary form. Loops over very many rows use it, where scanning would cost more than their work.
func RawInt(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) } //nolint:gosec // two's complement

// RawTime reads a timestamptz likewise.
func RawTime(b []byte) time.Time {
	const epoch = 946_684_800_000_000 // 2000-01-01 in Unix microseconds
	return time.UnixMicro(RawInt(b) + epoch).UTC()
}
