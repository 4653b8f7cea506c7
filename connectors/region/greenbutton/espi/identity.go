package espi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/busbar-energy/busbar/domain/meter"
)

var (
	// pointPath splits a link into the API's base, the owner (such as Subscription/7) and the usage point's id.
	pointPath = regexp.MustCompile(`(?i)^(.*?)(?:Batch/)?((?:Subscription|RetailCustomer|Customer|User|\w*Account)/([^/]+)/)?UsagePoint/([^/]+)`)
	usualBase = strings.NewReplacer("/DataCustodian/", "/", "espi/1_1/resource/", "")
	// serialID is an id too long to have been counted within one customer.
	serialID = regexp.MustCompile(`^(0*[1-9]\d{6,}|[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12})$`)
	// Utilities copy hosts and ids from the standard's samples into every customer's file.
	sampleHost = regexp.MustCompile(`(^|\.)(greenbuttondata\.org|greenbuttonalliance\.org|energyos\.org|naesb\.org)$`)
	sampleID   = regexp.MustCompile(`(?i)^(9b6c7063|83e269c1)$`)
	wordyID    = regexp.MustCompile(`(?i)/|^[a-z_-]{5,}\d{1,3}$`) // such as electric-1
	// personalTitle holds a street address or a long number.
	personalTitle = regexp.MustCompile(`(?i)\d{6}|\d\S* \pL.*(\b\d{5}\b|\b\pL\d\pL ?\d\pL\d\b|\b(st|street|ave?|avenue|rd|road|dr|drive|ln|lane|blvd|way|ct|court|pl|place|cres|cir|ter|hwy)\b)`)
	stockTitle    = regexp.MustCompile(`(?i)^((green ?button|usage ?point|subscription|sample|data|file|feed|usage|espi|my)\b ?)*$`)
)

// deliveryPoint is what the blocks of one meter share.
type deliveryPoint struct {
	entry        *entry // the UsagePoint, or else an entry whose path names it
	servicePoint string
	energy       meter.EnergyType
}

func (b *block) deliveryPoint() deliveryPoint {
	p := deliveryPoint{b.point, b.servicePoint, cmp.Or(commodities[b.readingType.commodity], units[b.readingType.uom].suggests)}
	if b.point.point != nil {
		p.energy = cmp.Or(categories[b.point.point.category], p.energy)
	}
	return p
}

// identity describes the meter that these blocks belong to. If the feed has nothing that tells
// it from other customers' meters, the identifier rests on the source or, without one, on the
// readings, and then stable is false.
func (p deliveryPoint) identity(blocks []*block, source string) (id meter.Identity, stable bool) {
	id.EnergyType = p.energy
	if zone := blocks[0].zone; zone != nil {
		id.TimeZone = zone.localTime.zone()
	}
	if p.entry.point != nil && !stockTitle.MatchString(p.entry.title) {
		id.Name = p.entry.title
	}

	host, path := splitHost(p.entry.href)
	var base, owner, ownerID, pointID string
	if m := pointPath.FindStringSubmatch(path); m != nil {
		base, owner, ownerID, pointID = m[1], m[2], m[3], m[4]
	} else if p.entry.point != nil && p.entry.self != "" {
		pointID = p.entry.self
	}
	pointID = cmp.Or(p.servicePoint, pointID)
	base = strings.TrimLeft(host+usualBase.Replace(strings.ReplaceAll("/"+strings.TrimLeft(base, "./"), "//", "/")), "/")
	utility := host != "" && !sampleHost.MatchString(host)
	if utility && serialID.MatchString(pointID) && distinctive(pointID) && len(base+pointID) <= maxText {
		id.Identifier = base + pointID
		return id, true
	}

	label := base + owner + strings.TrimSuffix("UsagePoint/"+pointID, "/")
	digest := fmt.Appendf(nil, "%q %q ", label, p.energy)
	if !utility || !distinctive(pointID) && !distinctive(ownerID) {
		// The path may be the same for every customer, with only the title to tell them apart.
		digest = append(digest, strings.ToUpper(norm.NFC.String(id.Name))...)
	}
	stable = distinctive(pointID) || pointID != "" && distinctive(ownerID) || personalTitle.MatchString(id.Name) ||
		utility && ownerID != "" && !sampleID.MatchString(ownerID)
	if !stable && source != "" {
		digest, stable = append(digest, source...), true
	}
	if !stable && host != "" && !utility && p.entry.point != nil && p.entry.id != "" {
		digest, stable = append(digest, strings.ToLower(p.entry.id)...), true
	}
	if !stable {
		for _, b := range blocks {
			for _, r := range b.readings {
				digest = fmt.Appendf(digest, " %d=%s", r.start, cmp.Or(r.value, &value{}).stated)
			}
		}
	}
	sum := sha256.Sum256(digest)
	id.Identifier = fmt.Sprintf("%s~%x", shorten(label, maxText-20), sum[:6])
	return id, stable
}

// splitHost leaves out the port where it says nothing about the utility: HTTP's own, and any on loopback.
func splitHost(href string) (host, path string) {
	u, err := url.Parse(href)
	if err != nil || u.Host == "" {
		return "", href
	}
	host = strings.ToLower(u.Hostname())
	if port := u.Port(); port != "" && port != "80" && port != "443" && host != "localhost" && !net.ParseIP(host).IsLoopback() && !sampleHost.MatchString(host) {
		host = net.JoinHostPort(host, port)
	}
	return host, u.RequestURI()
}

// distinctive tells an assigned id from counters and stand-ins such as 000001, 1111111 or NET_USAGE.
func distinctive(id string) bool {
	id = strings.TrimLeft(id, "0")
	return len(id) >= 6 && strings.ContainsAny(id, "0123456789") && strings.Trim(id, id[:1]) != "" &&
		!sampleID.MatchString(id) && !wordyID.MatchString(id)
}

func shorten(text string, characters int) string {
	if len(text) <= characters {
		return text
	}
	return fmt.Sprintf("%.*s", characters, text)
}

type clock struct {
	offset int
	dst    bool
}

var zones = map[clock]string{
	{-12600, true}: "America/St_Johns", {-12600, false}: "America/St_Johns",
	{-14400, true}: "America/Halifax", {-14400, false}: "America/Puerto_Rico",
	{-18000, true}: "America/New_York",
	{-21600, true}: "America/Chicago", {-21600, false}: "America/Regina",
	{-25200, true}: "America/Denver", {-25200, false}: "America/Phoenix",
	{-28800, true}: "America/Los_Angeles",
	{-32400, true}: "America/Anchorage",
	{-36000, true}: "America/Adak", {-36000, false}: "Pacific/Honolulu",
}

// zone returns an IANA zone that keeps this time, or nothing if there is none to name.
func (t *localTime) zone() string {
	offset, err := strconv.Atoi(t.offset)
	if err != nil {
		return ""
	}
	// The rule FFFFFFFF turns daylight saving off.
	dst := strings.Trim(t.dstOffset, "0") != "" && !strings.EqualFold(t.dstStartRule, "FFFFFFFF")
	if name, ok := zones[clock{offset, dst}]; ok {
		return name
	}
	switch hours := offset / 3600; {
	case offset%3600 != 0 || hours < -12 || hours > 14:
		return ""
	case hours == 0:
		return "Etc/GMT"
	default:
		return fmt.Sprintf("Etc/GMT%+d", -hours) // these names count westward
	}
}
