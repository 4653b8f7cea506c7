package datadis

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
)

type supply struct {
	CUPS, Address, Municipality, ValidDateFrom, ValidDateTo string
	PostalCode, PointType, DistributorCode                  text

	raw json.RawMessage
}

// values are what a permission remembers of its supply.
func (s supply) values() connection.Values {
	return connection.Values{"cups": s.CUPS, "distributorCode": string(s.DistributorCode), "pointType": string(s.PointType), "validDateFrom": s.ValidDateFrom}
}

func remembered(a permission.Access) supply {
	v := a.Input.Values
	return supply{CUPS: v["cups"], DistributorCode: text(v["distributorCode"]), PointType: text(v["pointType"]), ValidDateFrom: v["validDateFrom"]}
}

// query names the supply, in Datadis's own spelling: no other is authorized.
func (s supply) query(a permission.Access) url.Values {
	return onBehalf(a, url.Values{"cups": {s.CUPS}, "distributorCode": {string(s.DistributorCode)}})
}

// hasQuarters holds for the two largest point types, and at E-distribución for the third.
func (s supply) hasQuarters() bool {
	return s.PointType == "1" || s.PointType == "2" || (s.PointType == "3" && s.DistributorCode == "2")
}

// supply returns the permission's supply, the open one if it is listed twice. It is zero if it is not listed.
func (r *Region) supply(ctx context.Context, a permission.Access) (found supply, err error) {
	l, err := r.get(ctx, a, request(a, "list supplies", "get-supplies-v2", onBehalf(a, url.Values{})), "supplies")
	for _, row := range l.rows {
		s := supply{raw: row}
		if json.Unmarshal(row, &s) == nil && pointOf(s.CUPS) == pointOf(cupsOf(a)) && (found.CUPS == "" || s.ValidDateTo == "") {
			found = s
		}
	}
	return found, err
}

// FetchAccount asks for the supply and its contracts.
func (r *Region) FetchAccount(ctx context.Context, a permission.Access) ([]meter.AccountingPoint, [][]byte, error) {
	s, err := r.supply(ctx, a)
	if err != nil || s.CUPS == "" {
		return nil, nil, r.judge(ctx, a, err)
	}
	l, err := r.get(ctx, a, request(a, "fetch contract", "get-contract-detail-v2", s.query(a)), "contract")
	if err != nil || (l.partial && len(l.rows) == 0) {
		return nil, nil, r.judge(ctx, a, err)
	}
	point := meter.AccountingPoint{
		Identifier: pointOf(s.CUPS), EnergyType: meter.Electricity, Direction: meter.Consumption, Resolution: meter.PT1H,
		City: s.Municipality, PostalCode: string(s.PostalCode),
	}
	point.Street, _, _ = strings.Cut(s.Address, " "+point.PostalCode+"-")
	if s.hasQuarters() {
		point.Resolution = meter.PT15M
	}
	contracts := []json.RawMessage{}
	for _, row := range l.rows {
		var contract struct{ CUPS string }
		if json.Unmarshal(row, &contract) == nil && pointOf(contract.CUPS) == point.Identifier {
			contracts = append(contracts, row)
		}
	}
	raw, err := json.Marshal(map[string][]json.RawMessage{"supplies": {s.raw}, "contract": contracts})
	return []meter.AccountingPoint{point}, [][]byte{raw}, err
}
