package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/bucket"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/heap"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

const (
	aFile      = "SELECT id FROM file_entries WHERE tenant_id = ?"
	bucketName = "replies"
)

func init() {
	maps.Copy(rules, map[string]rule{
		"GET /files":                {access: member},
		"GET /files/:id":            {access: member, record: aFile},
		"GET /files/:id/content":    {access: member, record: aFile},
		"POST /files/:id/ingest":    {access: admin, record: aFile},
		"POST /files/:id/delete":    {access: admin, record: aFile},
		"POST /files/retention":     {access: admin},
		"GET /v1/files":             {access: readKey},
		"GET /v1/files/:id":         {access: readKey, record: aFile},
		"GET /v1/files/:id/preview": {access: readKey, record: aFile},
		"GET /v1/files/:id/content": {access: readKey, record: aFile},
		"POST /v1/files/:id/ingest": {access: writeKey, record: aFile},
		"DELETE /v1/files/:id":      {access: writeKey, record: aFile},
		"GET /v1/files/retention":   {access: readKey},
		"PUT /v1/files/retention":   {access: writeKey},
	})
}

func addContent(h *hub.Hub, c file.Content, d file.Details) (r file.Record, err error) {
	d.Provider, d.Path, d.Name = cmp.Or(d.Provider, "cnb"), cmp.Or(d.Path, "v1/rates"), cmp.Or(d.Name, "reply.json")
	err = h.DB.InTx(context.Background(), func(tx *postgres.Tx) error {
		r, err = h.Files.Add(context.Background(), tx, c, d)
		return err
	})
	return r, err
}

// storeFile gives tenant A a file, and returns its address below the site and below /v1.
func storeFile(t *testing.T, h *hub.Hub, d file.Details, content string) string {
	t.Helper()
	c, err := h.Files.Write(t.Context(), h.A.ID, strings.NewReader(content))
	require.NoError(t, err)
	r, err := addContent(h, c, d)
	require.NoError(t, err)
	return "/files/" + r.ID.String()
}

func fakeBucket(t *testing.T) *fakestorage.Server {
	t.Helper()
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1"})
	require.NoError(t, err)
	t.Cleanup(fake.Stop)
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucketName})
	return fake
}

func inBucket(t *testing.T, endpoint string) func(*app.Options) {
	t.Helper()
	client, err := bucket.New(t.Context(), "", endpoint)
	require.NoError(t, err)
	return func(o *app.Options) { o.Bucket, o.Buckets = bucketName, client }
}

// onBothStores runs a test on PostgreSQL and on a bucket. held counts the files of which bytes are in that store.
func onBothStores(t *testing.T, test func(t *testing.T, h *hub.Hub, held func() int)) {
	t.Helper()
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		h := hub.New(t)
		test(t, h, func() int {
			return h.Count("file_chunks JOIN files ON id = file_id WHERE position = 0 AND owner_id NOT IN (SELECT id FROM invoices)")
		})
	})
	t.Run("bucket", func(t *testing.T) {
		t.Parallel()
		fake := fakeBucket(t)
		test(t, hub.New(t, inBucket(t, fake.URL())), func() int {
			listed, err := fake.ListObjectsWithOptionsPaginated(bucketName, fakestorage.ListOptions{})
			require.NoError(t, err)
			return len(listed.Objects)
		})
	})
}

