package main

import (
	"regexp"

	"github.com/busbar-energy/busbar/views/page"
)

// oldest finds one of a table's first copies, which both sizes have and which is late in every list. Failing that, it finds a real record.
func oldest(column, table, condition string) string {
	return "SELECT " + column + " FROM (SELECT * FROM " + table + own + condition + " ORDER BY id LIMIT 150) AS first ORDER BY id DESC"
}

func oldestID(table string) string { return oldest("id", table, "") }

// values are the queries for what stands in braces in an address. A route's parameter takes the one that is named like the part before it.
var values = map[string]string{
	"permissions": oldest("id", "permissions", " AND status = 'FULFILLED'"), "meters": oldestID("meters"), "invoices": oldest("id", "invoices", " AND status = 'matched'"),
	"calls": oldestID("calls"), "commands": oldestID("permission_commands"), "findings": oldestID("findings"), "files": oldestID("file_entries"),
	"invocations": oldestID("invocations"), "dead-letters": oldestID("dead_letters"), "data-sources": oldestID("data_sources"), "imports": oldestID("reading_uploads"),
	"data-needs": oldestID("data_needs"), "suppliers": oldestID("suppliers"), "tariffs": oldestID("tariffs"), "schedules": oldestID("schedules"),
	"reading-mappings": oldestID("reading_mappings"), "destinations": "SELECT consumer_id FROM dead_letters" + own,
	"connections": lakeside, "external-connectors": lakeside, "providers": "SELECT 'cnb'", "region-connectors": "SELECT region_id FROM permissions WHERE via IN (" + lakeside + ")",
	"events": "SELECT 1000150", "event-definitions": "SELECT name FROM event_definitions" + own, "trends": "SELECT id || '-0' FROM push_receipts" + own,
	"attachments": "SELECT f.id FROM files f JOIN invoices i ON i.id = owner_id", "health": "SELECT 'region-connector-' || region_id FROM permissions WHERE via IN (" + lakeside + ")",
	"api": oldestID("data_needs"), "management": oldestID("data_needs"), "permission-administrators": company, "metered-data-administrators": company,

	"customer": "SELECT 'customer-1000142'", "tag": "SELECT tag FROM file_tags", "system": "SELECT provider FROM file_entries",
	"year-meter":     "SELECT meter_id FROM meter_series JOIN meter_days ON series_id = id WHERE id < 1000000 GROUP BY id ORDER BY count(*) DESC",
	"idle-utility":   "SELECT id FROM connections c" + own + " AND NOT EXISTS (SELECT FROM permissions WHERE via = c.id)",
	"biller":         "SELECT connection_id FROM invoices WHERE channel = 'supplier'",
	"late-file":      oldest("(extract(epoch FROM created_at) * 1e6)::bigint || '_' || id", "file_entries", ""),
	"late-event":     "SELECT (extract(epoch FROM now() - interval '5 days') * 1e6)::bigint || '-1'",
	"late-finding":   "SELECT '3_' || id || '_' || currency FROM findings",
	"two-days-ago":   "SELECT current_date - 2",
	"three-days-ago": "SELECT current_date - 3",
	"last-year":      "SELECT 'from=' || current_date - 400 || '&to=' || current_date - 370",
}

const lakeside = "SELECT via FROM permissions" + own + " AND customer = 'customer-1001'"

const company = "SELECT company_id FROM permissions WHERE via IN (" + lakeside + ")"

const needQuery = "data-need-id={data-needs}&dataNeedId={data-needs}"

const aDay = "from={three-days-ago}&to={two-days-ago}"

// required is the query without which a route does not answer.
var required = map[string]string{
	"/lib/dialog": needQuery, "/european-masterdata/api/permission-administrators/:company": needQuery, "/european-masterdata/api/metered-data-administrators/:company": needQuery,
	"/customers": "connectionId={customer}", "/customers/export": "connectionId={customer}", "/v1/customers/export": "connectionId={customer}",
	"/v1/costs": aDay, "/v1/meters/:id/costs": aDay, "/meters/export": aDay + "&resolution=P1D", "/v1/meters/export": aDay + "&resolution=P1D",
}

