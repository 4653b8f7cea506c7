package meter

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/spelled"
)

// Decoders are the pure functions from a file's bytes to readings, by payload type.
type Decoders map[string]func([]byte) (Payload, error)

// Types returns the payload types in order.
func (d Decoders) Types() []string { return slices.Sorted(maps.Keys(d)) }

// Decode runs the decoder of a payload type.
func (d Decoders) Decode(payloadType string, data []byte) (Payload, error) {
	decode, known := d[strings.ToLower(payloadType)]
	if !known {
		return Payload{}, fault.OnField(fault.Invalid, "as", "%q is not a payload type of readings; use %s, or readings for CSV and XLSX", payloadType, strings.Join(d.Types(), ", "))
	}
	return decode(data)
}

// Imported is what became of one file.
type Imported struct {
	Series   []Stored `json:"series"`
	Warnings []string `json:"warnings,omitempty"`
	Mapping  string   `json:"mapping,omitempty" doc:"The saved mapping that was used"`
	Refused  int      `json:"refused,omitempty" doc:"How many rows of a table were not stored, or only in part"`
	Problems []Remark `json:"problems,omitempty" doc:"Why; the first 1,000"`
}

// Import stores a file's readings, all of them or none. A file without any is Invalid.
func (s *Service) Import(ctx context.Context, t tenant.ID, decoders Decoders, payloadType string, data []byte) (Imported, error) {
	payload, err := decoders.Decode(payloadType, data)
	if err != nil {
		return Imported{}, err
	}
	if len(payload.Series) == 0 {
		return Imported{}, fault.New(fault.Invalid, "%s", strings.Join(append([]string{"the file holds no interval readings"}, payload.Warnings...), "; "))
	}
	return s.ImportPayload(ctx, t, payload)
}

// ImportPayload stores the readings of a decoded file, all of them or none.
func (s *Service) ImportPayload(ctx context.Context, t tenant.ID, payload Payload) (Imported, error) {
	imported := Imported{Warnings: payload.Warnings}
	err := s.db.InTx(ctx, func(tx *postgres.Tx) (err error) {
		imported.Series, err = s.Store(ctx, tx, t, FromFile, payload.Series)
		return err
	})
	if err != nil {
		return Imported{}, err
	}
	return imported, nil
}

// Check returns why Store would refuse the point, if it would.
func (p Point) Check() error {
	_, err := sampleOf(p, allTime.start)
	return err
}

// Check returns why Store would refuse the identity, if it would. It may lack an energy type.
func (i Identity) Check() error {
	var c fault.Checks
	i.EnergyType = cmp.Or(i.EnergyType, Electricity)
	i.check(&c)
	return c.Err()
}

// EnergyTypeNamed returns the energy type that a word in a file stands for, or "".
func EnergyTypeNamed(word string) EnergyType { return energyWords[spelled.Fold(word)] }
