// Package cim renders EDDIE's messages and CIM documents from stored events, and reads its termination
// and retransmission requests. Rendering is pure: one event always gives the same bytes.
package cim

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Format is the syntax of a document.
type Format int

// The formats.
const (
	JSON Format = iota
	XML
)

// Kind is one of EDDIE's outbound messages or documents.
type Kind struct {
	Path      string // of EDDIE's REST outbound connector, below /outbound-connectors/rest
	Topic     string // on Kafka, behind ep.{id}.
	ListRoot  string // the element, in no namespace, around a list in XML
	EventType string // of the events that it is made from

	root, namespace string
	members         func(event.Event) ([]node, error)
}

// ConnectionStatus is the message that tells of a change of status.
var ConnectionStatus = kind(permission.StatusChanged, statusMessage, Kind{
	Path: "/agnostic/connection-status-messages", Topic: "agnostic.connection-status-message",
	ListRoot: "ConnectionStatusMessages", root: "ConnectionStatusMessage",
})

// Kinds lists all that can be rendered. The typos in the namespaces are in EDDIE's schemas.
var Kinds = []Kind{
	ConnectionStatus,
	kind(permission.RawDataReceived, rawMessage, Kind{
		Path: "/agnostic/raw-data-messages", Topic: "agnostic.raw-data-message",
		ListRoot: "RawDataMessages", root: "RawDataMessage",
	}),
	kind(permission.StatusChanged, permissionDocument, Kind{
		Path: "/cim_0_82/permission-md", Topic: "cim_0_82.permission-md",
		ListRoot: "PermissionMarketDocuments",
		root:     permissionRoot, namespace: "http://www.eddie.energy/Consent/EDD02/20240125",
	}),
	kind(permission.ReadingsReceived, readings082, Kind{
		Path: "/cim_0_82/validated-historical-data-md", Topic: "cim_0_82.validated-historical-data-md",
		ListRoot: "ValidatedHistoricalDataMarketDocuments",
		root:     "ValidatedHistoricalData_Envelope", namespace: "http://www.eddie.energy/VHD/EDD01/20240614",
	}),
	kind(permission.ReadingsReceived, readings104, Kind{
		Path: "/cim_1_04/validated-historical-data-md", Topic: "cim_1_04.validated-historical-data-md",
		ListRoot: "VHDEnvelopes",
		root:     "VHD_Envelope", namespace: "https//eddie.energy/CIM/VHD_v1.04",
	}),
	kind(permission.AccountReceived, accountDocument, Kind{
		Path: "/cim_0_82/accounting-point-data-md", Topic: "cim_0_82.accounting-point-md",
		ListRoot: "AccountingPointDataMarketDocuments",
		root:     "AccountingPoint_Envelope", namespace: "htthttp://www.eddie.energy/AP/EDD04/20240422",
	}),
}

// newID returns the UUID of a numbered part of one event's document; part 0 is the document.
type newID func(part int) string

func kind[T any](from event.Type[T], build func(T, newID) []node, k Kind) Kind {
	k.EventType = string(from)
	k.members = func(e event.Event) ([]node, error) {
		payload, err := from.Read(e)
		if err != nil {
			return nil, err
		}
		return build(payload, func(part int) string {
			return uuid.NewSHA1(e.Subject, fmt.Appendf(nil, "%d/%d", e.Number, part)).String()
		}), nil
	}
	return k
}

// Render returns the document of an event of k.EventType, whose subject is the permission. It is one line
// and has no XML declaration, so it fits into a list or a server-sent event. An erased event is fault.NotFound.
func (k Kind) Render(e event.Event, f Format) ([]byte, error) { return k.Append(nil, e, f) }

// Append is Render into memory that can be used again.
func (k Kind) Append(to []byte, e event.Event, f Format) ([]byte, error) {
	if e.Type != k.EventType {
		return nil, fmt.Errorf("render %s: event %d is of type %s", k.root, e.Number, e.Type)
	}
	if e.Data == nil {
		return nil, fault.New(fault.NotFound, "The data of event %d has been erased.", e.Number)
	}
	members, err := k.members(e)
	if err != nil {
		return nil, err
	}
	root := object(k.root, members...)
	room := slices.Grow(to, 2*len(e.Data)+4096) // enough for most documents
	if f == JSON {
		return root.appendJSON(room), nil
	}
	if k.namespace != "" {
		root.attributes = ` xmlns="` + k.namespace + `"`
	}
	return root.appendXML(room), nil
}
