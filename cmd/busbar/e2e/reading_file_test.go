package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func init() {
	const (
		anUpload = "SELECT id FROM reading_uploads WHERE tenant_id = ?"
		aMapping = "SELECT id FROM reading_mappings WHERE tenant_id = ?"
	)
	maps.Copy(rules, map[string]rule{
		"GET /meters/export":                {access: member},
		"GET /meters/:id/export":            {access: member, record: aMeter},
		"GET /meters/imports/:id":           {access: admin, record: anUpload},
		"POST /meters/imports/:id":          {access: admin, record: anUpload},
		"POST /reading-mappings/:id/delete": {access: admin, record: aMapping},
		"GET /v1/meters/export":             {access: readKey},
		"GET /v1/meters/:id/export":         {access: readKey, record: aMeter},
		"GET /v1/reading-mappings":          {access: readKey},
		"POST /v1/reading-mappings":         {access: writeKey},
		"GET /v1/reading-mappings/:id":      {access: readKey, record: aMapping},
		"DELETE /v1/reading-mappings/:id":   {access: writeKey, record: aMapping},
	})
}

const loadProfile = "Lastgang\nDatum;Uhrzeit;Halle;Kantine\n13.01.2026;23:30;4,0;1\n13.01.2026;23:45;8,0;kaputt\n13.01.2026;24:00;;3\nSumme;;12;4\n"

func addReadingUpload(t *testing.T, h *hub.Hub) {
	t.Helper()
	_, err := h.ReadingFiles.SaveMapping(t.Context(), h.A.ID, readingfile.Mapping{Name: "Alpha's mapping"})
	require.NoError(t, err)
	_, err = h.ReadingFiles.Receive(t.Context(), h.A.ID, "alpha.csv", []byte(loadProfile), "")
	require.NoError(t, err)
}

func TestOurExportImportsAgainUnchanged(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	zone, file := calendar.ZoneOrUTC("Europe/Prague"), "meter,name,energyType,timeZone,start,end,value,unit,direction,quality\n"
	for _, date := range []calendar.Date{"2026-03-29", "2026-10-25"} {
		end := date.AddDays(1).In(zone)
		for at := date.In(zone); at.Before(end); at = at.Add(15 * time.Minute) {
			span := at.Format(time.RFC3339) + "," + at.Add(15*time.Minute).Format(time.RFC3339)
			file += fmt.Sprintf("'=1+1,\"Mill; \"\"old\"\"\",ELECTRICITY,Europe/Prague,%s,1.%03d,kWh,consumption,measured\n", span, at.Hour()*10+1)
			file += fmt.Sprintf("'=1+1,\"Mill; \"\"old\"\"\",ELECTRICITY,Europe/Prague,%s,-2.125,kWh,production,estimated\n", span)
		}
	}
	gas := "gas,Boiler,NATURAL_GAS,Europe/Prague,2026-10-24T06:00:00+02:00,2026-10-25T06:00:00+01:00,31.5,m3,consumption,adjusted\n"
	a, b := h.API(h.A.Key), h.API(h.B.Key)
	a.Upload("/v1/meters/import", []byte(file+gas)).Want(200)
	mill := "/v1/meters/" + hub.All[api.Meter](a, "/v1/meters?identifier=%3D1%2B1")[0].ID.String() + "/export"
	require.Equal(t, file, a.Get(mill).Want(200).Body)

	all := a.Get("/v1/meters/export").Want(200).Body
	require.Contains(t, all, gas)
	for _, s := range hub.JSON[meter.Imported](a.Upload("/v1/meters/import", []byte(all)).Want(200)).Series {
		require.Zero(t, s.Added+s.Corrected)
	}
	b.Upload("/v1/meters/import?as=readings", []byte(all)).Want(200)
	require.ElementsMatch(t, strings.Split(all, "\n"), strings.Split(b.Get("/v1/meters/export").Body, "\n"))

	days := a.Get(mill + "?from=2026-10-01&resolution=P1D").Want(200).Body
	require.Equal(t, 3, strings.Count(days, "\n"))
	require.Contains(t, days, "2026-10-25T00:00:00+02:00,2026-10-26T00:00:00+01:00,-212.5,kWh,production,estimated")
	a.Get(mill + "?resolution=weekly").Want(422)
}

