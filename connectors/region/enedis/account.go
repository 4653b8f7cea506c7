package enedis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

type contract struct {
	Point    string `json:"usage_point_id"`
	Segment  string
	Person   struct{ Firstname, Lastname string }
	Customer struct {
		Customer struct {
			Address struct{ Line1, Line4, Line6 string } `json:"adress"` //nolint:misspell // as Enedis spells it
		}
	}

	raw json.RawMessage
}

func (c contract) direction() meter.Direction {
	switch {
	case strings.HasPrefix(c.Segment, "C"):
		return meter.Consumption
	case strings.HasPrefix(c.Segment, "P"):
		return meter.Production
	}
	return ""
}

// readContracts returns the contracts of one metering point.
func readContracts(body []byte, point string) (contracts []contract, err error) {
	rows, err := oneOrMany(body)
	for _, row := range rows {
		c := contract{raw: row}
		_ = json.Unmarshal(row, &c) // a member of an odd type stays empty, and the others are read
		if c.Point == point || (c.Point == "" && c.Segment != "") {
			contracts = append(contracts, c)
		}
	}
	return contracts, err
}

func (r *Region) contracts(ctx context.Context, a permission.Access, point string) (contracts []contract, err error) {
	err = r.get(ctx, a, invoker.Request{Operation: "fetch contracts", Path: []string{"situation_contrat_auto", "v1", point}}, func(body []byte) (err error) {
		contracts, err = readContracts(body, point)
		return err
	})
	if errors.Is(err, errNoData) {
		return nil, nil
	}
	return contracts, err
}

// site is where the meter is, which need not be where the customer gets their post.
type site struct {
	Address struct {
		Street string `json:"number_street_name"`
		Town   string `json:"postal_code_city"`
	}
}

var townPattern = regexp.MustCompile(`(?s)^\s*(\d{5})?\s*(.*)$`)

func (c contract) accountingPoint(point string, s site) meter.AccountingPoint {
	postal := c.Customer.Customer.Address
	if s.Address.Town == "" {
		s.Address.Street, s.Address.Town = postal.Line4, postal.Line6
	}
	town := townPattern.FindStringSubmatch(s.Address.Town)
	return meter.AccountingPoint{
		Identifier: point, EnergyType: meter.Electricity, Direction: c.direction(), Street: s.Address.Street, PostalCode: town[1], City: town[2],
		CustomerName: cmp.Or(strings.TrimSpace(c.Person.Firstname+" "+c.Person.Lastname), postal.Line1),
	}
}

// FetchAccount returns an accounting point for each contract; a household that also produces has two.
func (r *Region) FetchAccount(ctx context.Context, a permission.Access) (points []meter.AccountingPoint, raw [][]byte, err error) {
	point := a.Input.Values[pointValue]
	contracts, err := r.contracts(ctx, a, point)
	if err != nil || len(contracts) == 0 {
		return nil, nil, err
	}
	var s site
	err = r.get(ctx, a, invoker.Request{Operation: "fetch address", Path: []string{"donnees_generales_auto", "v1", point}}, func(body []byte) error {
		raw = [][]byte{body}
		return json.Unmarshal(body, &s)
	})
	if err != nil && !errors.Is(err, errNoData) {
		return nil, nil, err
	}
	rows := make([]json.RawMessage, len(contracts))
	for i, c := range contracts {
		points, rows[i] = append(points, c.accountingPoint(point, s)), c.raw
	}
	body, err := json.Marshal(rows)
	return points, append([][]byte{body}, raw...), err
}
