package cim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"strings"
	"time"

	"golang.org/x/net/html/charset"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// MaxRequestBytes is the size of the largest termination or retransmission request that is read.
const MaxRequestBytes = 1 << 20

const longestID = 200

// Termination asks to end a permission.
type Termination struct{ PermissionID, RegionID string }

// Retransmission asks for a permission's readings again, from From through To.
type Retransmission struct {
	PermissionID, RegionID string
	From, To               calendar.Date
}

// ParseTermination reads a permission market document in JSON or XML. A body that is neither is
// fault.Unsupported, one over MaxRequestBytes fault.TooLarge, and one that is no termination
// fault.Invalid. What could be read is returned also with an error. A region, if given, overrides the document's.
func ParseTermination(body []byte, region string) (Termination, error) {
	var in struct {
		XMLName  xml.Name `json:"-"`
		Document struct {
			ID             string `json:"mRID" xml:"mRID"`
			Type           string `json:"type" xml:"type"`
			PermissionList struct {
				Permission []struct {
					MktActivityRecordList struct {
						MktActivityRecord []struct {
							Type string `json:"type" xml:"type"`
						}
					}
					ReasonList struct {
						Reason []struct {
							Code string `json:"code" xml:"code"`
						}
					}
				}
			}
		} `json:"Permission_MarketDocument" xml:"Permission_MarketDocument"`
	}
	err := decode(body, &in)
	entry := first(in.Document.PermissionList.Permission)
	t := Termination{clean(in.Document.ID), cmp.Or(clean(region), clean(first(entry.MktActivityRecordList.MktActivityRecord).Type))}
	if err != nil {
		return t, err
	}
	checks := checkRoot(in.XMLName, permissionRoot)
	documentType, code := clean(in.Document.Type), clean(first(entry.ReasonList.Reason).Code)
	checks.Text("mRID", t.PermissionID, longestID)
	checks.Require(documentType == "Z01", "type", "must be Z01, not %.40q", documentType)
	checks.Require(code == "Z03", "Reason.code", "must be Z03, not %.40q", code)
	checks.Text("MktActivityRecord.type", t.RegionID, longestID)
	return t, checks.Err()
}

// ParseRetransmission reads a retransmission request, and fails as ParseTermination does.
// The dates are those of the two bounds as written, with no change of zone.
func ParseRetransmission(body []byte) (Retransmission, error) {
	var in struct {
		XMLName    xml.Name `json:"-"`
		Permission string   `json:"messageDocumentHeader.metaInformation.permissionId" xml:"messageDocumentHeader.metaInformation.permissionId"`
		Region     string   `json:"messageDocumentHeader.metaInformation.region.connector" xml:"messageDocumentHeader.metaInformation.region.connector"`
		Interval   struct {
			Start string `json:"start" xml:"start"`
			End   string `json:"end" xml:"end"`
		} `json:"marketDocument.period.timeInterval" xml:"marketDocument.period.timeInterval"`
	}
	err := decode(body, &in)
	checks := checkRoot(in.XMLName, "RTR_Envelope")
	bound := func(name, value string) calendar.Date {
		t, err := time.Parse(minuteLayout, clean(value))
		checks.Require(err == nil, "timeInterval."+name, "must be a time such as 2026-01-31T00:00Z, not %.40q", value)
		if err != nil {
			return ""
		}
		return calendar.DateOf(t)
	}
	r := Retransmission{clean(in.Permission), clean(in.Region), bound("start", in.Interval.Start), bound("end", in.Interval.End)}
	if err != nil {
		return r, err
	}
	checks.Text("permissionId", r.PermissionID, longestID)
	checks.Text("region.connector", r.RegionID, longestID)
	checks.Require(r.To == "" || r.From <= r.To, "timeInterval.end", "must not be before the start")
	return r, checks.Err()
}

func decode[T any](body []byte, into *T) error {
	if len(body) > MaxRequestBytes {
		return fault.New(fault.TooLarge, "The request is larger than %d bytes.", MaxRequestBytes)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	syntax, unmarshal := "JSON", json.Unmarshal
	if bytes.HasPrefix(body, []byte("<")) {
		syntax, unmarshal = "XML", unmarshalXML
	}
	if err := unmarshal(body, into); err != nil {
		return fault.New(fault.Unsupported, "The request cannot be read as %s: %.200s", syntax, clean(err.Error()))
	}
	return nil
}

func unmarshalXML(body []byte, into any) error {
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder.Decode(into)
}

// checkRoot begins the checks of a request. JSON has no root.
func checkRoot(root xml.Name, want string) *fault.Checks {
	var checks fault.Checks
	checks.Require(root.Local == "" || root.Local == want, "root", "must be %s, not %.40q", want, root.Local)
	return &checks
}

// clean makes a value fit to be recorded, also when the request is refused.
func clean(value string) string { return fault.Storable(strings.TrimSpace(value)) }

func first[T any](items []T) (item T) {
	if len(items) > 0 {
		item = items[0]
	}
	return item
}
