package event

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/minio/minlz"
)

// What is stored compressed is MinLZ blocks, each behind its length as a uvarint. Nearly always there is one.

func compress(data []byte, level int) (stored []byte, err error) {
	room := borrowBuffer()
	defer buffers.Put(room)
	for part := range slices.Chunk(data, minlz.MaxBlockSize) {
		room.Grow(minlz.MaxEncodedLen(len(part)))
		block, err := minlz.Encode(room.AvailableBuffer(), part, level)
		if err != nil {
			return nil, err
		}
		stored = append(binary.AppendUvarint(stored, uint64(len(block))), block...)
	}
	return stored, nil
}

var errDamaged = errors.New("compressed data is damaged")

// decompress appends to data.
func decompress(data, stored []byte) ([]byte, error) {
	for len(stored) > 0 {
		length, n := binary.Uvarint(stored)
		if n <= 0 || length > uint64(len(stored[n:])) {
			return nil, errDamaged
		}
		block := stored[n:][:length]
		size, err := minlz.DecodedLen(block)
		if err != nil {
			return nil, err
		}
		data = slices.Grow(data, size)
		part, err := minlz.Decode(data[len(data):], block)
		if err != nil {
			return nil, err
		}
		data, stored = append(data, part...), stored[n:][length:] // part is in place already
	}
	return data, nil
}