func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func TestFilesKeepTheirBytes(t *testing.T) {
	t.Parallel()
	onBothStores(t, func(t *testing.T, h *hub.Hub, held func() int) {
		c := h.API(h.A.Key).Unrecorded()
		for _, size := range []int64{0, 1, 1 << 20, 9<<20 + 1} {
			data, err := io.ReadAll(noise(size))
			require.NoError(t, err)
			at := "/v1" + storeFile(t, h, file.Details{MediaType: "text/html"}, string(data))
			got := c.Get(at + "/content").Want(200)
			require.True(t, bytes.Equal(data, []byte(got.Body)), size)
			require.Equal(t, "application/octet-stream", got.Header.Get("Content-Type"))
			f, sum := hub.JSON[api.StoredFile](c.Get(at)), sha256.Sum256(data)
			require.Equal(t, []any{size, hex.EncodeToString(sum[:]), file.OnlyStored}, []any{f.Size, f.SHA256, f.Ingestion.State})
			c.Send(http.MethodDelete, at, "").Want(200)
			c.Get(at).Want(404)
		}
		long := "/v1" + storeFile(t, h, file.Details{}, strings.Repeat("a", 2<<20))
		require.Equal(t, api.FilePreview{Text: strings.Repeat("a", file.PreviewBytes)}, hub.JSON[api.FilePreview](c.Get(long+"/preview")))
		c.Send(http.MethodDelete, long, "").Want(200)

		for _, size := range []int64{10, 5 << 20} {
			_, err := h.Files.Write(t.Context(), h.A.ID, io.MultiReader(noise(size), iotest.ErrReader(io.ErrUnexpectedEOF)))
			require.ErrorIs(t, err, io.ErrUnexpectedEOF, "a reply that is cut off is no file")
		}
		require.Zero(t, held())
		require.Zero(t, h.Count("files"))
	})
}

func TestFilesExpire(t *testing.T) {
	t.Parallel()
	onBothStores(t, func(t *testing.T, h *hub.Hub, held func() int) {
		c := h.API(h.A.Key)
		postInvoice(c, "Supplier", "1", "1", `, "attachments": [{"name": "a", "data": "QQ=="}]`)
		prune := func(after time.Duration, left int) {
			h.Skip(after)
			require.NoError(t, h.Files.Prune(t.Context()))
			require.Equal(t, left, held())
		}
		abandoned, err := h.Files.Write(t.Context(), h.A.ID, noise(10))
		require.NoError(t, err)
		require.Empty(t, hub.All[api.StoredFile](c, "/v1/files"), "neither content without an entry nor an attachment")
		prune(time.Hour, 1)
		prune(6*time.Hour, 0)
		_, err = addContent(h, abandoned, file.Details{})
		require.Equal(t, fault.NotFound, fault.KindOf(err))

		for range 205 {
			storeFile(t, h, file.Details{}, "old")
		}
		others, err := h.Files.Write(t.Context(), h.B.ID, noise(10))
		require.NoError(t, err)
		_, err = addContent(h, others, file.Details{})
		require.NoError(t, err)
		c.Send(http.MethodPut, "/v1/files/retention", `{"days": 0}`).Want(422)
		c.Send(http.MethodPut, "/v1/files/retention", `{"days": 2}`).Want(200)
		prune(47*time.Hour, 206)
		prune(2*time.Hour, 1)
		prune(88*24*time.Hour, 0)
		require.Equal(t, 1, h.Count("files"), "the attachment")
	})
}

