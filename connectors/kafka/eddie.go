package kafka

import (
	"context"
	"encoding/json"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

// eddieAlias begins the aliases of EDDIE's topics.
const eddieAlias = "eddie."

// eddieInbound are the topics that EDDIE reads, by alias.
var eddieInbound = map[string]struct {
	agent, topic, group string
	kind                permission.CommandKind
	read                func(delivery.Message) permission.Order
}{
	eddieAlias + "termination": {"eddie-termination", "cim_0_82.termination-md", "termination-group", permission.Termination, func(m delivery.Message) permission.Order {
		return cim.TerminationOrder(m.Value, m.Key)
	}},
	eddieAlias + "retransmission": {"eddie-retransmission", "cim_0_91_08.redistribution-transaction-rd", "retransmission-group", permission.Retransmission, func(m delivery.Message) permission.Order {
		return cim.RetransmissionOrder(m.Value)
	}},
}

// Agents returns the agents that take EDDIE's terminations and retransmission requests. A malformed one is recorded, and becomes a dead letter.
func Agents(permissions *permission.Service) (agents []delivery.Agent) {
	for alias, inbound := range eddieInbound {
		agents = append(agents, delivery.Agent{Name: inbound.agent, Topic: alias, Handle: func(ctx context.Context, m delivery.Message) error {
			order := inbound.read(m)
			if _, err := permissions.Submit(ctx, m.Tenant, order); err != nil || order.Flaw == nil {
				return err
			}
			return fault.New(fault.Invalid, "%v", order.Flaw)
		}, Unfit: func(ctx context.Context, m delivery.Message, flaw error) error {
			_, err := permissions.Submit(ctx, m.Tenant, permission.Order{Kind: inbound.kind, Flaw: flaw})
			return err
		}})
	}
	return agents
}

// appendEDDIE adds EDDIE's documents for an event, whose own record is the last.
func (p *producer) appendEDDIE(ctx context.Context, records []outgoing, e event.Event) ([]outgoing, error) {
	own, format := &records[len(records)-1], cim.JSON
	if p.values["eddieFormat"] == "xml" {
		format = cim.XML
	}
	var about *permission.Header
	for _, kind := range cim.Kinds {
		if kind.EventType != e.Type {
			continue
		}
		document, err := kind.Render(e, format)
		if err == nil && about == nil {
			about = &permission.Header{}
			err = json.Unmarshal(e.Data, about)
		}
		if err != nil {
			return records, &delivery.RefusalError{Cause: "EDDIE's document cannot be made: " + err.Error(), Final: true}
		}
		key := about.ConnectionID
		if e.Type == string(permission.StatusChanged) {
			key = about.PermissionID.String()
		}
		headers := withHeaders(own.Headers, map[string]string{
			"permission-id": about.PermissionID.String(), "connection-id": about.ConnectionID, "data-need-id": about.DataNeedID.String(),
		})
		records = append(records, outgoing{Key: []byte(key), Value: document, Headers: headers, event: own.event})
		if err := p.address(ctx, &records[len(records)-1], eddieAlias+kind.Topic); err != nil {
			return records, err
		}
	}
	return records, nil
}
