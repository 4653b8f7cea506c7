package permission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const maxNeedFile = 1 << 20

// ImportedNeeds is what became of a data-needs file.
type ImportedNeeds struct {
	Added   []uuid.UUID `json:"added"`
	Skipped []string    `json:"skipped" doc:"Needs of types that Busbar does not serve"`
}

// ImportNeeds stores the needs of an EDDIE data-needs file under their own ids, all of them or none. An id that exists is a Conflict.
func (s *Service) ImportNeeds(ctx context.Context, t tenant.ID, file []byte) (ImportedNeeds, error) {
	out := ImportedNeeds{Added: []uuid.UUID{}, Skipped: []string{}}
	entries, err := readNeeds(file)
	if err != nil {
		return out, err
	}
	err = s.deps.DB.InTx(ctx, func(tx *postgres.Tx) error {
		for i, entry := range entries {
			name := fmt.Sprintf("need %d (%.80q)", i+1, entry.Name)
			if slices.Contains([]NeedType{"inbound-aiida", "outbound-aiida", "cesu-join-request"}, entry.Type) {
				out.Skipped = append(out.Skipped, fmt.Sprintf("%s is of the type %s", name, entry.Type))
				continue
			}
			id, err := uuid.Parse(entry.ID)
			if err != nil || id == uuid.Nil || id == uuid.Max {
				return fault.OnField(fault.Invalid, "file", "%s: id must be a UUID", name)
			}
			if _, err = s.addNeed(ctx, tx, t, id, entry.NeedSpec, entry.Enabled == nil || *entry.Enabled); fault.KindOf(err) != fault.Internal {
				return fault.OnField(fault.KindOf(err), "file", "%s: %v", name, err)
			} else if err != nil {
				return err
			}
			out.Added = append(out.Added, id)
		}
		return nil
	})
	return out, err
}

type needEntry struct {
	NeedSpec
	ID      string
	Enabled *bool
}

func readNeeds(file []byte) (entries []needEntry, err error) {
	if len(file) > maxNeedFile {
		return nil, fault.OnField(fault.TooLarge, "file", "a data-needs file has at most 1 MiB")
	}
	file = bytes.TrimPrefix(file, []byte("\uFEFF"))
	if err := json.Unmarshal(file, &entries); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(file[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fault.OnField(fault.Invalid, "file", "the file is not a JSON array of data needs: %v", err)
	}
	return entries, nil
}
