package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func TestAPINamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	client := h.API(h.A.Key)
	created := hub.JSON[api.Meter](client.Send(http.MethodPost, "/v1/meters", `{"identifier": "AB 12", "timeZone": "Europe/Prague"}`).Want(201))
	require.Equal(t, []api.Meter{created}, hub.All[api.Meter](client, "/v1/meters?identifier=ab12"))
	readings, connector := "/v1/meters/"+created.ID.String()+"/readings", "/v1/external-connectors/"+h.A.Utility.String()
	require.JSONEq(t, `{"items": [], "next": null}`, client.Get(readings+"?from=2026-01-01T00:00:00+01:00&to=2026-02-01").Want(200).Body)

	for _, tc := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"GET /v1/permissions?status=DONE", "", 422, `"location":"status"`},
		{"GET /v1/permissions?limit=0", "", 422, `"location":"limit"`},
		{"GET /v1/permissions?after=x", "", 422, `"location":"after"`},
		{"GET /v1/events?after=x", "", 422, `"location":"after"`},
		{"GET /v1/data-needs?after=x", "", 422, `"location":"after"`},
		{"GET /v1/events?type=%00", "", 400, "NUL"},
		{"GET /v1/permissions?x=%zz&connectionId=%00", "", 400, "escaped"},
		{"GET /v1/permissions/nonsense", "", 404, "permission not found"},
		{"GET /v1/nothing", "", 404, "Not Found"},
		{"GET " + readings + "?from=yesterday", "", 422, `"location":"from"`},
		{"GET " + readings + "?from=2026-02-01&to=2026-01-01", "", 422, `"location":"to"`},
		{"GET " + readings + "?resolution=weekly", "", 422, `"location":"resolution"`},
		{"POST /v1/meters", `{"identifier": "ab12"}`, 409, `"location":"identifier"`},
		{"POST /v1/meters", `{"identifier": "a\u0000"}`, 422, `"location":"identifier"`},
		{"POST /v1/meters", `{"identifier": "x", "timeZone": "Mars"}`, 422, `"location":"timeZone"`},
		{"POST /v1/meters", `{"name": "x"}`, 422, "identifier"},
		{"POST /v1/meters", `{`, 400, "JSON"},
		{"POST /v1/meters", `{"name": "` + strings.Repeat("x", 1<<20) + `"}`, 413, "limit of 1 MiB"},
		{"POST /v1/external-connectors", `{"provider": "nobody"}`, 422, `"location":"provider"`},
		{"POST /v1/external-connectors", `{"credentials": {"clientSecret": "` + utility.Lakeside.Secret + `"}}`, 422, "provider"},
		{"PATCH " + connector, `{"settings": {"tokenUrl": "https://elsewhere.example/token"}}`, 422, "must be entered again"},
		{"PATCH " + connector, `{"settings": {"tokenUrl": "file:///etc/passwd"}}`, 422, `"location":"tokenUrl"`},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		reply := client.Send(method, path, tc.body).Want(tc.status)
		require.Equal(t, "application/problem+json", reply.Header.Get("Content-Type"), tc.request)
		require.Contains(t, reply.Body, tc.says, tc.request)
	}
	require.Contains(t, client.Upload("/v1/meters/import?as=green-button", []byte("a;b\n1;2\n")).Want(422).Body, "XML")
	require.NotContains(t, h.Seen.String(), utility.Lakeside.Secret)
	h.Visitor().Get("/nothing").Want(404)
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	t.Parallel()
	h := hub.Empty(t)
	spec := hub.JSON[struct {
		Paths map[string]map[string]struct{ Summary string }
	}](h.Visitor().Get("/openapi.json").Want(200))
	for _, route := range h.Router.Routes() {
		if strings.HasPrefix(route.Path, "/v1/") {
			require.NotEmpty(t, spec.Paths[strings.Replace(route.Path, ":id", "{id}", 1)][strings.ToLower(route.Method)].Summary, route.Path)
		}
	}
}
