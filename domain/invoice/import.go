package invoice

import (
	"context"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Found is one thing in a file: a document, or a part that could not be read.
type Found struct {
	Place    string // where in the file, such as "row 7" or a member's name; empty for the file itself
	Document Document
	Err      error // a fault that names the cause
}

// Decoder finds the documents in a file of any supported format, by its content. It is pure, and returns at least one Found.
type Decoder func(name string, data []byte) []Found

// Imported is the outcome of one thing in a file.
type Imported struct {
	File, Place string
	Outcome
}

// Import stores what a file holds. A part that fails does not stop the others.
func (s *Service) Import(ctx context.Context, t tenant.ID, from Source, decode Decoder, name string, data []byte) []Imported {
	found := []Found{{Err: fault.New(fault.TooLarge, "the file is larger than the limit of %d MiB", MaxFileBytes>>20)}}
	if len(data) <= MaxFileBytes {
		found = decode(name, data)
	}
	var documents []Document
	for _, f := range found {
		if f.Err == nil {
			documents = append(documents, f.Document)
		}
	}
	outcomes, imported := s.Ingest(ctx, t, from, documents...), make([]Imported, len(found))
	for i, f := range found {
		if imported[i] = (Imported{name, f.Place, Outcome{Result: Failed, Err: f.Err}}); f.Err == nil {
			imported[i].Outcome, outcomes = outcomes[0], outcomes[1:]
		}
	}
	return imported
}
