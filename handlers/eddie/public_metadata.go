package eddie

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

func (p Public) metadata(c echo.Context) error {
	type metadata struct {
		ID             string   `json:"id"`
		Countries      []string `json:"countryCodes"`
		MeteringPoints int64    `json:"coveredMeteringPoints"`
		EarliestStart  string   `json:"earliestStart"`
		LatestEnd      string   `json:"latestEnd"`
		Zone           string   `json:"timeZone"`
	}
	all := []metadata{}
	for _, region := range p.Permissions.Regions() {
		r := region.Info()
		all = append(all, metadata{r.ID, r.Countries, r.MeteringPoints, r.EarliestStart.String(), r.LatestEnd.String(), r.Zone})
	}
	return c.JSON(http.StatusOK, all)
}

// application names the database by the microsecond at which it was made, which a change of key and a restore both keep.
func (p Public) application(c echo.Context) error {
	installation, err := p.Tenants.Get(c.Request().Context(), tenant.Installation)
	if err != nil {
		return err
	}
	id := uuid.NewSHA1(tenant.Installation, strconv.AppendInt(nil, installation.CreatedAt.UnixMicro(), 10))
	return c.JSON(http.StatusOK, map[string]uuid.UUID{"eddieId": id})
}

type permissionAdministrator struct {
	Country    string `json:"country"`
	Company    string `json:"company"`
	Name       string `json:"name"`
	CompanyID  string `json:"companyId"`
	JumpOffURL string `json:"jumpOffUrl"`
	Region     string `json:"regionConnector"`
}

func toPermissionAdministrator(o permission.Offer) permissionAdministrator {
	return permissionAdministrator{strings.ToLower(o.Country()), o.Connection.Name, o.Connection.Name, o.CompanyID(), o.Website(), o.Region.ID}
}

type dataAdministrator struct {
	Country                 string `json:"country"`
	Company                 string `json:"company"`
	CompanyID               string `json:"companyId"`
	WebsiteURL              string `json:"websiteUrl"`
	OfficialContact         string `json:"officialContact"`
	PermissionAdministrator string `json:"permissionAdministrator"`
}

func toDataAdministrator(o permission.Offer) dataAdministrator {
	return dataAdministrator{strings.ToLower(o.Country()), o.Connection.Name, o.CompanyID(), o.Website(), "", o.Connection.Name}
}

// masterData serves the administrators of the tenant whose data need the query names, or one of them. Without a need there are none.
func masterData[T any](p Public, describe func(permission.Offer) T) echo.HandlerFunc {
	return func(c echo.Context) error {
		needs, err := p.lookUp(c, needIDs(c)...)
		var offers []permission.Offer
		if err == nil && len(needs) > 0 {
			offers, err = p.Permissions.Offers(c.Request().Context(), needs[0])
		}
		if err != nil {
			return err
		}
		all, company := []T{}, c.Param("company")
		for _, o := range offers {
			if strings.EqualFold(o.CompanyID(), company) {
				return c.JSON(http.StatusOK, describe(o))
			}
			all = append(all, describe(o))
		}
		if company != "" {
			return fault.New(fault.NotFound, "No administrator with ID '%.80s' found for this data-need-id.", company)
		}
		return c.JSON(http.StatusOK, all)
	}
}

// healthReport has the shape of Spring's actuator.
type healthReport struct {
	Status     string                  `json:"status"`
	Components map[string]healthReport `json:"components,omitempty"`
	Details    map[string]string       `json:"details,omitempty"`
	Groups     []string                `json:"groups,omitempty"`
}

// send answers with the worst status of the components.
func (r healthReport) send(c echo.Context) error {
	worstLast := []string{"UNKNOWN", "UP", "DOWN"}
	r.Status = worstLast[0]
	for _, component := range r.Components {
		if slices.Index(worstLast, component.Status) > slices.Index(worstLast, r.Status) {
			r.Status = component.Status
		}
	}
	if r.Status == "DOWN" {
		return c.JSON(http.StatusServiceUnavailable, r)
	}
	return c.JSON(http.StatusOK, r)
}

// whileDatabaseAnswers comes before the other guards, as they need the database.
func (p Public) whileDatabaseAnswers(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if p.DB.Pool.Ping(c.Request().Context()) != nil {
			return healthReport{Components: map[string]healthReport{"db": {Status: "DOWN"}}}.send(c)
		}
		return next(c)
	}
}

// health tells of the enabled connections of the tenant whose data need the query names.
func (p Public) health(c echo.Context) error {
	const prefix = "region-connector-"
	report, group := healthReport{Components: map[string]healthReport{}}, c.Param("group")
	var groups []string
	for _, region := range p.Permissions.Regions() {
		groups = append(groups, prefix+region.Info().ID)
	}
	if group == "" {
		report.Components["db"], report.Groups = healthReport{Status: "UP"}, groups
	} else if !slices.Contains(groups, group) {
		return fault.New(fault.NotFound, "No health group is called '%.80s'.", group)
	}
	needs, err := p.lookUp(c, needIDs(c)...)
	var all []permission.Health
	if err == nil && len(needs) > 0 {
		all, err = p.Permissions.Health(c.Request().Context(), needs[0].TenantID)
	}
	if err != nil {
		return err
	}
	for _, h := range all {
		if h.Status() != "OUT_OF_SERVICE" && (group == "" || group == prefix+h.ProviderID) {
			report.Components[h.CompanyID] = healthReport{Status: h.Status(), Details: map[string]string{"name": h.Name, "regionConnector": h.ProviderID}}
		}
	}
	return report.send(c)
}
