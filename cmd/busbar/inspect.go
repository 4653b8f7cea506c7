package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

type inspectCommand struct {
	As   string `required:"" placeholder:"TYPE" help:"The payload type: ${types}."`
	File string `arg:"" help:"The file to decode."`

	Table tableFlags `embed:"" group:"For a table of readings"`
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
	out, payloadType := inspection{Series: []inspectedSeries{}}, strings.ToLower(c.As)
	if payloadType == app.InvoiceType {
		return inspectInvoices(c.File, data)
	}
	if payloadType == readingfile.Type {
		return c.inspectTable(data)
	}
	if decode, known := app.PriceDecoders[payloadType]; known {
		err = out.addPrices(decode(data))
	} else if decode, known := app.MeterDecoders[payloadType]; known {
		err = out.addReadings(decode(data))
	} else {
		return fmt.Errorf("%q is not a payload type; use one of %s", c.As, payloadTypes())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return json.NewEncoder(os.Stdout).Encode(out)
}

// inspectTable prints the good rows also if some are bad.
func (c *inspectCommand) inspectTable(data []byte) error {
	answers, err := c.Table.answers()
	if err != nil {
		return err
	}
	var result readingfile.Result
	f, err := readingfile.Open(data)
	if err == nil {
		result, err = f.Read(answers)
	}
	var out inspection
	if err = out.addReadings(meter.Payload{Series: result.Series, Warnings: result.Warnings}, cmp.Or(err, readingfile.Unsettled(result.Questions))); err == nil {
		err = cmp.Or(json.NewEncoder(os.Stdout).Encode(out), refusal(result.Refused, result.Problems))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, withFlags(err))
	}
	return nil
}

func (out *inspection) addReadings(payload meter.Payload, err error) error {
	out.Warnings = payload.Warnings
	for _, s := range payload.Series {
		points := make([]inspectedPoint, len(s.Points))
		for i, p := range s.Points {
			points[i] = inspectedPoint(p)
		}
		out.Series = append(out.Series, inspectedSeries{s.ID, s.Meter.Identifier, s.Direction, s.Quantity.Unit(), s.Resolution, points})
	}
	return err
}

func (out *inspection) addPrices(payload price.Payload, err error) error {
	if payload.NoData != "" {
		out.Warnings = append(out.Warnings, payload.NoData)
	}
	for _, c := range payload.Curves {
		series := inspectedSeries{ID: c.ID, Unit: price.Series{Unit: c.Unit}.UnitIn(c.Currency), Points: []inspectedPoint{}}
		for _, p := range c.Points {
			if series.Resolution = price.ResolutionOf(p.End.Sub(p.Start)); !p.Void {
				series.Points = append(series.Points, inspectedPoint{Start: p.Start, End: p.End, Value: p.Value})
			}
		}
		if c.AssumedCurrency {
			out.Warnings = append(out.Warnings, "the reply names no currency; "+c.Currency+" is the source's default")
		}
		out.Series = append(out.Series, series)
	}
	return err
}

// readFile refuses what an upload could not bring either, without reading it.
func readFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && info.Size() > web.MaxUpload {
		return nil, fault.New(fault.TooLarge, "%s is larger than the limit of %d MiB", name, web.MaxUpload>>20)
	}
	return os.ReadFile(name)
}

// payloadTypes lists what --as takes.
func payloadTypes() string {
	types := slices.AppendSeq(append(app.MeterDecoders.Types(), readingfile.Type, app.InvoiceType), maps.Keys(app.PriceDecoders))
	slices.Sort(types)
	return strings.Join(types, ", ")
}
