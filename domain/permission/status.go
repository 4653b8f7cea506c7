package permission

import (
	"slices"
	"strings"
)

// Status is where a permission request stands. The names are EDDIE's.
type Status string

// The statuses.
const (
	Created                     Status = "CREATED"
	Validated                   Status = "VALIDATED"
	Malformed                   Status = "MALFORMED"
	UnableToSend                Status = "UNABLE_TO_SEND"
	Sent                        Status = "SENT_TO_PERMISSION_ADMINISTRATOR"
	Accepted                    Status = "ACCEPTED"
	Rejected                    Status = "REJECTED"
	Invalid                     Status = "INVALID"
	TimedOut                    Status = "TIMED_OUT"
	Fulfilled                   Status = "FULFILLED"
	Revoked                     Status = "REVOKED"
	Terminated                  Status = "TERMINATED"
	Unfulfillable               Status = "UNFULFILLABLE"
	RequiresExternalTermination Status = "REQUIRES_EXTERNAL_TERMINATION"
	FailedToTerminate           Status = "FAILED_TO_TERMINATE"
	ExternallyTerminated        Status = "EXTERNALLY_TERMINATED"
)

// Statuses lists them all, in the order of a request's life.
var Statuses = []Status{
	Created, Validated, Malformed, UnableToSend, Sent, Accepted, Rejected, Invalid, TimedOut,
	Fulfilled, Revoked, Terminated, Unfulfillable, RequiresExternalTermination, FailedToTerminate, ExternallyTerminated,
}

// Endings are the statuses that can follow Accepted.
var Endings = successors[Accepted]

// successors is the whole process model.
var successors = map[Status][]Status{
	"":                          {Created},
	Created:                     {Validated, Malformed},
	Validated:                   {Sent, UnableToSend},
	UnableToSend:                {Validated},
	Sent:                        {Accepted, Rejected, Invalid, TimedOut},
	Accepted:                    {Fulfilled, Revoked, Terminated, Unfulfillable},
	Fulfilled:                   {RequiresExternalTermination},
	Terminated:                  {RequiresExternalTermination},
	Unfulfillable:               {RequiresExternalTermination},
	RequiresExternalTermination: {ExternallyTerminated, FailedToTerminate},
	FailedToTerminate:           {RequiresExternalTermination},
}

// Allows reports whether a request may go from s to next.
func (s Status) Allows(next Status) bool { return slices.Contains(successors[s], next) }

// Waiting reports whether the customer has yet to decide.
func (s Status) Waiting() bool {
	return s == Created || s == Validated || s == UnableToSend || s == Sent
}

// Label returns the status in words for administrators.
func (s Status) Label() string {
	switch s {
	case Validated:
		return "Waiting for customer"
	case Sent:
		return "Sent to utility"
	case UnableToSend:
		return "Utility not reached"
	case RequiresExternalTermination:
		return "Closing at utility"
	case FailedToTerminate:
		return "Not yet closed at utility"
	case ExternallyTerminated:
		return "Closed at utility"
	case "":
		return ""
	}
	return string(s[0]) + strings.ToLower(strings.ReplaceAll(string(s[1:]), "_", " "))
}
