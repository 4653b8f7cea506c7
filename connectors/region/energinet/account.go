package energinet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

// mostExports keeps a call within the ten metering points that Energinet recommends.
const mostExports = 9

var directionsOfType = map[scalar]meter.Direction{
	"E17": meter.Consumption, "D07": meter.Consumption, "D12": meter.Consumption, "D14": meter.Consumption,
	"E18": meter.Production, "D01": meter.Production, "D06": meter.Production,
}

type details struct {
	ID       scalar    `json:"meteringPointId"`
	Type     scalar    `json:"typeOfMP"`
	Step     scalar    `json:"meterReadingOccurrence"`
	Serial   scalar    `json:"meterNumber"`
	Name     scalar    `json:"firstConsumerPartyName"`
	Street   scalar    `json:"streetName"`
	Building scalar    `json:"buildingNumber"`
	Floor    scalar    `json:"floorId"`
	Room     scalar    `json:"roomId"`
	City     scalar    `json:"cityName"`
	Postcode scalar    `json:"postcode"`
	Children []details `json:"childMeteringPoints"`
}

// exports returns the child points that measure what goes to the grid.
func (d details) exports() (points []string) {
	for _, child := range d.Children {
		if child.Type == "D06" && pointPattern.MatchString(string(child.ID)) && len(points) < mostExports {
			points = append(points, string(child.ID))
		}
	}
	return points
}

func (d details) accountingPoint() meter.AccountingPoint {
	point := meter.AccountingPoint{
		Identifier: string(d.ID), EnergyType: meter.Electricity, Direction: directionsOfType[d.Type], SerialNumber: string(d.Serial),
		CustomerName: string(d.Name), City: string(d.City), PostalCode: string(d.Postcode),
		Street: strings.Trim(strings.TrimSpace(string(d.Street+" "+d.Building))+", "+string(d.Floor+" "+d.Room), ", "),
	}
	if step := meter.Resolution(d.Step); step.Nominal() > 0 {
		point.Resolution = step
	}
	return point
}

// readDetails finds a metering point in a reply, and writes the reply again with it alone. The details are zero if it is not there.
func readDetails(body []byte, point string) (found details, raw []byte, err error) {
	var failure error
	raw, err = prune(body, "result", func(element json.RawMessage) json.RawMessage {
		var result struct {
			outcome
			ID      scalar  `json:"id"`
			Details details `json:"result"`
		}
		if err := json.Unmarshal(element, &result); err != nil {
			failure = err
		} else if result.failed() && slices.Contains([]string{point, ""}, string(result.ID)) {
			failure = failureOf(string(result.Code))
		} else if string(result.Details.ID) == point {
			found = result.Details
			return element
		}
		return nil
	})
	if found.ID == "" {
		err = cmp.Or(err, failure)
	}
	return found, raw, err
}

func (r *Region) details(ctx context.Context, a permission.Access, bearer string) (found details, raw []byte, err error) {
	point := a.Input.Values[pointField]
	req := invoker.Request{Operation: "fetch details", Path: []string{"meteringpoints", "meteringpoint", "getdetails"}, Bearer: bearer}
	err = r.post(ctx, a, req, []string{point}, func(body []byte) (err error) {
		found, raw, err = readDetails(body, point)
		return err
	})
	return found, raw, err
}

// FetchAccount asks for the metering point's details.
func (r *Region) FetchAccount(ctx context.Context, a permission.Access) ([]meter.AccountingPoint, [][]byte, error) {
	found, raw, err := r.details(ctx, a, "")
	if err != nil || found.ID == "" {
		return nil, nil, ending(err)
	}
	return []meter.AccountingPoint{found.accountingPoint()}, [][]byte{raw}, nil
}
