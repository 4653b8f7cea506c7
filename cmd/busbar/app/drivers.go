package app

import (
	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/connectors/mailbox"
	"github.com/busbar-energy/busbar/connectors/pubsub"
	"github.com/busbar-energy/busbar/connectors/webhook"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/invoice"
)

// driver chooses what runs and tests a provider's connections.
func (a *App) driver(p connection.Provider) connection.Driver {
	switch {
	case p.ID == mailbox.Provider:
		return invoice.Mail{Service: a.Invoices, Source: mailbox.New(a.Invoker), Decode: InvoiceDecoder}
	case p.ID == kafka.Provider:
		return a.Kafka
	case p.ID == webhook.Provider, p.ID == pubsub.Provider:
		return delivery.Trial{Sink: a.Deliveries.Sinks[p.ID], Now: a.Now}
	case p.Forwarding != nil:
		return a.Pushes
	case p.Invoices != nil:
		return a.Billing
	default: // a series, or only a check
		return a.Prices
	}
}

// sinks returns what feeds each kind of destination, by its provider.
func (a *App) sinks() map[string]delivery.Sink {
	return map[string]delivery.Sink{
		kafka.Provider:   a.Kafka,
		webhook.Provider: webhook.Sink{Invoker: a.Invoker, Now: a.Now},
		pubsub.Provider:  pubsub.Sink{Invoker: a.Invoker},
	}
}
