package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

type inspectCommand struct {
	As   string `required:"" placeholder:"TYPE" help:"The payload type: green-button."`
	File string `arg:"" help:"The file to decode."`
}

type inspection struct {
	Series   []inspectedSeries `json:"series"`
	Warnings []string          `json:"warnings,omitempty"`
}

type inspectedSeries struct {
	ID         string           `json:"id"`
	Meter      string           `json:"meter,omitempty"`
	Direction  meter.Direction  `json:"direction,omitempty"`
	Unit       string           `json:"unit"`
	Resolution meter.Resolution `json:"resolution,omitempty"`
	Points     []inspectedPoint `json:"points"`
}

type inspectedPoint struct {
	Start   time.Time       `json:"start"`
	End     time.Time       `json:"end"`
	Value   decimal.Decimal `json:"value"`
	Quality meter.Quality   `json:"quality,omitempty"`
}

func (c *inspectCommand) Run() error {
	data, err := readFile(c.File)
	if err != nil {
		return err
	}
	payload, err := app.MeterDecoders.Decode(c.As, data)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	out := inspection{Series: []inspectedSeries{}, Warnings: payload.Warnings}
	for _, s := range payload.Series {
		points := make([]inspectedPoint, len(s.Points))
		for i, p := range s.Points {
			points[i] = inspectedPoint(p)
		}
		out.Series = append(out.Series, inspectedSeries{s.ID, s.Meter.Identifier, s.Direction, s.Quantity.Unit(), s.Resolution, points})
	}
	return json.NewEncoder(os.Stdout).Encode(out)
}

// readFile refuses what an upload could not bring either, without reading it.
func readFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && info.Size() > web.MaxUpload {
		return nil, fault.New(fault.TooLarge, "%s is larger than the limit of %d MiB", name, web.MaxUpload>>20)
	}
	return os.ReadFile(name)
}
