package kafka_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/kafkatest"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

// diary notes which agent got which key.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) note(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, line)
}

func (d *diary) count(line string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(d.lines), func(l string) bool { return l != line }))
}

func keyed(key, value string, headers ...kgo.RecordHeader) *kgo.Record {
	return &kgo.Record{Key: []byte(key), Value: []byte(value), Headers: headers}
}

func TestAgentsOnATopic(t *testing.T) {
	onEachBroker(t, func(t *testing.T, b *kafkatest.Broker, unique string) {
		var d diary
		agent := func(name string) delivery.Agent {
			return delivery.On(connection.Changed, name, func(_ context.Context, n connection.Notice, m delivery.Message) error {
				if d.note(fmt.Sprint(name, " ", n.Name, " ", m.Record != nil)); name == "picky" && n.Name == "odd" {
					return fault.New(fault.Unavailable, "the ledger is closed")
				}
				return nil
			})
		}
		h := hub.New(t, allowing(b), func(o *app.Options) {
			o.Agents = []delivery.Agent{agent("easy"), agent("picky")}
			o.KafkaCustomizers.Consumer = func(alias string, _ connection.Connection) []kgo.Opt {
				d.note(alias)
				return nil
			}
		})
		alias := h.Events.TopicOf(string(connection.Changed))
		topic := unique + "." + alias
		notice := func(name string) string {
			data, err := json.Marshal(connection.Notice{Name: name, Provider: "kafka"})
			require.NoError(t, err)
			return string(data)
		}
		id := h.A.Connect(kafka.Provider, "Bus", b.Values("topicPrefix", unique))
		h.A.Connect("foo-bar", "own", connection.Values{"apiKey": "any"})
		own := string(b.Read(topic, 1)[0].Key) // for its partition
		b.Write(topic, keyed(own, notice("odd"), kgo.RecordHeader{Key: "trace", Value: []byte("t-1")}), keyed(own, "not JSON"), keyed(own, ""), keyed(own, notice("last")))
		eventually(t, "both get to the end", func() bool { return d.count("easy last true")+d.count("picky last true") == 2 })
		require.Equal(t, []int{1, 6}, []int{d.count("easy odd true"), d.count("picky odd true")})
		require.Equal(t, []int{1, 0}, []int{d.count("easy own false"), d.count("easy own true")}, "the tenant's own events come from the log")
		require.Equal(t, 2, d.count(alias))

		letters := b.Read(topic+".DLT", 5)
		require.Equal(t, 5, h.Count("dead_letters"))
		odd := letters[slices.IndexFunc(letters, func(r *kgo.Record) bool { return string(r.Value) == notice("odd") })]
		require.Equal(t, []string{own, "t-1", "picky", "the ledger is closed", topic}, []string{
			string(odd.Key), kafkatest.Header(odd, "trace"), kafkatest.Header(odd, "dlt-agent"), kafkatest.Header(odd, "dlt-cause"), kafkatest.Header(odd, "dlt-original-topic"),
		})

		_, err := h.Connections.Update(t.Context(), h.A.ID, id, connection.Edit{Values: connection.Values{"events": "connection.*"}})
		require.NoError(t, err)
		eventually(t, "an edit makes new clients", func() bool { return d.count(alias) == 4 })
		b.Write(topic, keyed(own, notice("later")))
		eventually(t, "they go on", func() bool { return d.count("easy later true")+d.count("picky later true") == 2 })
		require.Equal(t, 1, d.count("easy last true"), "the offset was committed")
	})
}

func termination(id fmt.Stringer, region string) string {
	return fmt.Sprintf(`{"Permission_MarketDocument": {"mRID": "%s", "type": "Z01", "PermissionList": {"Permission": [{`+
		`"MktActivityRecordList": {"MktActivityRecord": [{"type": %q}]}, "ReasonList": {"Reason": [{"code": "Z03"}]}}]}}}`, id, region)
}

