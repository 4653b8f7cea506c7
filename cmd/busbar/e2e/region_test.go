package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/datadis"
	"github.com/busbar-energy/busbar/connectors/sandbox/enedis"
	"github.com/busbar-energy/busbar/connectors/sandbox/energinet"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const spanishNIF, danishPoint = "12345678Z", "571313100000000013"

var spanishCUPS = datadis.CUPS(31_0000_0000_0010)

func connectDatadis(t hub.Tenant) uuid.UUID {
	return t.Connect(datadis.Provider, "Datadis", connection.Values{"username": datadis.Username, "password": datadis.Password})
}

func consentLink(t *testing.T, h *hub.Hub, customer string) string {
	t.Helper()
	link, err := h.Permissions.CreateLink(t.Context(), h.A.ID, customer, h.A.AddNeed(hub.Spec("-P3D", "P1M")).String())
	require.NoError(t, err)
	return link.URL
}

// askDatadis fills in the form of a new link, and returns the address of the waiting page.
func askDatadis(t *testing.T, h *hub.Hub, via uuid.UUID, customer string) string {
	t.Helper()
	return h.Visitor().Form(consentLink(t, h, customer), "utility", via.String(), "nif", spanishNIF, "meteringPointId", spanishCUPS).
		Want(http.StatusSeeOther).Header.Get("Location")
}

func permissionOfCustomer(t *testing.T, h *hub.Hub, owner hub.Tenant, customer string) permission.Permission {
	t.Helper()
	all, err := h.Permissions.OfCustomer(t.Context(), owner.ID, customer)
	require.NoError(t, err)
	return all[0]
}

func TestWaitingPageOfDatadis(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	via, visitor, tab := connectDatadis(h.A), h.Visitor(), h.Visitor()
	tab.Header.Set("HX-Request", "true")
	waiting := askDatadis(t, h, via, "ana")
	page := visitor.Get(waiting).Want(http.StatusOK).Page()
	require.Contains(t, page.Find("#outcome a").AttrOr("href", ""), "/authorize")
	self := page.Find("#outcome").AttrOr("hx-get", "")
	require.Contains(t, visitor.Form(page.Find("#outcome form").AttrOr("action", "")).Want(http.StatusOK).Body, "has not confirmed it yet")
	calls := len(h.Sandbox.Requests(datadis.Provider))
	tab.Get(self).Want(http.StatusNoContent)
	require.Len(t, h.Sandbox.Requests(datadis.Provider), calls, "an open tab asks Datadis nothing")

	require.NoError(t, h.Sandbox.Datadis.Decide(spanishNIF, true))
	h.Advance(2 * time.Minute)
	require.Equal(t, "OK", tab.Get(self).Want(http.StatusOK).Page().Find("#outcome").AttrOr("data-state", ""))
	require.NotEmpty(t, permissionOfCustomer(t, h, h.A, "ana").Progress.Covered)

	other := visitor.Get(askDatadis(t, h, via, "other")).Want(http.StatusOK).Body
	require.Contains(t, other, "checked by hand")
	require.NotContains(t, other, "/sharing/")
	h.Advance(2 * time.Hour)
	require.Zero(t, permissionOfCustomer(t, h, h.A, "other").AcceptedAt)
	require.NotEqual(t, "OK", h.Callback(waiting), "the address lapses")
}

func TestAnOutageDoesNotHideThatAConsentIsOlder(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	via := connectDatadis(h.A)
	askDatadis(t, h, via, "ana")
	_, err := h.Permissions.Decline(t.Context(), datadis.Provider, permissionOfCustomer(t, h, h.A, "ana").ID)
	require.NoError(t, err)
	require.NoError(t, h.Sandbox.Datadis.Decide(spanishNIF, true))
	h.Sandbox.Datadis.FailDistributors(true)
	askDatadis(t, h, via, "other")
	h.Sandbox.Datadis.FailDistributors(false)
	h.Advance(20 * time.Minute)
	require.Equal(t, permission.OlderConsent, permissionOfCustomer(t, h, h.A, "other").Doubt)
}

func TestARefusedTokenIsNotShownAgain(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	via, deleted := h.A.Connect(energinet.Provider, "Energinet", nil), energinet.Token(danishPoint, hub.Epoch.AddDate(1, 0, 0))
	require.NoError(t, h.Sandbox.Energinet.Revoke(deleted))
	for _, token := range []string{deleted, energinet.Token(danishPoint, hub.Epoch.AddDate(0, 0, -1))} {
		form := h.Visitor().Form(consentLink(t, h, "mette"), "utility", via.String(), "refreshToken", token, "meteringPoint", danishPoint).
			Want(http.StatusUnprocessableEntity)
		require.Equal(t, danishPoint, form.Page().Find("[name=meteringPoint]").AttrOr("value", ""))
		require.NotContains(t, form.Body+h.Dump(), token)
	}
}