func TestFilesAreIngested(t *testing.T) {
	t.Parallel()
	ubl, err := os.ReadFile("../../../connectors/einvoice/testdata/ubl.xml")
	require.NoError(t, err)
	const rates = `{"rates": [{"validFor": "2026-11-09", "order": 1, "country": "EMU", "currency": "euro", "amount": 1, "currencyCode": "EUR", "rate": 24.5}]}`
	const feed = `<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">
		<entry><link rel="self" href="/UsagePoint/1"/><content><e:UsagePoint><e:ServiceCategory><e:kind>0</e:kind></e:ServiceCategory></e:UsagePoint></content></entry>
		<entry><link rel="self" href="/UsagePoint/1/MeterReading/1"/><link rel="related" href="/ReadingType/1"/><content><e:MeterReading/></content></entry>
		<entry><link rel="self" href="/ReadingType/1"/><content><e:ReadingType><e:flowDirection>1</e:flowDirection><e:uom>72</e:uom></e:ReadingType></content></entry>
		<entry><link rel="self" href="/UsagePoint/1/MeterReading/1/IntervalBlock/1"/><content><e:IntervalBlock><e:IntervalReading>
			<e:timePeriod><e:duration>3600</e:duration><e:start>1767225600</e:start></e:timePeriod><e:value>412</e:value>
		</e:IntervalReading></e:IntervalBlock></content></entry></feed>`
	onBothStores(t, func(t *testing.T, h *hub.Hub, _ func() int) {
		c := h.API(h.A.Key)
		want := func(at string, state file.State, outcome string) {
			t.Helper()
			h.Settle()
			got := hub.JSON[api.StoredFile](c.Get("/v1" + at)).Ingestion
			require.Equal(t, state, got.State, got.Outcome)
			require.Contains(t, got.Outcome, outcome)
		}
		at := storeFile(t, h, file.Details{PayloadType: "application/xml", Connection: h.A.AddFooBar()}, string(ubl))
		want(at, file.OnlyStored, "")
		c.Send(http.MethodPost, "/v1"+at+"/ingest", "").Want(422)
		require.Contains(t, c.Send(http.MethodPost, "/v1"+at+"/ingest", `{"payloadType": "nope"}`).Want(422).Body, `"location":"payloadType"`)
		c.Send(http.MethodPost, "/v1"+at+"/ingest", `{"payloadType": "green-button"}`).Want(200)
		want(at, file.Failed, "Green Button")
		for _, body := range []string{`{"payloadType": "Invoice"}`, ""} {
			c.Send(http.MethodPost, "/v1"+at+"/ingest", body).Want(200)
			want(at, file.Ingested, "invoice ")
			require.Equal(t, 1, h.Count("invoices"))
		}
		want(storeFile(t, h, file.Details{PayloadType: "green-button"}, feed), file.Ingested, "1 added")
		want(storeFile(t, h, file.Details{PayloadType: "cnb"}, rates), file.Ingested, "1 new")
		want(storeFile(t, h, file.Details{PayloadType: "cnb"}, `{"rates": []}`), file.Ingested, "no data")
		want(storeFile(t, h, file.Details{PayloadType: "invoice"}, ""), file.Ingested, "no data")
	})
}

func TestIngestionIsBoundedAndRetried(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	h.Files.Ingesters["flaky"] = file.Ingester{MaxBytes: 1 << 20, Ingest: func(_ context.Context, r file.Record, data []byte) (string, error) {
		if string(data) == "second time" && r.Attempts == 2 {
			return "done", nil
		}
		return "", errors.New("an internal detail")
	}}
	ingestion := func(at string) api.Ingestion {
		return hub.JSON[api.StoredFile](h.API(h.A.Key).Get("/v1" + at)).Ingestion
	}
	flaky := file.Details{PayloadType: "flaky"}
	large, heals, never := storeFile(t, h, flaky, strings.Repeat("a", 1<<20+1)), storeFile(t, h, flaky, "second time"), storeFile(t, h, flaky, "never")
	h.Settle()
	require.Equal(t, file.Failed, ingestion(large).State)
	require.Contains(t, ingestion(large).Outcome, "larger than the 1 MiB")
	require.Equal(t, file.Queued, ingestion(heals).State)
	for range 4 {
		require.Equal(t, file.Queued, ingestion(never).State)
		h.Advance(17 * time.Minute)
	}
	require.Equal(t, "done", ingestion(heals).Outcome)
	require.Equal(t, file.Failed, ingestion(never).State)
	require.NotContains(t, ingestion(never).Outcome, "detail")
}

