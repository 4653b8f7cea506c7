package billing

import (
	"context"
	"fmt"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Test implements connection.Driver. Without a check, it lists the first page and maps it.
func (s *Service) Test(ctx context.Context, target *connection.Target) (string, error) {
	if target.Provider.Check != nil {
		return "The provider answered.", s.source.Check(ctx, target)
	}
	page, err := s.source.List(ctx, target, s.earliest(target), "")
	if err != nil {
		return "", err
	}
	wanted := 0
	for _, raw := range page.Records {
		if r := s.source.Read(ctx, target.Provider, target.Settings, raw); r.Err != nil {
			return "", &connection.Failure{Message: fmt.Sprintf("the provider answered, but the record %s cannot be read: %v", r.Label(), r.Err)}
		} else if !r.Skipped {
			wanted++
		}
	}
	if page.Next != "" {
		return "The provider answered with " + counted(wanted, "invoice") + " on the first page.", nil
	}
	return "The provider answered with " + counted(wanted, "invoice") + ".", nil
}

// Try reads a pasted reply as a page of the provider's list. It calls and stores nothing. A reply that is no list is an Invalid fault.
func (s *Service) Try(ctx context.Context, p connection.Provider, reply []byte) ([]Record, error) {
	all, err := s.source.Split(ctx, p, p.SampleSettings(), reply)
	if err != nil {
		return nil, fault.OnField(fault.Invalid, "reply", "the reply cannot be read: %v", err)
	}
	records := make([]Record, len(all))
	for i, raw := range all {
		records[i] = s.source.Read(ctx, p, p.SampleSettings(), raw)
		if r := &records[i]; r.Err == nil && r.Document != nil {
			*r.Document, r.Err = r.Document.Normalized()
		}
	}
	return records, nil
}
