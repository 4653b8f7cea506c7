package fuzz_test

import (
	"encoding/json"
	"encoding/xml"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/catalogue"
	"github.com/busbar-energy/busbar/connectors/region/greenbutton/espi"
	"github.com/busbar-energy/busbar/connectors/supplier"
	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/jsonrule"
	"github.com/busbar-energy/busbar/internal/testkit/fuzzcheck"
)

func providers(t testing.TB) *connection.Catalogue {
	c, err := connection.NewCatalogue(nil, []fs.FS{}, []string{"cnb"}, nil)
	require.NoError(t, err)
	return c
}

func FuzzDefinition(f *testing.F) {
	fuzzcheck.Seed(f, catalogue.Example, catalogue.ExampleSupplier, "id: a\nname: &n !!str A\ncategory: billing\nurls: {api: 'https://a.example'}\ntimeout: 5s\n")
	c := providers(f)
	f.Fuzz(func(t *testing.T, source []byte) {
		if p, err := c.Parse(string(source)); !fuzzcheck.Refused(t, err) {
			require.NotEmpty(t, p.ID)
			require.Positive(t, p.Timeout)
			require.Positive(t, p.MaxReplyBytes)
			fuzzcheck.Text(t, p.ID, p.Name)
		}
	})
}

func FuzzSupplierReply(f *testing.F) {
	fuzzcheck.Seed(f, `{"data":{"bills":{"edges":[{"node":{"id":1,"reference":"B-1","type":"CREDIT_NOTE","issuedAt":"2026-02-01T10:00:00Z","from":1767225600,`+
		`"to":"2026-01-31","supplyPoint":"1200012345678","kwh":1.5e2,"netPence":1000,"grossPence":1050,"pdf":"/a.pdf"}}]}}}`)
	p, err := providers(f).Parse(catalogue.ExampleSupplier)
	require.NoError(f, err)
	source := supplier.New(nil, time.Now)
	f.Fuzz(func(t *testing.T, body []byte) {
		records, err := source.Split(t.Context(), p, nil, body)
		if err != nil {
			fuzzcheck.Text(t, err.Error())
		}
		for _, raw := range records {
			r := source.Read(t.Context(), p, nil, raw)
			require.NotEmpty(t, r.Key)
			if fuzzcheck.Text(t, r.Key, r.Stamp); !fuzzcheck.Refused(t, r.Err) && !r.Skipped {
				_, err := r.Document.Normalized()
				fuzzcheck.Refused(t, err)
			}
		}
	})
}

func FuzzEventSchema(f *testing.F) {
	f.Add([]byte(`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/n"},"b":{"items":{"enum":[1,"x"]},"maxItems":2}},`+
		`"additionalProperties":false,"$defs":{"n":{"anyOf":[{"type":"number","multipleOf":0.5,"minimum":1},{"format":"date","pattern":"^2"}]}}}`), []byte(`{"a":1.5e0,"b":[1,null]}`))
	f.Add([]byte(`{"$schema":"http://json-schema.org/draft-07/schema#","if":{"const":1},"then":false,"items":[true],"uniqueItems":true}`), []byte(`[{"\u0000":1,"\u0000":2}]`))
	f.Fuzz(func(t *testing.T, text, data []byte) {
		document, bad := jsonrule.Parse(data)
		if bad == nil {
			written, err := json.Marshal(document)
			require.NoError(t, err)
			again, bad := jsonrule.Parse(written)
			require.Nil(t, bad)
			require.Equal(t, document, again)
		}
		schema, refusal := jsonrule.Compile(text)
		if refusal != nil {
			require.NotEmpty(t, refusal.Message)
			return
		}
		require.Empty(t, schema.Breaks(schema), "a schema does not break itself")
		for _, flaw := range schema.Check(document) {
			require.NotEmpty(t, flaw.Message)
		}
	})
}

func FuzzCommand(f *testing.F) {
	fuzzcheck.Seed(f,
		`{"Permission_MarketDocument":{"mRID":"p","type":"Z01","PermissionList":{"Permission":[{"MktActivityRecordList":{"MktActivityRecord":[{"type":"r"}]},"ReasonList":{"Reason":[{"code":"Z03"}]}}]}}}`,
		`<?xml version="1.0" encoding="latin1"?><RTR_Envelope><messageDocumentHeader.metaInformation.permissionId>p</messageDocumentHeader.metaInformation.permissionId>`+
			`<messageDocumentHeader.metaInformation.region.connector>r</messageDocumentHeader.metaInformation.region.connector>`+
			`<marketDocument.period.timeInterval><start>2026-01-01T00:00Z</start><end>2026-01-02T00:00Z</end></marketDocument.period.timeInterval></RTR_Envelope>`,
	)
	f.Fuzz(func(t *testing.T, body []byte) {
		end, err := cim.ParseTermination(body, "")
		require.True(t, fuzzcheck.Refused(t, err) || end.PermissionID != "" && end.RegionID != "")
		again, err := cim.ParseRetransmission(body)
		require.True(t, fuzzcheck.Refused(t, err) || again.PermissionID != "" && again.From != "" && again.From <= again.To)
		fuzzcheck.Text(t, end.PermissionID, end.RegionID, again.PermissionID, again.RegionID)
	})
}

// FuzzGreenButtonAccount covers the documents that hold no readings.
func FuzzGreenButtonAccount(f *testing.F) {
	fuzzcheck.Seed(f,
		`<BatchList><resources>https://a.example/Batch/Subscription/1?a=1&amp;b</resources></BatchList>`,
		`<entry><content><Authorization><status>1</status><scope>FB=4</scope></Authorization></content></entry>`,
		`<feed xmlns="http://www.w3.org/2005/Atom"><entry><link rel="self" href="/UsagePoint/1"/><content><UsagePoint><ServiceCategory><kind>0</kind></ServiceCategory></UsagePoint></content></entry>`+
			`<entry><link rel="self" href="/ServiceLocation/1"/><content><ServiceLocation><mainAddress><townDetail><name>A</name></townDetail></mainAddress>`+
			`<UsagePoints><UsagePoint>/UsagePoint/1</UsagePoint></UsagePoints></ServiceLocation></content></entry></feed>`,
	)
	f.Fuzz(func(t *testing.T, data []byte) {
		links, err := espi.ParseBatchList(data)
		fuzzcheck.Refused(t, err)
		grant, err := espi.ParseAuthorization(data)
		fuzzcheck.Refused(t, err)
		fuzzcheck.Text(t, append(links, grant.Scope)...)
		whole := func([]byte) bool { return true }
		points, feeds, err := espi.ClipCustomer(data, whole)
		fuzzcheck.Refused(t, err)
		for _, feed := range feeds {
			require.NoError(t, xml.Unmarshal(feed, new(struct{})), "%s", feed)
			again, _, err := espi.ClipCustomer(feed, whole)
			require.NoError(t, err)
			require.Len(t, again, len(points), "%s", feed)
		}
	})
}
