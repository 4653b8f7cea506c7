package main

import (
	"fmt"
	"strings"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
)

const (
	demoTenant = "(SELECT id FROM tenants WHERE name = '" + demo.FirstTenant + "')"
	own        = " WHERE tenant_id = " + demoTenant
	// daysPerMeter makes 100,000 meters hold over 100 million quarter hours.
	daysPerMeter = 11
)

// growth multiplies the records of the demo's first tenant. A size of 1,000,000 is that many permissions, and the rest in
// proportion. What a person sets up stays as it is: connections, data needs, suppliers, tariffs, users and prices.
type growth struct {
	*copier
	size int
}

func (g growth) fill() {
	for _, step := range []func(){g.meters, g.permissions, g.invoices, g.calls, g.events, g.files, g.activity, g.others} {
		step()
	}
}

// lately spreads so many rows over the last six days, which no retention has reached.
func lately(rows int) string {
	return fmt.Sprintf("now() - interval '6 days 1 hour' + n * interval '%d microseconds'", 6*86400_000_000/rows)
}

func (g growth) meterOf(n string) string {
	return fmt.Sprintf("copy_id('meter', %s %% %d)", n, g.size/10)
}

func (g growth) meters() {
	const identifier, series = "(859182400200000000 + n)::text", "1000000 + n"
	from := g.samples("real_meters", `SELECT m.*, s.origin, s.quantity, s.direction, s.resolution, s.id AS series_id FROM meters m JOIN meter_series s ON s.meter_id = m.id
		WHERE m.tenant_id = `+demoTenant+` AND origin = 'consent' AND resolution = 'PT15M' AND (SELECT count(*) FROM meter_days WHERE series_id = s.id) >= 28`, g.size/10)
	id := g.meterOf("n")
	g.copy("meters", from, set{"id": id, "identifier": identifier, "name": "'Site ' || 1000000 + n"})
	g.copy("meter_identifiers", from, set{"meter_id": id, "identifier": identifier, "match_key": identifier})
	g.copy("meter_series", from, set{"id": series, "meter_id": id})
	g.exec(fmt.Sprintf(`SELECT setval(pg_get_serial_sequence('meter_series', 'id'), max(id)) FROM meter_series;
		CREATE TEMP TABLE real_days AS SELECT k, d.* FROM real_meters m,
			LATERAL (SELECT * FROM meter_days WHERE series_id = m.series_id ORDER BY day DESC LIMIT %d) AS d ORDER BY day; ANALYZE real_days`, daysPerMeter))
	g.copy("meter_days", strings.Replace(from, "real_meters", "real_days", 1), set{"series_id": series})
	g.copy("meter_tariffs", g.samples("real_tariffs", "SELECT * FROM meter_tariffs"+own, g.size/10), set{"id": "copy_id('assignment', n)", "meter_id": id})
}

func (g growth) permissions() {
	const id = "copy_id('permission', n)"
	from := g.samples("real_permissions", "SELECT * FROM permissions"+own, g.size)
	g.copy("permissions", from, set{
		"id": id, "customer": "'customer-' || 1000000 + n", "link_id": "NULL", "created_at": lately(g.size),
		"due_at":         "CASE WHEN due_at IS NOT NULL THEN now() + interval '7 days' END",
		"problem":        "CASE WHEN status = 'ACCEPTED' AND n % 97 = 0 THEN 'the provider does not answer' ELSE '' END",
		"status":         "CASE WHEN status = 'VALIDATED' AND n % 53 = 0 THEN 'SENT_TO_PERMISSION_ADMINISTRATOR' ELSE status END",
		"doubt":          "CASE WHEN status = 'VALIDATED' AND n % 53 = 0 THEN 'OLDER_CONSENT' ELSE '' END",
		"reference":      "CASE WHEN reference <> '' THEN n::text ELSE '' END",
		"metering_point": "CASE WHEN metering_point <> '' THEN n::text ELSE '' END",
	})
	g.exec("CREATE TEMP TABLE real_entries AS SELECT k, e.* FROM real_permissions p JOIN permission_events e ON permission_id = p.id; ANALYZE real_entries")
	g.copy("permission_events", strings.Replace(from, "real_permissions", "real_entries", 1), set{"permission_id": id})
	g.copy("permission_meters", from+" WHERE accepted_at IS NOT NULL", set{"permission_id": id, "meter_id": g.meterOf("n"), "account": "NULL"})
	g.copy("permission_commands", g.samples("real_commands", "SELECT * FROM permission_commands"+own, g.size/20), set{"id": "copy_id('command', n)", "permission_id": id})
	g.copy("consent_links", g.samples("real_links", "SELECT * FROM consent_links"+own, g.size/10),
		set{"id": "copy_id('link', n)", "token_hash": "sha256(int8send(n))", "customer": "'customer-' || 1000000 + n"}) //nolint:gosec // no credentials
}

