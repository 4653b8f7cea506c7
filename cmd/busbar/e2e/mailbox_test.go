package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/mailbox"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

func mailedInvoice(number int) map[string][]byte {
	return map[string][]byte{"invoice.xml": fmt.Appendf(nil, `<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2">
		<ID>M-%d</ID><IssueDate>2026-11-02</IssueDate><DocumentCurrencyCode>EUR</DocumentCurrencyCode>
		<AccountingSupplierParty><Party><PartyName><Name>Mailer</Name></PartyName></Party></AccountingSupplierParty>
		<LegalMonetaryTotal><TaxInclusiveAmount>12.10</TaxInclusiveAmount></LegalMonetaryTotal></Invoice>`, number)}
}

func TestInvoicesArriveFromAMailbox(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil) // only for its certificate
	certified.Close()
	certified.TLS.NextProtos = nil
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}))
	servers := map[string]*mailbox.Server{}
	for _, name := range []string{"TLS", "STARTTLS", "not allowed"} {
		server, err := mailbox.Start(t.Context(), certified.TLS, name == "STARTTLS")
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, server.Close()) })
		servers[name] = server
	}
	h := hub.New(t, func(o *app.Options) { o.AllowAddress = []string{servers["TLS"].Address, servers["STARTTLS"].Address} })
	connect := func(name, server, field, value string) api.Connector {
		values := connection.Values{"server": servers[server].Address, "username": mailbox.User, "password": mailbox.Password, "authority": authority}
		values[field] = value
		id := h.A.Connect("imap-mailbox", name, values)
		h.Settle()
		return hub.JSON[api.Connector](h.API(h.A.Key).Get("/v1/external-connectors/" + id.String()))
	}

	main := servers["TLS"]
	for number := range 60 {
		require.NoError(t, main.Deliver("Your invoice", mailedInvoice(number)))
	}
	require.NoError(t, main.Deliver("Our newsletter", nil))
	require.NoError(t, main.Deliver("Cut short", map[string][]byte{"cut.xml": mailedInvoice(99)["invoice.xml"][:200]}))
	first := connect("Mail", "TLS", "folder", "INBOX")
	require.Empty(t, first.Failure)
	require.Equal(t, 60, h.Count("invoices WHERE status = 'unmatched' AND channel = 'mail' AND gross = 12.1"))
	require.Equal(t, 1, h.Count("invoices WHERE status = 'draft' AND warnings[1] LIKE '%cut.xml%'"))

	require.NoError(t, main.Deliver("Your invoice", mailedInvoice(60)))
	h.Advance(11 * time.Minute)
	h.Advance(11 * time.Minute)
	require.Equal(t, 62, h.Count("invoices"))
	require.Equal(t, 2, h.Count("calls WHERE result->>'summary' IN ('1 new messages', '0 new messages')"), "nothing is read twice")
	status, err := main.Status("INBOX", &imap.StatusOptions{NumUnseen: true})
	require.NoError(t, err)
	require.Equal(t, uint32(63), *status.NumUnseen, "the mailbox is left as it is")

	require.NoError(t, servers["STARTTLS"].Deliver("Forwarded", mailedInvoice(0)))
	require.NoError(t, servers["STARTTLS"].Deliver("New", mailedInvoice(61)))
	require.Empty(t, connect("Second", "STARTTLS", "security", "starttls").Failure)
	require.Equal(t, 63, h.Count("invoices"))

	require.Contains(t, connect("a", "TLS", "password", "wrong-password").Failure, "refused the user name or password")
	require.Contains(t, connect("b", "TLS", "folder", "Nowhere").Failure, "the folder cannot be opened")
	require.Contains(t, connect("c", "TLS", "authority", "").Failure, "certificate is not trusted")
	require.Contains(t, connect("d", "not allowed", "folder", "INBOX").Failure, "is not a public address")
	require.Contains(t, connect("e", "not allowed", "security", "none").Failure, "without TLS")
	path := "/v1/external-connectors/" + first.ID.String()
	require.Contains(t, h.API(h.A.Key).Send(http.MethodPost, path+"/test", "").Want(200).Body, "63 messages")
	require.Contains(t, h.API(h.A.Key).Send(http.MethodPatch, path, `{"settings": {"server": "elsewhere.example:993"}}`).Want(422).Body, "entered again")
	require.Contains(t, h.API(h.A.Key).Send(http.MethodPatch, path, `{"settings": {"server": "imap.example"}}`).Want(422).Body, "HOST:PORT")
	require.NotContains(t, h.Dump()+h.Logs.String(), mailbox.Password)
}
