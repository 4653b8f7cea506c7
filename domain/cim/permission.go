package cim

import (
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const permissionRoot = "Permission_Envelope"

// statusTexts are what version 0.82 carries in place of status codes.
var statusTexts = map[permission.Status]string{
	permission.Created:                     "Creation",
	permission.Validated:                   "VALIDATED",
	permission.Sent:                        "In process",
	permission.RequiresExternalTermination: "In process",
	permission.Accepted:                    "Confirmed",
	permission.Fulfilled:                   "Confirmed",
	permission.Malformed:                   "Not satisfied",
	permission.UnableToSend:                "Not satisfied",
	permission.Unfulfillable:               "Not satisfied",
	permission.FailedToTerminate:           "Not satisfied",
	permission.Rejected:                    "Rejected",
	permission.TimedOut:                    "TIMED_OUT",
	permission.Invalid:                     "INVALID",
	permission.Revoked:                     "Withdrawn",
	permission.Terminated:                  "Deactivation",
	permission.ExternallyTerminated:        "Deactivation",
}

func permissionDocument(m permission.StatusMessage, id newID) []node {
	process := "A55"
	if m.Request.Type == permission.AccountData {
		process = "Axx" // so in the schema
	}
	return envelope082(m.Header, "permission-market-document", "Permission_MarketDocument",
		opening082(m.Header, m.PermissionID.String(), "Z04", m.DataNeedID.String()),
		party082("sender", m.Header, m.Request.PartyID, rolePartyConnectedToGrid),
		party082("receiver", m.Header, m.Source.PermissionAdministratorID, rolePermissionAdministrator),
		[]node{
			text("process.processType", process),
			permissionPeriod(m.Request),
			listOfOne("Permission",
				text("permission.mRID", m.PermissionID.String()),
				instant("createdDateTime", m.Request.Created),
				absent("transmissionSchedule"),
				identifier082("marketEvaluationPoint.mRID", m.Header, m.ConnectionID),
				listOfNone("TimeSeries"),
				listOfOne("MktActivityRecord",
					text("mRID", id(1)),
					instant("createdDateTime", m.Timestamp),
					text("description", string(m.Status)),
					text("type", m.Source.RegionConnectorID),
					absent("reason"),
					absent("name"),
					text("status", statusTexts[m.Status])),
				listOfNone("Reason")),
		})
}

// permissionPeriod ends at the midnight after the last day, so that all permitted readings lie inside it.
func permissionPeriod(r permission.Request) node {
	zone := calendar.ZoneOrUTC(r.TimeZone)
	var start, end string
	if r.Start != "" {
		start = r.Start.In(zone).UTC().Format(minuteLayout)
	}
	switch r.End {
	case "":
	case "9999-12-31": // the next day has no four-digit year
		end = "9999-12-31T00:00Z"
	default:
		end = r.End.AddDays(1).In(zone).UTC().Format(minuteLayout)
	}
	return interval("period.timeInterval", start, end)
}
