package permission

import (
	"context"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// Health is how one of a tenant's permission administrators is doing, as its calls have shown.
type Health struct {
	*connection.Target // without its secrets
	CompanyID          string
	Active, Delayed    int       // permissions
	LastSuccess        time.Time // of a call; zero if the log has none
}

// Status is UP, DOWN, OUT_OF_SERVICE while the connection is disabled, or UNKNOWN before its first call.
func (h Health) Status() string {
	switch {
	case !h.Enabled || h.Provider.Retired:
		return "OUT_OF_SERVICE"
	case h.Failure != "":
		return "DOWN"
	case h.LastSuccess.IsZero():
		return "UNKNOWN"
	}
	return "UP"
}

// Health returns that of each of the tenant's grid connections, by name. It makes no call.
func (s *Service) Health(ctx context.Context, t tenant.ID) (all []Health, err error) {
	targets, err := s.deps.Connections.Targets(ctx, t)
	for _, target := range targets {
		if _, unknown := s.Region(target.ProviderID); unknown == nil && err == nil {
			h := Health{Target: target, CompanyID: Offer{Connection: target}.CompanyID()}
			err = s.deps.DB.NewRaw(`
				SELECT coalesce(sum(count) FILTER (WHERE name = 'active permissions'), 0), coalesce(sum(count) FILTER (WHERE name = 'delayed permissions'), 0),
					(SELECT started_at FROM calls WHERE connection_id = ?0 AND outcome = ?2 ORDER BY id DESC LIMIT 1)
				FROM totals WHERE name IN ('active permissions', 'delayed permissions') AND tenant_id = ?1 AND key = ARRAY[?0]`, target.ID, t, connection.Succeeded).Scan(ctx, &h.Active, &h.Delayed, &h.LastSuccess)
			all = append(all, h)
		}
	}
	return all, err
}

// RegionHealth is the health of a tenant's permission administrators in one region.
type RegionHealth struct {
	ID             string
	Administrators []Health
}

// Status is DOWN if any administrator is, and otherwise the best of theirs.
func (r RegionHealth) Status() string {
	for _, status := range []string{"DOWN", "UP", "UNKNOWN"} {
		if slices.ContainsFunc(r.Administrators, func(h Health) bool { return h.Status() == status }) {
			return status
		}
	}
	return "OUT_OF_SERVICE"
}

// HealthByRegion is Health for each region in which the tenant has a connection.
func (s *Service) HealthByRegion(ctx context.Context, t tenant.ID) (regions []RegionHealth, err error) {
	all, err := s.Health(ctx, t)
	for _, region := range s.Regions() {
		id := region.Info().ID
		if own := slices.DeleteFunc(slices.Clone(all), func(h Health) bool { return h.ProviderID != id }); len(own) > 0 {
			regions = append(regions, RegionHealth{id, own})
		}
	}
	return regions, err
}
