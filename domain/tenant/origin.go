package tenant

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/internal/fault"
)

const maxOrigins = 100

// SetOrigins replaces the list of the web sites that may embed the tenant's connect button. A page's whole address counts as its origin.
func (s *Service) SetOrigins(ctx context.Context, t ID, sites []string) ([]string, error) {
	var checks fault.Checks
	checks.Require(len(sites) <= maxOrigins, "origins", "must be at most %d", maxOrigins)
	origins := []string{}
	for _, site := range sites {
		u, err := url.Parse(strings.ToLower(strings.TrimSpace(fault.Storable(site))))
		if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" || len(u.Host) > 260 || strings.Contains(u.Host, "*") {
			checks.Require(false, "origins", "%.80q is not an origin such as https://www.example.com", site)
			continue
		}
		origins = append(origins, u.Scheme+"://"+strings.TrimSuffix(u.Host, map[string]string{"https": ":443", "http": ":80"}[u.Scheme]))
	}
	if err := checks.Err(); err != nil {
		return nil, err
	}
	slices.Sort(origins)
	origins = slices.Compact(origins)
	_, err := s.db.ExecContext(ctx, "UPDATE tenants SET origins = ? WHERE id = ?", pgdialect.Array(origins), t)
	return origins, err
}

// OriginListed reports whether any tenant lists an origin.
func (s *Service) OriginListed(ctx context.Context, origin string) (bool, error) {
	return s.db.NewSelect().Table("tenants").Where("? = ANY(origins)", fault.Storable(origin)).Exists(ctx)
}
