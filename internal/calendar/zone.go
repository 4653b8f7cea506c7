package calendar

import (
	"fmt"
	"path"
	"sync"
	"time"
	_ "time/tzdata" // the binary must not depend on the host's zone files
)

var zones sync.Map // by name; time.LoadLocation parses a file on every call

// Zone returns the zone of an IANA name. It refuses "" and "Local", whose meaning depends on the host.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" || path.Clean(name) != name {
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