func TestImportInEachRegion(t *testing.T) {
	t.Parallel()
	const prm = "10000000000010"
	h := hub.New(t)
	require.NoError(t, h.Sandbox.Enedis.Register(h.Permissions.CallbackURL(enedis.Provider)))
	france, spain := h.A.Connect(enedis.Provider, "Enedis", demo.EnedisConnection().Values), connectDatadis(h.A)
	h.A.Connect(energinet.Provider, "Energinet", nil)
	// The consents are given at the utilities, and Busbar hears of neither.
	screen, err := demo.Customer{}.Choose(t.Context(), consentLink(t, h, "before"), france)
	require.NoError(t, err)
	_, err = demo.Customer{}.Decide(t.Context(), screen, utility.Choice{Allow: true, Account: prm})
	require.NoError(t, err)
	askDatadis(t, h, spain, "before")
	_, err = h.Permissions.Erase(t.Context(), h.A.ID, "before")
	require.NoError(t, err)
	require.NoError(t, h.Sandbox.Datadis.Decide(spanishNIF, true))
	h.Advance(24 * time.Hour)

	token, today := energinet.Token(danishPoint, hub.Epoch.AddDate(1, 0, 0)), calendar.DateOf(hub.Epoch)
	bring := func(owner hub.Tenant, rows ...[4]string) {
		need, file := owner.AddNeed(hub.Spec("-P3D", "P1M")), "connectionId,connection,meteringPoint,nif,refreshToken,dataNeedId,start,end\n"
		for _, r := range rows {
			extra := map[string]string{"Datadis": r[3] + ",", "Energinet": "," + r[3], "Enedis": ","}[r[1]]
			file += fmt.Sprintf("%s,%s,%s,%s,%s,%s,%s\n", r[0], r[1], r[2], extra, need, today.AddDays(-3), today.AddDays(20))
		}
		for _, r := range hub.JSON[api.PermissionImport](h.API(owner.Key).Upload("/v1/permissions/import", []byte(file)).Want(http.StatusOK)).Results {
			require.Equal(t, permission.RowCreated, r.Result, r.Error)
		}
		h.Settle()
		h.Advance(time.Minute)
	}
	check := func(owner hub.Tenant, customer string, status permission.Status, doubt permission.Doubt) uuid.UUID {
		p := permissionOfCustomer(t, h, owner, customer)
		assert.Equal(t, fmt.Sprint(status, doubt), fmt.Sprint(p.Status, p.Doubt), "%s: %s %s", customer, p.Message, p.Problem)
		assert.Equal(t, status == permission.Accepted, len(p.Progress.Covered) > 0, "%s: %s", customer, p.Problem)
		return p.ID
	}
	bring(h.A, [4]string{"fr", "Enedis", prm}, [4]string{"dk", "Energinet", danishPoint, token}, [4]string{"es", "Datadis", spanishCUPS, spanishNIF},
		[4]string{"fr-none", "Enedis", "10000000000020"}, [4]string{"es-none", "Datadis", datadis.CUPS(31_0000_0000_0020), spanishNIF})
	for _, customer := range []string{"fr", "dk", "es"} {
		check(h.A, customer, permission.Accepted, "")
	}
	check(h.A, "fr-none", permission.Invalid, "")
	check(h.A, "es-none", permission.Invalid, "")
	require.NotContains(t, h.Dump(), token)

	bring(h.A, [4]string{"second", "Enedis", prm})
	second := check(h.A, "second", permission.Sent, permission.OtherCustomer)
	h.API(h.A.Key).Send(http.MethodPost, "/v1/permissions/"+second.String()+"/approve", "").Want(http.StatusOK)
	h.Advance(time.Minute)
	require.NotEmpty(t, permissionOfCustomer(t, h, h.A, "second").Progress.Covered)

	connectDatadis(h.B)
	bring(h.B, [4]string{"elsewhere", "Datadis", spanishCUPS, spanishNIF})
	elsewhere := check(h.B, "elsewhere", permission.Sent, permission.OtherTenant)
	h.API(h.B.Key).Send(http.MethodPost, "/v1/permissions/"+elsewhere.String()+"/approve", "").Want(http.StatusForbidden)
}