// filters are the further queries with which a route is timed: common and rare values, ones that match nothing, and a late page.
var filters = map[string][]string{
	"/permissions": {
		"after={permissions}", "q=customer", "q=1000142", "q={customer}", "q=nobody", "q=14", "q=zq", "q={permissions}", "q=customer&status=ACCEPTED", "status=ACCEPTED", "status=TIMED_OUT",
		"status=TERMINATED", "status=REVOKED", "status=" + string(page.Delayed), "status=" + string(page.EndingSoon), "status=" + string(page.Undecided), "need={data-needs}", "utility={connections}", "utility={idle-utility}",
	},
	"/v1/permissions": {"after={permissions}", "status=ACCEPTED", "status=TIMED_OUT", "connectionId={customer}", "dataNeedId={data-needs}", "meterId={meters}", "ending=REVOKED", "endingSoon=true"},
	"/meters":         {"after={meters}", "q=site", "q=1000142", "q=859182400200000142", "q=8591", "q=nothing", "energyType=WATER"},
	"/v1/meters":      {"after={meters}", "identifier=859182400200000142"},
	"/inbox/meters":   {"meter=1000142"},
	"/invoices": {
		"after={invoices}", "q=bill", "q=bill1000142", "q=nothing", "status=unmatched", "supplierId={suppliers}", "meterId={meters}", "connectionId={biller}", "connectionId={idle-utility}", "{last-year}",
	},
	"/v1/invoices":      {"after={invoices}", "q=bill1000142", "number=bill1000142", "status=inbox", "{last-year}"},
	"/v1/invoices/sums": {"supplierId={suppliers}", "meterId={meters}", "{last-year}", "q=bill"},
	"/inbox":            {"after={invoices}", "status=draft"},
	"/findings":         {"after={late-finding}", "status=", "status=dismissed", "check=energy", "meterId={meters}", "invoiceId={invoices}"},
	"/v1/findings":      {"after={late-finding}", "status=open"},
	"/calls":            {"after={calls}", "outcome=failed", "outcome=succeeded", "outcome=skipped", "connection={connections}", "connection={connections}&outcome=failed", "subject={permissions}", "trace=nothing"},
	"/v1/calls":         {"after={calls}", "outcome=failed", "permissionId={permissions}", "traceId=nothing"},
	"/events":           {"after={late-event}", "type=permission.status", "type=meter.merged", "subject={permissions}", "key=nothing"},
	"/v1/events":        {"after={events}&type=permission.status", "type=meter.merged", "subject={permissions}", "type=permission.status&" + aDay},
	"/files":            {"after={late-file}", "tag={tag}", "tag=nothing", "systemId={system}", "traceId=trace-14"},
	"/v1/files":         {"after={late-file}", "tag={tag}", aDay},
	"/activity":         {"until={three-days-ago}", "actor=user-1@example.com", "action=nothing", "record={meters}"},
	"/commands":         {"after={commands}"},
	"/approvals":        {"after={permissions}"},
	"/invocations":      {"after={invocations}"},
	"/v1/invocations":   {"traceId=trace-14", "status=failed", "systemId=nothing", "scheduleId={schedules}"},
	"/dead-letters":     {"after={dead-letters}"},
	"/v1/dead-letters":  {"state=open", "state=queued", "destinationId={destinations}", "cause=nothing"},
	"/data-sources":     {"after={data-sources}", "q=gateway", "q=1000042"},
	"/v1/data-sources":  {"failing=true"},
	"/costs":            {"meterId={year-meter}"},
}

// The lists of EDDIE's REST connector have no pages, so they are always narrowed.
const messages = "/outbound-connectors/rest/"

var messageQueries = []string{"permissionId={permissions}", "connectionId={customer}", "from={two-days-ago}T00:00:00Z&to={two-days-ago}T00:01:00Z"}

// further are addresses that are timed beside those of the routes.
var further = []string{"/meters/{year-meter}", "/meters/{year-meter}/chart", "/v1/meters/{year-meter}/readings", "/v1/meters/{year-meter}/export"}

// growing matches what covers all of a tenant's meters, invoices or messages, and so has ten times the work to do.
var growing = regexp.MustCompile(`^(/v1)?(/(meters|invoices)/export|/costs(/\w+)?($|\?from)|/invoices/sums\?q=|` + messages + `.*\?from)`)

// changes are the changing routes. {n} is another number in each request.
var changes = []struct{ method, address, body string }{
	{"POST", "/v1/consent-links", `{"connectionId": "new-{n}", "dataNeedId": "{data-needs}"}`},
	{"POST", "/v1/customers/sharing-link", `{"connectionId": "{customer}"}`},
	{"POST", "/v1/meters", `{"identifier": "new-{n}", "name": "New", "energyType": "ELECTRICITY", "timeZone": "UTC"}`},
	{"PATCH", "/v1/meters/{meters}", `{"name": "Renamed {n}"}`},
	{"POST", "/v1/invoices", `{"supplier": "Bench Power", "number": "N{n}", "issuedOn": "{two-days-ago}", "currency": "EUR", "gross": "{n}", "deliveryPoints": ["859182400200000142"]}`},
	{"PATCH", "/v1/findings/{findings}", `{"status": "dismissed", "note": "{n}"}`},
	{"POST", "/v1/events", `{"type": "site.visited", "data": {"site": "{n}", "purpose": "audit"}}`},
	{"POST", "/trends", `[{"source": "office", "device": "new-{n}", "quantity": "active_energy", "unit": "kWh", "kind": "interval", "resolution": "PT15M", "values": [{"ts": "{two-days-ago}T00:00:00Z", "v": 1}]}]`},
}
