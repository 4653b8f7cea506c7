// Package espi reads Green Button files: Atom feeds of NAESB ESPI resources.
// It does no I/O, never changes its input, and is safe for concurrent use.
package espi

import (
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
)

// MaxBytes is the size of the largest document that is read. A year of quarter hours takes 5 to 10 MB.
const MaxBytes = 256 << 20

// Decode returns one series for each meter, quantity, direction and resolution in a feed.
//
// Values are exact, except that joules, Btu and mean power, whose factors do
// not terminate, are rounded to nine decimal places. Readings that cannot
// become amounts per interval are left out and named in the warnings. A feed
// without readings gives an empty payload. A broken document is fault.Invalid,
// and one past MaxBytes is fault.TooLarge.
func Decode(data []byte) (meter.Payload, error) {
	f, all, err := decode(data, "")
	if err != nil {
		return meter.Payload{}, err
	}
	return f.payload(all), nil
}

func decode(data []byte, source string) (*feed, []*series, error) {
	f, err := parse(data)
	if err != nil {
		return nil, nil, err
	}
	f.link()
	all, err := f.series(source)
	return f, all, err
}

func (f *feed) payload(all []*series) meter.Payload {
	p := meter.Payload{Warnings: f.warnings()}
	for _, s := range all {
		out := s.Series
		out.Points = make([]meter.Point, len(s.amounts))
		for i, a := range s.amounts {
			out.Points[i] = a.point()
		}
		p.Series = append(p.Series, out)
	}
	return p
}

// Status is the state of an authorization at the utility.
type Status int

// The statuses, numbered as in ESPI.
const (
	Revoked Status = iota
	Active
	Denied
)

// Authorization is a customer's consent as the utility holds it.
type Authorization struct {
	Status Status
	Scope  string // such as "FB=4_16_51;HistoryLength=63072000"
}

// ParseAuthorization reads a document that holds exactly one Authorization.
// One without a known status is fault.Invalid, so it never passes for revoked.
func ParseAuthorization(data []byte) (Authorization, error) {
	f, err := parse(data)
	if err != nil {
		return Authorization{}, err
	}
	if len(f.grants) != 1 {
		return Authorization{}, fault.New(fault.Invalid, "the document holds %d authorizations instead of one", len(f.grants))
	}
	grant := f.grants[0]
	status, ok := map[string]Status{"0": Revoked, "1": Active, "2": Denied}[grant.status]
	if !ok {
		return Authorization{}, fault.New(fault.Invalid, "the authorization's status is %.40q instead of 0, 1 or 2", grant.status)
	}
	return Authorization{Status: status, Scope: grant.scope}, nil
}
