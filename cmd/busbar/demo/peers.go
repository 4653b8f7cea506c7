package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/kafka"
	imap "github.com/busbar-energy/busbar/connectors/mailbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/broker"
	"github.com/busbar-energy/busbar/connectors/sandbox/mailbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/mailserver"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/config"
)

// Peers are the stand-ins that do not speak HTTP. Each has a new port at every start, and keeps nothing.
type Peers struct {
	Mail    *mailserver.Server
	mailbox *mailbox.Server
	broker  *broker.Cluster
}

// StartPeers starts them. Close them after use.
func StartPeers(ctx context.Context) (*Peers, error) {
	server, err := mailbox.Start(ctx, nil, false)
	if err != nil {
		return nil, err
	}
	cluster, err := broker.Start(ctx)
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	mail, err := mailserver.Start(ctx, nil, false)
	if err != nil {
		cluster.Close()
		return nil, errors.Join(err, server.Close())
	}
	return &Peers{mail, server, cluster}, nil
}

// SMTP returns the settings that reach a stand-in for a mail server.
func SMTP(server *mailserver.Server) config.SMTP {
	return config.SMTP{Server: server.Address, Security: "none", From: "Busbar <" + mailserver.User + ">", Username: mailserver.User, Password: mailserver.Password}
}

// Addresses returns what the address guard has to let through.
func (p *Peers) Addresses() []string { return append(p.broker.ListenAddrs(), p.mailbox.Address) }

// Close stops them.
func (p *Peers) Close() error {
	p.broker.Close()
	return errors.Join(p.mailbox.Close(), p.Mail.Close())
}

const mailedInvoice = `<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2">
  <ID>HW-2207</ID><IssueDate>%s</IssueDate><InvoiceTypeCode>380</InvoiceTypeCode><DocumentCurrencyCode>EUR</DocumentCurrencyCode>
  <AccountingSupplierParty><Party><PartyName><Name>Sample Heat Works</Name></PartyName></Party></AccountingSupplierParty>
  <TaxTotal><TaxAmount currencyID="EUR">45.60</TaxAmount></TaxTotal>
  <LegalMonetaryTotal><TaxExclusiveAmount>240.00</TaxExclusiveAmount><TaxInclusiveAmount>285.60</TaxInclusiveAmount></LegalMonetaryTotal>
  <InvoiceLine><InvoicedQuantity unitCode="KWH">2000</InvoicedQuantity><LineExtensionAmount>240.00</LineExtensionAmount><Item><Name>District heat</Name></Item></InvoiceLine>
</Invoice>`

// connect points the tenant's connections at the peers' present ports.
func (p *Peers) connect(ctx context.Context, a *app.App, t tenant.ID) error {
	if err := p.mailbox.Deliver("Your invoice", map[string][]byte{"HW-2207.xml": fmt.Appendf(nil, mailedInvoice, a.Now().Format(time.DateOnly))}); err != nil {
		return err
	}
	err := reconnect(ctx, a, t, kafka.Provider, "Event bus", connection.Values{"brokers": p.broker.ListenAddrs()[0], "securityProtocol": "PLAINTEXT", "eddieId": "demo"})
	if err != nil {
		return err
	}
	return reconnect(ctx, a, t, imap.Provider, "Invoice mailbox", connection.Values{
		"server": p.mailbox.Address, "security": "none", "username": mailbox.User, "password": mailbox.Password,
	})
}

func reconnect(ctx context.Context, a *app.App, t tenant.ID, provider, name string, values connection.Values) error {
	id, err := ensureConnection(ctx, a, t, provider, connection.Edit{Name: &name, Values: values})
	if err == nil {
		_, err = a.Connections.Update(ctx, t, id, connection.Edit{Values: values})
	}
	return err
}