func TestMappingsThroughTheAPI(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	for _, question := range []string{"layout", "unit", "stamps", "timeZone"} {
		require.Contains(t, c.Upload("/v1/meters/import", []byte(loadProfile)).Want(422).Body, `"location":"`+question)
	}
	require.Zero(t, h.Count("meters"))
	c.Send(http.MethodPost, "/v1/reading-mappings", `{"name": "x", "answers": {"unit": "furlong"}}`).Want(422)
	c.Send(http.MethodPost, "/v1/reading-mappings", `{"name": "Plant", "header": ["datum", "Uhrzeit", "Halle", "Kantine"],
		"answers": {"layout": "columns", "unit": "kW", "stamps": "end", "timeZone": "Europe/Berlin"}}`).Want(201)
	imported := hub.JSON[meter.Imported](c.Upload("/v1/meters/import", []byte(loadProfile)).Want(200))
	require.Equal(t, "Plant", imported.Mapping)
	require.Equal(t, 4, imported.Problems[0].Row)
	require.Contains(t, c.Get("/v1/meters/export").Body, "Halle,Halle,ELECTRICITY,Europe/Berlin,2026-01-13T23:30:00+01:00,2026-01-13T23:45:00+01:00,2,kWh")
	h.API(h.B.Key).Upload("/v1/meters/import?mapping=plant", []byte(loadProfile)).Want(422)

	// A header alone never says whose readings they are.
	volumes := []byte("Start,m3\n2026-01-13T00:00Z,1\n2026-01-13T01:00Z,2")
	c.Send(http.MethodPost, "/v1/reading-mappings", `{"name": "Well", "header": ["Start", "m3"], "answers": {"meter": "well"}}`).Want(201)
	require.Contains(t, c.Upload("/v1/meters/import", volumes).Want(422).Body, "which meter")
	require.Contains(t, c.Upload("/v1/meters/import?mapping=well", volumes).Want(422).Body, "energyType")
	c.Upload("/v1/meters/import?mapping=well&energyType=water", volumes).Want(200)
	require.Equal(t, 1, h.Count("meters WHERE identifier = 'well' AND energy_type = 'WATER'"))
}

func TestAnImportGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	data := []byte("meter,start,kWh\n")
	for i := range 25_000 {
		data = fmt.Appendf(data, "m,%d,1\n", 1_700_000_100+i*900)
	}
	u, err := h.ReadingFiles.Receive(t.Context(), h.A.ID, "long.csv", data, "")
	require.NoError(t, err)
	// This is what a killed process leaves: some progress, a due time and no job.
	_, err = h.DB.ExecContext(t.Context(), "UPDATE reading_uploads SET status = 'running', added = 1000, turn = 1, due_at = created_at")
	require.NoError(t, err)
	h.Settle()
	u, err = h.ReadingFiles.Upload(t.Context(), h.A.ID, u.ID)
	require.NoError(t, err)
	require.Equal(t, readingfile.Done, u.Status)
	require.Equal(t, 25_000, u.Added)
	require.Equal(t, 1, h.Count("(SELECT sum(count) AS n FROM meter_days) d WHERE n = 24000"))
	require.Zero(t, h.Count("files"))
}

func TestReadingFilesInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	b := signedInBrowser(t, h)
	b.ExpectStatus(422)
	upload := func(content string) {
		path := filepath.Join(t.TempDir(), "Lastgang.csv")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		b.Open(h.PublicURL + "/meters/import")
		b.Upload("Files", path)
		b.Click("Import")
	}
	upload(loadProfile)
	b.WaitText("leaves 4 questions open")
	b.Audit("readings-questions")
	b.Select("Several columns of values", "Each is a meter, named by its heading")
	b.Select("Unit", "kW, the mean of the interval")
	b.Select("Each time is", "The end of its interval")
	b.Fill("Time zone", "Berlin")
	b.Click("Show the preview")
	b.WaitText("Must be an IANA time zone")
	b.Fill("Time zone", "Europe/Berlin")
	b.Click("Show the preview")
	b.WaitText("Ready to import 4 readings")
	b.Audit("readings-preview")
	require.Zero(t, h.Count("meters"))

	// A lock holds the import up, so that its bar can be seen.
	hold, err := h.DB.Pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = hold.Rollback(t.Context()) }()
	_, err = hold.Exec(t.Context(), "LOCK meter_days IN EXCLUSIVE MODE")
	require.NoError(t, err)
	b.Fill("Save as mapping", "Plant")
	b.Click("Import")
	b.WaitFor("#progress progress")
	require.NoError(t, hold.Rollback(t.Context()))
	b.WaitText("4 added, 0 corrected, 0 unchanged; 1 row refused")

	upload(strings.Replace(loadProfile, "kaputt", "2", 1))
	b.WaitText("1 added, 0 corrected, 4 unchanged; 0 rows refused. Mapping: Plant")
	b.Open(h.PublicURL + "/meters/import")
	b.Audit("readings-imports")
	b.Click("Meters")
	b.Click("Halle")
	b.Audit("readings-export")
	require.Contains(t, b.Eval(`fetch(document.querySelector('form[action$="/export"]').action + "?from=&resolution=P1D").then(r => r.text())`), ",3,kWh")
}
