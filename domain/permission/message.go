package permission

import (
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// The events about a permission. Package cim renders EDDIE's messages and documents from their payloads.
var (
	StatusChanged    = event.Define[StatusMessage]("permission.status", "permissions", "A permission has a new status.")
	RawDataReceived  = event.Define[RawMessage]("permission.raw-data", "permissions", "A utility's reply, less all that the consent does not cover.")
	ReadingsReceived = event.Define[ReadingsMessage]("permission.readings", "permissions", "Readings that a consent covers.")
	AccountReceived  = event.Define[AccountMessage]("permission.accounting-point", "permissions", "Accounting point data that a consent covers.")
)

// MaxMessageReadings is the most that one ReadingsMessage holds, so that every document made from it stays under 1 MB.
const MaxMessageReadings = 1500

// maxMessagePoints does the same for the accounting points of an AccountMessage.
const maxMessagePoints = 50

// MaxRawSize is the RawSize above which a reply is split, so that a RawMessage stays under 1 MB.
const MaxRawSize = 980_000

// RawSize returns the most that a reply can take up once it is escaped for JSON or XML.
func RawSize(raw []byte) int {
	size := len(raw)
	for _, b := range raw {
		size += int(escapeGrowth[b])
	}
	return size
}

var escapeGrowth = func() (growth [256]uint8) {
	for b := range growth {
		switch {
		case b < ' ', b == '<', b == '>', b == '&', b == '"', b == '\'', b == '\\':
			growth[b] = uint8(len(`\u003c`) - 1)
		case b >= utf8.RuneSelf: // it may become a replacement character
			growth[b] = 2
		}
	}
	return growth
}()

// Header is what every message says about its permission.
type Header struct {
	ConnectionID string     `json:"connectionId"`
	PermissionID uuid.UUID  `json:"permissionId"`
	DataNeedID   uuid.UUID  `json:"dataNeedId"`
	Source       DataSource `json:"dataSourceInformation"`
	Timestamp    time.Time  `json:"timestamp"`
}

// DataSource says where a permission's data comes from.
type DataSource struct {
	CountryCode                string `json:"countryCode"`
	MeteredDataAdministratorID string `json:"meteredDataAdministratorId"`
	PermissionAdministratorID  string `json:"permissionAdministratorId"`
	RegionConnectorID          string `json:"regionConnectorId"`
}

// StatusMessage tells of a change of status.
type StatusMessage struct {
	Header
	Status                Status            `json:"status"`
	Message               string            `json:"message"`
	AdditionalInformation map[string]string `json:"additionalInformation"`
	Request               Request           `json:"request"`
}

// Request is what a permission market document says about the request itself.
type Request struct {
	Type     NeedType      `json:"type"`
	Created  time.Time     `json:"created"`
	Start    calendar.Date `json:"start,omitempty"` // empty until it is validated
	End      calendar.Date `json:"end,omitempty"`   // included
	TimeZone string        `json:"timeZone"`
	PartyID  string        `json:"partyId"` // the tenant's id at the permission administrator
}

// ReadingsMessage carries readings that a consent covers.
type ReadingsMessage struct {
	Header
	PartyID string            `json:"partyId"`
	Series  []DeliveredSeries `json:"series"` // none is empty
	// Resent marks a retransmission: "source" if it was fetched again, "store" if it is what Busbar had stored.
	Resent string `json:"resent,omitempty"`
}

// DeliveredSeries is a run of readings, in order, possibly with gaps.
type DeliveredSeries struct {
	Meter      string           `json:"meter"` // its identifier
	EnergyType meter.EnergyType `json:"energyType"`
	Quantity   meter.Quantity   `json:"quantity"`
	Direction  meter.Direction  `json:"direction"`
	Resolution meter.Resolution `json:"resolution"`
	Points     []meter.Point    `json:"points"`
}

// AccountMessage carries accounting point data.
type AccountMessage struct {
	Header
	PartyID string                  `json:"partyId"`
	Points  []meter.AccountingPoint `json:"accountingPoints"`
}

// RawMessage carries a reply in the source's own format, less all that lies outside the consent.
type RawMessage struct {
	Header
	RawPayload string `json:"rawPayload"`
}

func (p *Permission) header(at time.Time) Header {
	return Header{p.Customer, p.ID, p.NeedID, DataSource{p.Country, p.CompanyID, p.CompanyID, p.RegionID}, at}
}
