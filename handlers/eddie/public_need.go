package eddie

import (
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/fault"
)

func (p Public) needNames(c echo.Context) error {
	type name struct {
		ID   uuid.UUID `json:"id"`
		Name string    `json:"name"`
	}
	ctx, names := c.Request().Context(), []name{}
	needs, err := p.Permissions.Needs(ctx, api.TenantOf(ctx))
	if err != nil {
		return err
	}
	for _, n := range needs {
		names = append(names, name{n.ID, n.Spec.Name})
	}
	return c.JSON(http.StatusOK, names)
}

func (p Public) oneNeed(c echo.Context) error {
	needs, err := p.lookUp(c, c.Param("id"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, api.ToDataNeed(needs[0]))
}

func (p Public) someNeeds(c echo.Context) error {
	needs, err := p.knownNeeds(c)
	if err != nil {
		return err
	}
	all := []api.DataNeed{}
	for _, n := range needs {
		all = append(all, api.ToDataNeed(n))
	}
	return c.JSON(http.StatusOK, all)
}

// calculation has null for what does not apply.
type calculation struct {
	Supports      bool                  `json:"supportsDataNeed"`
	Message       *string               `json:"unsupportedDataNeedMessage"`
	Granularities []meter.Resolution    `json:"granularities"`
	Permission    *permission.Timeframe `json:"permissionTimeframe"`
	Energy        *permission.Timeframe `json:"energyDataTimeframe"`
}

func nullIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func (p Public) calculate(n permission.Need, region permission.RegionInfo) *calculation {
	c := n.Calculate(region, p.Permissions.Today())
	return &calculation{c.Unsupported == "", nullIfZero(c.Unsupported), c.Granularities, nullIfZero(c.Permission), nullIfZero(c.Energy)}
}

func (p Public) calculateOne(c echo.Context) error {
	region, err := p.region(c)
	if err != nil {
		return err
	}
	needs, err := p.lookUp(c, c.Param("id"))
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, p.calculate(needs[0], region))
}

func (p Public) calculateEverywhere(c echo.Context) error {
	needs, err := p.lookUp(c, c.Param("id"))
	if err != nil {
		return err
	}
	if !needs[0].Enabled {
		return c.NoContent(http.StatusGone)
	}
	return c.JSON(http.StatusOK, byRegion(p, func(region permission.RegionInfo) *calculation { return p.calculate(needs[0], region) }))
}

func (p Public) calculateSeveral(c echo.Context) error {
	region, err := p.region(c)
	if err != nil {
		return err
	}
	needs, err := p.knownNeeds(c)
	if err != nil {
		return err
	}
	if err := permission.CheckCombination(region, needs); err != nil {
		type clash struct {
			IDs     []string `json:"offendingDataNeedIds"`
			Message string   `json:"message"`
		}
		entry := clash{Message: err.Error()}
		for _, f := range fault.FieldsOf(err) {
			entry.IDs = append(entry.IDs, f.Name)
		}
		return c.JSON(http.StatusBadRequest, map[string][]clash{"errors": {entry}})
	}
	all := map[string]*calculation{}
	for _, text := range needIDs(c) {
		id, _ := uuid.Parse(text) // what is no UUID is unknown too
		all[text] = nil
		if i := slices.IndexFunc(needs, func(n permission.Need) bool { return n.ID == id }); i >= 0 {
			all[text] = p.calculate(needs[i], region)
		}
	}
	return c.JSON(http.StatusOK, all)
}

func (p Public) supportingRegions(c echo.Context) error {
	needs, err := p.knownNeeds(c)
	if err != nil {
		return err
	}
	ids, allKnown := []string{}, len(needs) > 0 && len(needs) == len(needIDs(c))
	for _, region := range p.Permissions.Regions() {
		if info := permission.InfoOf(region); allKnown && p.Permissions.Takes(info, needs) == nil {
			ids = append(ids, info.ID)
		}
	}
	return c.JSON(http.StatusOK, ids)
}

type needRule struct {
	Type          permission.NeedType `json:"type,omitempty"`
	EnergyType    meter.EnergyType    `json:"energyType,omitempty"`
	Granularities []meter.Resolution  `json:"granularities,omitempty"`
	Several       bool                `json:"allowMultipleDataNeeds,omitempty"`
}

func needRules(region permission.RegionInfo) []needRule {
	rules := []needRule{}
	for _, energy := range slices.Sorted(maps.Keys(region.Granularities)) {
		rules = append(rules, needRule{Type: permission.HistoricalData, EnergyType: energy, Granularities: region.Granularities[energy]})
	}
	if region.Accounts {
		rules = append(rules, needRule{Type: permission.AccountData})
	}
	if region.SeveralNeeds {
		rules = append(rules, needRule{Several: true})
	}
	return rules
}

func (p Public) ruleSet(c echo.Context) error {
	region, err := p.region(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, needRules(region))
}

func (p Public) ruleSets(c echo.Context) error { return c.JSON(http.StatusOK, byRegion(p, needRules)) }
