package delivery

import (
	"maps"
	"net/url"

	"github.com/busbar-energy/busbar/domain/connection"
)

// Concealed returns a connection's settings for those who may not edit it. Of a destination's URL, which may hold a token, they get the host.
func Concealed(p connection.Provider, settings connection.Values) connection.Values {
	settings = maps.Clone(settings)
	for _, f := range p.Fields {
		if p.Category != connection.Destination || f.Type != connection.URLField || settings[f.Name] == "" {
			continue
		}
		shown := "…"
		if address, err := url.Parse(settings[f.Name]); err == nil {
			shown = address.Scheme + "://" + address.Host + "/…"
		}
		settings[f.Name] = shown
	}
	return settings
}
