package eddie

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Management serves what EDDIE has on its management port. The API key selects the tenant.
type Management struct {
	Tenants     *tenant.Service
	Permissions *permission.Service
	Events      *event.Log
	Log         *slog.Logger
	Now         func() time.Time
}

const needs, rest, console = "/data-needs/management", "/outbound-connectors/rest", "/outbound-connectors/admin-console"

// actions are the activity log's words for the routes that change something.
var actions = map[string]string{
	"POST " + needs:                                               "Create a data need",
	"PATCH " + needs + "/:id":                                     "Enable or disable a data need",
	"DELETE " + needs + "/:id":                                    "Delete an unused data need",
	"POST " + rest + "/cim_0_82/termination-md":                   "Terminate a permission",
	"POST " + console + "/terminate/:id":                          "Terminate a permission",
	"POST " + rest + "/cim_0_91_08/redistribution-transaction-rd": "Send readings again",
	"POST " + console + "/retransmit/:id":                         "Send readings again",
}

// Register mounts the routes.
func (m Management) Register(e *echo.Echo) {
	route := func(method, path string, handle func(echo.Context, tenant.ID) error) {
		e.Add(method, path, func(c echo.Context) error {
			t := api.TenantOf(c.Request().Context())
			if t == tenant.Installation {
				return fault.New(fault.Forbidden, "this needs a tenant's API key, not the installation's")
			}
			web.NoteOf(c.Request().Context()).Action = actions[method+" "+path]
			return handle(c, t)
		}, answerErrors(m.Log), api.Authenticate(m.Tenants))
	}
	route(http.MethodPost, needs, m.createNeed)
	route(http.MethodGet, needs, m.listNeeds)
	route(http.MethodGet, needs+"/:id", m.getNeed)
	route(http.MethodPatch, needs+"/:id", m.enableNeed)
	route(http.MethodDelete, needs+"/:id", m.deleteNeed)

	route(http.MethodGet, "/management/region-connectors/supported-data-needs", m.supportedNeeds)
	route(http.MethodGet, "/management/region-connectors/supported-features", m.supportedFeatures)

	for _, kind := range cim.Kinds {
		route(http.MethodGet, rest+kind.Path, func(c echo.Context, t tenant.ID) error { return m.messages(c, t, kind) })
	}
	route(http.MethodPost, rest+"/cim_0_82/termination-md", m.terminate)
	route(http.MethodPost, rest+"/cim_0_91_08/redistribution-transaction-rd", m.retransmit)
	route(http.MethodPost, console+"/terminate/:id", m.consoleCommand(permission.Termination))
	route(http.MethodPost, console+"/retransmit/:id", m.consoleCommand(permission.Retransmission))
}

func (m Management) supportedNeeds(c echo.Context, _ tenant.ID) error {
	type entry struct {
		Region string                `json:"regionConnectorId"`
		Types  []permission.NeedType `json:"dataNeeds"`
	}
	var all []entry
	for _, region := range m.Permissions.Regions() {
		info, types := permission.InfoOf(region), []permission.NeedType{permission.HistoricalData}
		if info.Accounts {
			types = append(types, permission.AccountData)
		}
		all = append(all, entry{info.ID, types})
	}
	return c.JSON(http.StatusOK, all)
}

func (m Management) supportedFeatures(c echo.Context, _ tenant.ID) error {
	type entry struct {
		Region          string `json:"regionConnectorId"`
		Statuses        bool   `json:"supportsConnectionStatusMessages"`
		RawData         bool   `json:"supportsRawDataMessages"`
		Termination     bool   `json:"supportsTermination"`
		Retransmission  bool   `json:"supportsRetransmissionRequests"`
		Permissions     bool   `json:"supportsPermissionMarketDocuments"`
		Accounts        bool   `json:"supportsAccountingPointMarketDocuments"`
		Readings082     bool   `json:"supportsValidatedHistoricalDataMarketDocuments"`
		Readings104     bool   `json:"supportsValidatedHistoricalDataMarketDocumentsV1_04"`
		NearRealTime    bool   `json:"supportsNearRealTimeDataMarketDocuments"`
		NearRealTime112 bool   `json:"supportsNearRealTimeDataMarketDocumentsV1_12"`
		EnergySharing   bool   `json:"supportsEnergySharingReferenceDataMarketDocuments"`
	}
	var all []entry
	for _, region := range m.Permissions.Regions() {
		info := permission.InfoOf(region)
		all = append(all, entry{
			Region: info.ID, Accounts: info.Accounts,
			// The core does these for every region.
			Statuses: true, RawData: true, Termination: true, Retransmission: true, Permissions: true, Readings082: true, Readings104: true,
		})
	}
	return c.JSON(http.StatusOK, all)
}