func TestEDDIEsTopics(t *testing.T) {
	t.Parallel()
	const terminations, region = "fw.acme.cim_0_82.termination-md", "us-green-button"
	b := kafkatest.Secure(t)
	require.NoError(t, b.CreateTopic(terminations, 1, map[string]string{"max.message.bytes": "8000000"}))
	h := hub.New(t, allowing(b))
	h.A.Connect(kafka.Provider, "Bus", b.Values("eddieId", "acme", "eddieFormat", "xml", "groupNames", "plain"))
	mine, theirs := h.A.Ask(hub.Spec("-P3D", "P1M")).Accept("house"), h.B.Ask(hub.Spec("-P3D", "P1M")).Accept("house")
	h.Settle()
	p := mine.Load()
	for topic, path := range map[string]string{
		"agnostic.connection-status-message": "/agnostic/connection-status-messages", "agnostic.raw-data-message": "/agnostic/raw-data-messages",
		"cim_0_82.permission-md": "/cim_0_82/permission-md", "cim_0_82.validated-historical-data-md": "/cim_0_82/validated-historical-data-md",
		"cim_1_04.validated-historical-data-md": "/cim_1_04/validated-historical-data-md",
	} {
		kind := cim.Kinds[slices.IndexFunc(cim.Kinds, func(k cim.Kind) bool { return k.Path == path })]
		events, err := h.Events.List(t.Context(), h.A.ID, event.Filter{Type: kind.EventType}, postgres.Paging{Limit: 100})
		require.NoError(t, err)
		for i, r := range b.Read("ep.acme."+topic, len(events.Items)) {
			document, err := kind.Render(events.Items[i], cim.XML)
			require.NoError(t, err)
			require.Equal(t, string(document), string(r.Value))
			customer := kafkatest.Header(r, "connection-id")
			require.Equal(t, []string{p.ID.String(), p.NeedID.String(), p.Customer}, []string{kafkatest.Header(r, "permission-id"), kafkatest.Header(r, "data-need-id"), customer})
			require.Equal(t, map[bool]string{true: p.ID.String(), false: customer}[kind.EventType == "permission.status"], string(r.Key))
		}
	}

	day := hub.Epoch.AddDate(0, 0, -2).Format("2006-01-02T15:04Z")
	b.Write("fw.acme.cim_0_91_08.redistribution-transaction-rd", keyed("", fmt.Sprintf(`{"messageDocumentHeader.metaInformation.permissionId": "%s",
		"messageDocumentHeader.metaInformation.region.connector": %q, "marketDocument.period.timeInterval": {"start": %q, "end": %[3]q}}`, p.ID, region, day)))
	outcomes := "busbar." + h.Events.TopicOf(string(permission.CommandEnded))
	awaitOutcome := func(kind, result string) {
		b.Follow(outcomes, func(r *kgo.Record) bool {
			return strings.Contains(string(r.Value), `"kind":"`+kind+`"`) && strings.Contains(string(r.Value), `"result":"`+result+`"`)
		})
	}
	awaitOutcome("retransmission", "Success")

	// No offset is committed past a dead letter that is not on the broker yet.
	refusing := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: terminations + ".DLT", Err: kerr.PolicyViolation, Count: -1})
	b.Write(terminations, keyed("", "\xff not JSON"), keyed("", ""), keyed("big", noise(2<<20)), keyed("", termination(theirs.ID, region)), keyed(region, termination(p.ID, "elsewhere")))
	eventually(t, "the cause is logged", func() bool {
		return h.Count("calls WHERE operation = 'dead letter' AND cause LIKE '%POLICY_VIOLATION%'") > 0
	})
	require.Empty(t, b.GroupInfo("termination-group").Commits)
	refusing.Remove()
	awaitOutcome("termination", "Success")
	require.Contains(t, mine.Statuses(), permission.Terminated)
	require.Equal(t, permission.Accepted, theirs.Load().Status)
	require.Equal(t, []int{3, 1}, []int{h.Count("permission_commands WHERE kind = 'termination' AND result = 'MalformedRequest'"), h.Count("permission_commands WHERE result = 'PermissionRequestNotFound'")})
	var causes []string
	for _, r := range b.Read(terminations+".DLT", 3) {
		causes = append(causes, fmt.Sprintf("%.30s|%s", kafkatest.Header(r, "dlt-cause"), kafkatest.Header(r, "dlt-omitted")))
	}
	require.ElementsMatch(t, []string{"The request cannot be read as |", "the record is empty|", "the record is larger than the |value"}, causes)
}

