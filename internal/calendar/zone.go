package calendar

import (
	"fmt"
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // the binary must not depend on the host's zone files
)

var zones sync.Map // by name; time.LoadLocation parses a file on every call

// zoneName keeps out what only a host's zone folder would resolve, such as "localtime" and "./UTC".
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)

// Zone returns the zone of an IANA name. It refuses "" and "Local", whose meaning depends on the host.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || !zoneName.MatchString(name) {
		return nil, fmt.Errorf("unknown time zone %q", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// ZoneOrUTC is Zone for a name that was checked when it was stored, or that is only a preference.
func ZoneOrUTC(name string) *time.Location {
	if zone, err := Zone(name); err == nil {
		return zone
	}
	return time.UTC
}