func TestFilesAreFoundAndAnnounced(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	c := h.API(h.A.Key)
	storeFile(t, h, file.Details{Name: "a", Tags: []string{" daily ", "daily", "100%"}, TraceID: "one", Topic: "market-files"}, "1")
	h.Skip(time.Hour)
	storeFile(t, h, file.Details{Name: "b", Tags: []string{"daily"}, TraceID: "two", Provider: "entsoe"}, "2")
	storeFile(t, h, file.Details{Name: "c", TraceID: "two", Path: "v2"}, "3")
	for query, want := range map[string]string{
		"": "cba", "tag=daily": "ba", "tag=100%25": "a", "tag=%25": "", "tag=path:v2": "c", "systemId=cnb": "ca", "traceId=two": "cb",
		"tag=daily&systemId=cnb": "a", "from=2026-11-10T15:30:00Z": "cb", "tag=daily&to=2026-11-10T15:30:00Z": "a",
	} {
		var got strings.Builder
		for _, f := range hub.All[api.StoredFile](c, "/v1/files?limit=1&"+query) {
			got.WriteString(f.Name)
		}
		require.Equal(t, want, got.String(), query)
	}
	c.Get("/v1/files?after=x").Want(422)

	events := hub.All[api.Event](c, "/v1/events?type=file.stored")
	require.Len(t, events, 3)
	require.Equal(t, []string{"market-files", "files", "one"}, []string{events[0].Topic, events[1].Topic, events[0].Headers["trace-id"]})
	var first file.Announcement
	require.NoError(t, json.Unmarshal(events[0].Data, &first))
	require.Equal(t, "one", first.TraceID)
	require.Regexp(t, `^daily,100%,time:2026-11-10T15:\S+Z,system:cnb,path:v1/rates$`, strings.Join(first.Tags, ","))

	var checks fault.Checks
	h.Files.Check(&checks, file.Details{Tags: []string{"a\nb"}, TraceID: "\x00", PayloadType: "nope", Topic: "a b"})
	require.Len(t, fault.FieldsOf(checks.Err()), 4)
}

func TestFilesStayReadableWhenTheStoreChanges(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	before := storeFile(t, h, file.Details{}, "before")
	var o app.Options
	inBucket(t, fakeBucket(t).URL())(&o)
	deps := h.Files.Deps
	deps.Bucket, deps.Buckets = o.Bucket, o.Buckets
	moved := file.NewStore(deps)
	r, err := moved.Get(t.Context(), h.A.ID, uuid.MustParse(strings.TrimPrefix(before, "/files/")))
	require.NoError(t, err)
	text, err := moved.Preview(t.Context(), r)
	require.NoError(t, err)
	require.Equal(t, "before", text)

	content, err := moved.Write(t.Context(), h.A.ID, strings.NewReader("after"))
	require.NoError(t, err)
	r, err = addContent(h, content, file.Details{})
	require.NoError(t, err)
	require.Contains(t, h.SignIn(h.A.Admin).Get("/files/"+r.ID.String()).Want(200).Body, "without --bucket-credentials")
	require.NoError(t, h.Files.Delete(t.Context(), h.A.ID, r.ID))
	require.Equal(t, 2, h.Count("files"), "an object that is out of reach is not forgotten")
	h.Skip(time.Hour)
	require.NoError(t, moved.Prune(t.Context()))
	require.Error(t, moved.Copy(t.Context(), io.Discard, r))
}

func TestFilesInTheBrowser(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	storeFile(t, h, file.Details{Name: "rates.json", PayloadType: "cnb"}, `{"rates": []}`)
	storeFile(t, h, file.Details{Name: "page.html", MediaType: "text/html", Tags: []string{"daily"}, TraceID: uuid.NewString()}, "<h1>Closed</h1>\n<p>Back soon")
	h.Settle()
	b := signedInBrowser(t, h)
	b.Click("Files")
	b.Audit("files")
	b.Fill("Tag", "daily")
	b.WaitUntil(`document.querySelectorAll("#list tbody tr").length === 1`)
	b.Click("page.html")
	b.WaitText("<h1>Closed</h1>")
	b.Select("Payload type", "green-button")
	b.Click("Ingest again")
	b.WaitText("Failed")
	b.Audit("file")
	b.Click("Delete")
	b.WaitText("The file is deleted")
	b.Fill("Days to keep files", "30")
	b.Click("Save")
	b.WaitText("The retention is changed")
}

