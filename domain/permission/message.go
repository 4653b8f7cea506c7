package permission

import (
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/event"
)

// The events about a permission. Their payloads are EDDIE's connection status and raw data messages.
const (
	StatusChanged   event.Type[StatusMessage] = "permission.status"
	RawDataReceived event.Type[RawMessage]    = "permission.raw-data"
)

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
}

// RawMessage carries a reply in the source's own format, less all that lies outside the consent.
type RawMessage struct {
	Header
	RawPayload string `json:"rawPayload"`
}

func (p *Permission) header(at time.Time) Header {
	return Header{p.Customer, p.ID, p.NeedID, DataSource{p.Country, p.CompanyID, p.CompanyID, p.RegionID}, at}
}
