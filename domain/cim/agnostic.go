package cim

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/permission"
)

func statusMessage(m permission.StatusMessage, _ newID) []node {
	return message(m.Header, text("status", string(m.Status)), text("message", m.Message), information(m.AdditionalInformation))
}

func rawMessage(m permission.RawMessage, _ newID) []node {
	return message(m.Header, text("rawPayload", m.RawPayload))
}

func message(h permission.Header, rest ...node) []node {
	return append([]node{
		text("connectionId", h.ConnectionID),
		text("permissionId", h.PermissionID.String()),
		text("dataNeedId", h.DataNeedID.String()),
		object("dataSourceInformation",
			text("countryCode", h.Source.CountryCode),
			text("meteredDataAdministratorId", h.Source.MeteredDataAdministratorID),
			text("permissionAdministratorId", h.Source.PermissionAdministratorID),
			text("regionConnectorId", h.Source.RegionConnectorID)),
		text("timestamp", h.Timestamp.UTC().Format(time.RFC3339Nano)),
	}, rest...)
}

var unfitForName = regexp.MustCompile(`^$|^[^A-Za-z_]|[^\w.-]`)

func information(values map[string]string) node {
	n := object("additionalInformation")
	if len(values) == 0 {
		n.form, n.attributes = nilForm, ` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"`
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		member := text(key, values[key])
		member.xmlName = unfitForName.ReplaceAllString(key, "_")
		n.children = append(n.children, member)
	}
	return n
}