func TestKcatReadsAndTerminatesBesideAnotherTenant(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil {
		reference.Missing(t, "kcat")
	}
	const terminations = "fw.acme.cim_0_82.termination-md"
	b := kafkatest.Plain(t, kfake.SeedTopics(1, terminations))
	kcat := func(input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "kcat", append([]string{"-q", "-b", b.Addresses[0]}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	h := hub.New(t, allowing(b))
	h.A.Connect(kafka.Provider, "Bus", b.Values("eddieId", "acme"))
	h.B.Connect(kafka.Provider, "Bus", b.Values("eddieId", "acme", "topicPrefix", "beta"))
	mine, theirs := h.A.Ask(hub.Spec("-P2D", "P1M")).Accept("house"), h.B.Ask(hub.Spec("-P2D", "P1M")).Accept("house")
	kcat(termination(mine.ID, "us-green-button")+"\n"+termination(theirs.ID, "us-green-button")+"\n", "-P", "-t", terminations)
	eventually(t, "each tenant gets every record", func() bool {
		return slices.Contains(mine.Statuses(), permission.Terminated) && slices.Contains(theirs.Statuses(), permission.Terminated)
	})
	h.Settle()

	var statuses []permission.Status
	for line := range strings.Lines(kcat("", "-C", "-e", "-t", "ep.acme.agnostic.connection-status-message", "-f", `%k\t%h\t%s\n`)) {
		if parts := strings.Split(line, "\t"); parts[0] == mine.ID.String() {
			require.Contains(t, parts[1], "permission-id="+mine.ID.String())
			var message struct{ Status permission.Status }
			require.NoError(t, json.Unmarshal([]byte(parts[2]), &message))
			statuses = append(statuses, message.Status)
		}
	}
	require.Equal(t, mine.Statuses(), statuses)
}

func TestFailingToReadShowsInTheBindingsHealth(t *testing.T) {
	t.Parallel()
	const terminations = "fw.acme.cim_0_82.termination-md"
	b := kafkatest.Secure(t)
	refusing := b.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: terminations, Err: kerr.PolicyViolation, Count: -1})
	h := hub.New(t, allowing(b))
	h.A.Connect(kafka.Provider, "Bus", b.Values("eddieId", "acme"))
	failing := func() bool {
		return h.Count("connections WHERE failure LIKE 'the agent eddie-termination cannot go on: %POLICY_VIOLATION%'") == 1
	}
	eventually(t, "the cause is shown", failing)
	put(t, h, order(h, "1"))
	h.Settle()
	b.Read("busbar.orders", 1)
	require.True(t, failing(), "writing that works does not hide it")

	refusing.Remove()
	require.NoError(t, b.CreateTopic(terminations, 1, nil))
	// A timestamp in the wrong unit must not keep the dead letter from being stored.
	b.Write(terminations, &kgo.Record{Value: []byte("not JSON"), Timestamp: time.UnixMilli(hub.Epoch.UnixMicro())})
	eventually(t, "it recovers", func() bool { return h.Count("connections WHERE failure <> ''") == 0 })
	h.Settle()
	require.Equal(t, []int{1, 1, 1}, []int{h.Count("events WHERE type = 'connection.failing'"), h.Count("events WHERE type = 'connection.recovered'"), h.Count("dead_letters")})
}

func TestALogAgentsDeadLetterGoesWithItsType(t *testing.T) {
	t.Parallel()
	b := kafkatest.Secure(t)
	h := hub.New(t, allowing(b), func(o *app.Options) {
		o.Agents = []delivery.Agent{{Name: "picky", Type: "order.placed", Handle: func(context.Context, delivery.Message) error {
			return fault.New(fault.Invalid, "no such site")
		}}}
	})
	h.A.Connect(kafka.Provider, "Bus", b.Values("events", "order.placed"))
	put(t, h, order(h, "1"))
	h.Settle()
	require.Equal(t, "no such site", kafkatest.Header(b.Read("busbar.orders.DLT", 1)[0], "dlt-cause"))
}
