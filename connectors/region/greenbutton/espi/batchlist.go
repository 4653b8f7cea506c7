package espi

import "github.com/busbar-energy/busbar/internal/fault"

const maxResources = 1000

// ParseBatchList returns the resource URLs in a notification, as written: check their host
// before fetching them. Another document is fault.Invalid, and more than 1000 URLs are fault.TooLarge.
func ParseBatchList(data []byte) ([]string, error) {
	s, err := newScanner(data)
	if err != nil {
		return nil, err
	}
	if string(s.name) != "BatchList" {
		s.fail("the document is not an ESPI BatchList: its root is %.40q", s.open[0].name)
	}
	var urls []string
	for s.child(1) {
		if string(s.name) != "resources" {
			continue
		}
		switch url := s.text(); {
		case len(url) > maxLinkBytes:
			s.fail("a link is longer than %d bytes", maxLinkBytes)
		case len(url) == 0:
		case len(urls) == maxResources:
			return nil, fault.New(fault.TooLarge, "the BatchList names more than %d resources", maxResources)
		default:
			urls = append(urls, string(url))
		}
	}
	if err := s.finish(); err != nil {
		return nil, err
	}
	return urls, nil
}
