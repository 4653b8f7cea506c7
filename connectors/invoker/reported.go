package invoker

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/mapping"
)

// reported returns the first error that the definition finds inside a JSON reply of status 2xx.
func reported(ctx context.Context, p connection.Provider, req Request, reply Reply) error {
	if p.Errors == "" || req.foreign || reply.Status/100 != 2 || !json.Valid(reply.Body) {
		return nil
	}
	found, err := mapping.Run[struct{ Message, Action string }](ctx, p.Errors, reply.Body)
	if err != nil && req.forToken { // the error could quote a token
		return &connection.Failure{Message: "the definition's errors cannot read the reply", Unreadable: true}
	} else if err != nil {
		return fmt.Errorf("errors: %w", err)
	} else if len(found) == 0 {
		return nil
	}
	action := found[0].Action
	if action != "" && action != "retry" && action != "refresh" && action != "fail" {
		return fmt.Errorf("errors: the action must be retry, refresh or fail, not %.40q", action)
	}
	return &connection.Failure{Message: "the provider reports an error: " + found[0].Message, Temporary: action == "retry", StaleToken: action == "refresh"}
}