// peakRise returns by how many bytes the process's memory rose at most while fn ran.
func peakRise(fn func()) int64 {
	used := func() int64 {
		s := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(s)
		return int64(s[0].Value.Uint64() - s[1].Value.Uint64()) //nolint:gosec // bytes of memory
	}
	debug.FreeOSMemory()
	base, done, peak := used(), make(chan struct{}), make(chan int64, 1)
	go func() {
		for highest := base; ; highest = max(highest, used()) {
			select {
			case <-done:
				peak <- max(highest, used())
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	func() {
		defer close(done)
		fn()
	}()
	return <-peak - base
}

// bucketProcess runs fake-gcs-server apart from the test, as it holds whole objects in memory.
func bucketProcess(t *testing.T) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestLargeFilesAreStreamed$")
	cmd.Env = append(os.Environ(), "BUSBAR_TEST_BUCKET_PROCESS=1")
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Cancel = in.Close
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, address, "http://127.0.0.1:")
	return strings.TrimSpace(address)
}

//nolint:paralleltest // it measures the whole process
func TestLargeFilesAreStreamed(t *testing.T) {
	if os.Getenv("BUSBAR_TEST_BUCKET_PROCESS") != "" {
		fmt.Println(fakeBucket(t).URL())
		_, _ = io.Copy(io.Discard, os.Stdin) // until the parent ends
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	var pacing sync.WaitGroup
	defer pacing.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	pacing.Go(func() { heap.Pace(ctx) }) // as in serve
	const size, allowed = 200_000_000, 50_000_000
	for name, store := range map[string]func(*app.Options){"postgres": func(*app.Options) {}, "bucket": inBucket(t, bucketProcess(t))} {
		t.Run(name, func(t *testing.T) {
			h := hubWithSystem(t, "", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, noise(size)) }, store)
			var id uuid.UUID
			sent, got := sha256.New(), sha256.New()
			_, err := io.Copy(sent, noise(size))
			require.NoError(t, err)
			storing := peakRise(func() {
				v := invokeOwn(h, "large")
				require.Len(t, v.Files, 1, v.Cause)
				id = v.Files[0].ID
			})
			downloading := peakRise(func() {
				c := h.API(h.A.Key)
				req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, h.LocalURL+"/v1/files/"+id.String()+"/content", nil)
				require.NoError(t, err)
				req.Header = c.Header
				res, err := c.HTTP.Do(req)
				require.NoError(t, err)
				defer res.Body.Close()
				n, err := io.Copy(got, res.Body)
				require.NoError(t, err)
				require.EqualValues(t, size, n)
			})
			t.Logf("storing rose by %d MB, downloading by %d MB", storing/1e6, downloading/1e6)
			require.Equal(t, sent.Sum(nil), got.Sum(nil))
			require.Less(t, max(storing, downloading), int64(allowed))
		})
	}
}

// BenchmarkFileSearch reads a first page among a million files of one tenant.
func BenchmarkFileSearch(b *testing.B) {
	h := hub.New(b)
	_, err := h.DB.ExecContext(b.Context(), `
		SET LOCAL session_replication_role = replica;
		INSERT INTO file_entries (id, tenant_id, created_at, tags, trace_id, connection_id, provider, path, payload_type, state)
		SELECT lpad(to_hex(n), 32, '0')::uuid, ?0, ?1::timestamptz - n * interval '5 seconds', ARRAY['daily', 'site-' || n % 50000],
			'trace-' || n / 10, ?0, 'system-' || n / 300000, 'v1', '', 'stored' FROM generate_series(1, 1000000) n;
		INSERT INTO files SELECT id, tenant_id, id, 'reply', '', 0, '', created_at FROM file_entries;
		INSERT INTO file_tags SELECT id, unnest(tags), tenant_id, created_at, provider FROM file_entries;
		ANALYZE files, file_entries, file_tags`, h.A.ID, hub.Epoch)
	require.NoError(b, err)
	old := calendar.Span{To: hub.Epoch.AddDate(0, 0, -50)}
	for name, filter := range map[string]file.Filter{
		"all": {}, "common tag": {Tag: "daily"}, "rare tag": {Tag: "site-7"}, "system": {Provider: "system-3"}, "trace": {TraceID: "trace-99999"},
		"time": {Span: old}, "tag and time": {Tag: "daily", Span: old}, "tag and an old system": {Tag: "daily", Provider: "system-3"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				page, err := h.Files.Search(b.Context(), h.A.ID, filter, postgres.Paging{})
				require.NoError(b, err)
				require.NotEmpty(b, page.Items)
			}
		})
	}
}
