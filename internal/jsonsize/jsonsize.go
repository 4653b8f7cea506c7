// Package jsonsize bounds JSON before it is parsed. A value of two bytes takes dozens in memory, so a limit on bytes is not enough.
package jsonsize

import (
	"bytes"

	"github.com/busbar-energy/busbar/internal/fault"
)

// MaxValues is the most values that one document may have.
const MaxValues = 2_000_000

// Check refuses a document with too many values. It counts them by their commas and opening brackets, also within text.
func Check(document []byte) error {
	if bytes.Count(document, []byte(","))+bytes.Count(document, []byte("["))+bytes.Count(document, []byte("{")) > MaxValues {
		return fault.New(fault.TooLarge, "the JSON has more than the limit of %d values; split it", MaxValues)
	}
	return nil
}
