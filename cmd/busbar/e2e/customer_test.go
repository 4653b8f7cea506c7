package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/browser"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/views/lang"
)

func logoPicture(t *testing.T) []byte {
	t.Helper()
	picture := image.NewRGBA(image.Rect(0, 0, 400, 400))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(color.RGBA{G: 130, B: 90, A: 255}), image.Point{}, draw.Src)
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, picture, nil))
	return file.Bytes()
}

func TestCustomerLanguageAndLogo(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	key := h.API(h.A.Key).Unrecorded()
	key.Upload("/v1/brand/logo", []byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`)).Want(http.StatusUnprocessableEntity)
	key.Upload("/v1/brand/logo", make([]byte, tenant.MaxLogoSize+1)).Want(http.StatusRequestEntityTooLarge)
	brand := hub.JSON[api.Brand](key.Upload("/v1/brand/logo", append(logoPicture(t), "a private note"...)).Want(http.StatusOK))
	served := h.Visitor().Get(brand.Logo).Want(http.StatusOK)
	require.Equal(t, "image/png", served.Header.Get("Content-Type"))
	require.NotContains(t, served.Body, "a private note")

	fooBar := h.A.AddFooBar()
	link, err := h.Permissions.CreateLink(t.Context(), h.A.ID, "anna", h.A.AddNeed(hub.Spec("-P3D", "P1M")).String())
	require.NoError(t, err)
	visitor := h.Visitor()
	for accepted, want := range map[string][2]string{
		"fr-CA,fr;q=0.9":      {"fr", "Partagez les données de votre compteur"},
		"de,da;q=0.8,en;q=.5": {"da", "Del dine målerdata"},
		"es-419":              {"es", "Comparta los datos de su contador"},
		"cs":                  {"cs", "Sdílejte údaje ze svého měřidla"},
		"ja":                  {"en", "Share your meter data"},
		";;=":                 {"en", "Share your meter data"},
	} {
		visitor.Header.Set("Accept-Language", accepted)
		reply := visitor.Get(link.URL).Want(http.StatusOK)
		require.Equal(t, want, [2]string{reply.Page().Find("html").AttrOr("lang", ""), reply.Page().Find("h1").Text()}, accepted)
		require.Contains(t, reply.Header.Values("Vary"), "Accept-Language")
		require.Equal(t, brand.Logo, reply.Page().Find("header img").AttrOr("src", ""))
	}
	visitor.Header.Set("Accept-Language", "cs")
	require.Contains(t, visitor.Form(link.URL, "utility", fooBar.String(), "choosing", "true").Want(http.StatusOK).Body, "Odběrné místo")
	require.Contains(t, visitor.Form(link.URL, "utility", fooBar.String(), "meteringPointId", "1").Want(http.StatusUnprocessableEntity).Body, "Nemá správný tvar.")

	key.Send(http.MethodDelete, "/v1/brand/logo", "").Want(http.StatusOK)
	h.Visitor().Get(brand.Logo).Want(http.StatusNotFound)
}

func TestRegionsAreTranslated(t *testing.T) {
	t.Parallel()
	for _, region := range hub.Empty(t).Permissions.Regions() {
		texts := append([]string{}, region.Info().Guidance...)
		for _, f := range region.Info().Fields {
			texts = append(texts, f.Label, f.Help)
		}
		for _, tag := range lang.Supported[1:] {
			for _, text := range texts {
				_, known := lang.Dictionary(lang.With(t.Context(), tag.String()))[text]
				require.True(t, known || text == "", "views/lang/%s.yaml lacks %q of %s", tag, text, region.Info().ID)
			}
		}
	}
}

func TestConsentPageInOtherLanguages(t *testing.T) {
	t.Parallel()
	b, h := browser.New(t), hub.New(t)
	require.NoError(t, h.Tenants.SetLogo(t.Context(), h.A.ID, logoPicture(t)))
	h.A.AddFooBar()
	link, err := h.Permissions.CreateLink(t.Context(), h.A.ID, "anna", h.A.AddNeed(hub.Spec("-P3D", "P1M")).String())
	require.NoError(t, err)
	b.Speak("fr")
	b.Open(link.URL)
	b.Audit("consent-french")
	b.Speak("cs")
	b.Open(link.URL)
	b.Check(*demo.FooBarConnection().Name)
	b.Click("Pokračovat")
	b.Fill("Odběrné místo", "12345678")
	b.Audit("consent-czech")
}

func TestLentConnection(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	installation := h.Installation()
	lender := installation.Connect(utility.Provider, "Shared utility", demo.UtilityConnection(utility.Lakeside).Values)
	operator, borrower := h.API(installation.Key), h.API(h.B.Key)
	change := func(action string) api.Loan {
		return hub.JSON[api.Loan](operator.Send(http.MethodPost, "/v1/external-connectors/"+lender.String()+"/"+action, `{"tenant":"beta energy"}`).Want(http.StatusOK))
	}
	loan := change("lend")
	require.Equal(t, loan, change("lend"))
	require.Equal(t, []api.Loan{loan}, hub.All[api.Loan](operator, "/v1/external-connectors/"+lender.String()+"/loans"))
	require.Contains(t, h.SignIn(h.A.Admin).Get("/connections/"+lender.String()+"/loans").Want(http.StatusOK).Body, "Withdraw")

	path := "/v1/external-connectors/" + loan.Connector.String()
	for _, c := range hub.All[api.Connector](borrower, "/v1/external-connectors") {
		require.Equal(t, c.ID == loan.Connector, c.Lent && len(c.Settings) == 0)
	}
	borrower.Send(http.MethodPatch, path, `{"credentials":{"clientSecret":"other"}}`).Want(http.StatusForbidden)
	h.API(h.A.Key).Get(path).Want(http.StatusNotFound)

	h.B.Utility = loan.Connector
	p := h.B.Ask(hub.Spec("-P3D", "P1M")).Accept("house").Load()
	require.Equal(t, permission.Accepted, p.Status)
	require.NotEmpty(t, p.Progress.Covered)

	require.True(t, change("withdraw").Withdrawn)
	borrower.Send(http.MethodPatch, path, `{"enabled":true}`).Want(http.StatusConflict)
	target, err := h.Connections.Open(t.Context(), h.B.ID, loan.Connector)
	require.NoError(t, err)
	require.Contains(t, target.Barred(), "withdrawn")
	require.Equal(t, loan, change("lend"))
}

func TestImportPermissions(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	old := h.B.Ask(hub.Spec("-P3D", "P1M")).Accept("house").Load()
	token, err := connection.Tokens.Get(t.Context(), h.Connections.Vault, h.DB, old.ID)
	require.NoError(t, err)
	need, key := h.A.AddNeed(hub.Spec("-P3D", "P1M")), h.API(h.A.Key)
	row := func(customer string, start, refresh string) string {
		return fmt.Sprintf("%s;%s;%s;%s;9999-12-31;old-%[1]s;%[5]s;%s\r\n", customer, need, h.A.Utility, start, refresh, old.Reference)
	}
	file := "\uFEFFConnection ID;dataNeedId;connection;start;end;permissionId;refresh token;subscription\r\n" +
		row("anna", string(old.FirstDay), token.Refresh) + row("bob", token.Refresh, "shifted") + row("cleo", string(old.FirstDay), "a-token-that-was-never-issued")
	results := func(reply hub.Reply, want ...permission.ImportResult) []permission.ImportedRow {
		rows := hub.JSON[api.PermissionImport](reply.Want(http.StatusOK)).Results
		require.Len(t, rows, len(want))
		for i, r := range rows {
			require.Equal(t, want[i], r.Result, r.Error)
		}
		require.NotContains(t, reply.Body, token.Refresh)
		h.Settle()
		return rows
	}
	rows := results(key.Upload("/v1/permissions/import", []byte(file)), permission.RowCreated, permission.RowFailed, permission.RowCreated)
	require.Equal(t, "start: must be a date such as 2026-01-31", rows[1].Error)
	anna, err := h.Permissions.Get(t.Context(), h.A.ID, rows[0].ID)
	require.NoError(t, err)
	require.Equal(t, permission.Accepted, anna.Status, anna.Message)
	require.NotEmpty(t, anna.Progress.Covered)
	cleo, err := h.Permissions.Get(t.Context(), h.A.ID, rows[2].ID)
	require.NoError(t, err)
	require.Equal(t, permission.Invalid, cleo.Status)

	again := fmt.Sprintf(`[{"connectionId":"anna","dataNeedId":%q,"connection":%q,"start":%q,"end":"9999-12-31","refreshToken":%q,"subscription":%q}, 7]`,
		need, h.A.Utility, old.FirstDay, token.Refresh, old.Reference)
	require.Equal(t, anna.ID, results(key.Send(http.MethodPost, "/v1/permissions/import", again), permission.RowRepeat, permission.RowFailed)[0].ID)
	results(h.API(h.B.Key).Send(http.MethodPost, "/v1/permissions/import", again), permission.RowFailed, permission.RowFailed)
	require.Contains(t, h.SignIn(h.A.Admin).Upload("/permissions/import", []byte(again)).Want(http.StatusOK).Body, "0 new, 1 imported before, 1 refused")
	key.Send(http.MethodPost, "/v1/permissions/import", "["+strings.Repeat("{},", permission.MaxImportRows)+"{}]").Want(http.StatusRequestEntityTooLarge)
	require.NotContains(t, h.Dump(), token.Refresh)
}