func (g growth) invoices() {
	const id, number = "copy_id('invoice', n)", "'bill' || 1000000 + n"
	rows := g.size / 10
	from := g.samples("real_invoices", "SELECT * FROM invoices"+own, rows)
	g.copy("invoices", from, set{
		"id": id, "number": number, "number_key": number, "search_key": number + " || ' ' || split_part(search_key, ' ', 2)", "created_at": lately(rows),
		"issued_on": fmt.Sprintf("current_date - 1095 + (n * 1095 / %d)::int", rows), "meter_ids": "NULL",
		"repeat_of": "CASE WHEN repeat_of IS NOT NULL THEN copy_id('invoice', greatest(n - 1, 0)) END",
	})
	g.exec(`CREATE TEMP TABLE real_shares AS SELECT DISTINCT ON (k) k, s.* FROM real_invoices JOIN invoice_shares s ON invoice_id = id;
		CREATE TEMP TABLE real_audits AS SELECT k, a.* FROM real_invoices JOIN invoice_audits a ON invoice_id = id; ANALYZE real_shares, real_audits`)
	g.copy("invoice_shares", strings.Replace(from, "real_invoices", "real_shares", 1), set{"invoice_id": id, "meter_id": g.meterOf("n / 12"), "number_key": number})
	g.copy("invoice_audits", strings.Replace(from, "real_invoices", "real_audits", 1), set{"invoice_id": id, "due_at": "NULL", "others": "NULL"})
	g.copy("findings", g.samples("real_findings", "SELECT * FROM findings"+own, rows/2), set{
		"id": "copy_id('finding', n)", "key": "'copy ' || n", "invoice_id": id, "meter_id": g.meterOf("n / 12"), "at_stake": "round(at_stake * (n * 7919 % 10007) / 5000, 2)",
	})
}

func (g growth) calls() {
	rows := g.size * 5
	g.copy("calls", g.samples("real_calls", "SELECT * FROM calls"+own, rows), set{
		"id": "copy_id('call', n)", "started_at": lately(rows), "request": "left(request, 60)", "reply": "left(reply, 60)", "result": "NULL",
		"subject": "CASE WHEN subject IS NOT NULL THEN copy_id('permission', n / 5) END", "trace_id": "CASE WHEN trace_id IS NOT NULL THEN 'trace-' || n END",
	})
}

// events adds events that everyone has dealt with. An empty pack at their end keeps Busbar from packing them while it is timed.
func (g growth) events() {
	rows := g.size * 2
	// The real ones have the lower numbers, so they become the older ones.
	g.exec(`ALTER TABLE events DISABLE TRIGGER immutable; UPDATE events SET time = time - interval '7 days'; UPDATE event_marks SET mark = mark - interval '7 days'`)
	g.copy("events", g.samples("real_events", "SELECT * FROM events"+own, rows), set{
		"number": "1000000 + n", "time": lately(rows), "key_id": "NULL", "key": "''",
		"subject":    "CASE WHEN type LIKE 'permission.%' THEN copy_id('permission', n / 2) ELSE " + g.meterOf("n") + " END",
		"payload_id": "CASE WHEN data IS NULL THEN payload_id ELSE copy_id('payload', n) END",
	})
	g.exec(fmt.Sprintf(`SELECT setval('event_numbers', %d); UPDATE event_subscribers SET number = %[1]d; UPDATE consumers SET position = %[1]d;
		INSERT INTO event_packs VALUES (%s, %[1]d, %[1]d, '')`, 1000000+rows, demoTenant))
}

func (g growth) files() {
	const id = "copy_id('file', n)"
	rows := g.size / 5
	g.copy("files", g.samples("real_files", "SELECT * FROM files WHERE id IN (SELECT id FROM file_entries"+own+")", rows),
		set{"id": id, "owner_id": "copy_id('invocation', n / 4)", "sha256": "md5(n::text)", "size": "2"})
	g.copy("file_chunks", g.samples("real_chunks", "SELECT 0 AS position, '{}'::bytea AS data", rows), set{"file_id": id})
	from := g.samples("real_file_entries", "SELECT * FROM file_entries"+own, rows)
	g.copy("file_entries", from, set{"id": id, "created_at": lately(rows), "trace_id": "'trace-' || n / 4", "due_at": "NULL"})
	g.copy("file_tags", from+", unnest(tags) AS tag", set{"file_id": id, "tag": "tag", "created_at": "(SELECT created_at FROM file_entries WHERE id = " + id + ")"})
}

// activity copies the sign-in. An entry's id has to begin with its time.
func (g growth) activity() {
	rows := g.size / 5
	g.copy("activity", g.samples("real_activity", "SELECT * FROM activity", rows), set{
		"tenant_id": demoTenant, "at": lately(rows), "actor": "'user-' || n % 20 || '@example.com'",
		"id": "rpad(lpad(to_hex((extract(epoch FROM " + lately(rows) + ") * 1000)::bigint), 12, '0'), 32, '7')::uuid",
	})
}

func (g growth) others() {
	g.copy("invocations", g.samples("real_invocations", "SELECT * FROM invocations"+own+" AND due_at IS NULL", g.size/20),
		set{"id": "copy_id('invocation', n)", "request": "request || jsonb_build_object('traceId', 'trace-' || n)"})
	g.copy("dead_letters", g.samples("real_letters", "SELECT * FROM dead_letters"+own, g.size/50), set{"id": "copy_id('letter', n)", "event_number": "1000000 + n"})
	g.copy("data_sources", g.samples("real_sources", "SELECT * FROM data_sources"+own, g.size/100),
		set{"id": "copy_id('source', n)", "key": "'gateway-' || 1000000 + n", "match_key": "'gateway-' || 1000000 + n", "mac": "''"})
	g.copy("reading_uploads", g.samples("real_uploads", "SELECT * FROM reading_uploads"+own, g.size/100), set{"id": "copy_id('upload', n)"})
}
