package foobar

import (
	"errors"
	"regexp"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// The statuses of a request.
const (
	pending    = "pending"
	accepted   = "accepted"
	rejected   = "rejected"
	revoked    = "revoked"
	terminated = "terminated"
)

var eightDigits = regexp.MustCompile(`^\d{8}$`)

// terms is what a client asks for.
type terms struct {
	MeteringPoint string `json:"meteringPoint"`
	State         string `json:"state"`
	Callback      string `json:"callback"`
	Kind          string `json:"kind"`
	Start         string `json:"start"`
	End           string `json:"end"`
}

type request struct {
	terms
	ID     string `json:"id"`
	Status string `json:"status"`
}

func (t terms) check() error {
	start, startErr := time.Parse(time.DateOnly, t.Start)
	end, endErr := time.Parse(time.DateOnly, t.End)
	undated := t.Kind == "account" && t.Start == "" && t.End == ""
	switch {
	case !eightDigits.MatchString(t.MeteringPoint):
		return errors.New("meteringPoint must be 8 digits")
	case t.MeteringPoint[0] == '0':
		return errors.New("the metering point is unknown")
	case t.State == "":
		return errors.New("state is missing")
	case t.Kind != "readings" && t.Kind != "account":
		return errors.New("kind must be readings or account")
	case !undated && (startErr != nil || endErr != nil):
		return errors.New("start and end must be YYYY-MM-DD")
	case end.Before(start):
		return errors.New("end is before start")
	}
	_, err := web.Loopback("callback", t.Callback)
	return err
}
