// Package eddie serves the routes of programs written for EDDIE, with its names and shapes.
// Management routes take an API key. A public route finds its tenant from the data need.
package eddie

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

type errorEntry struct {
	Message string `json:"message"`
}

// answerErrors sends errors in EDDIE's shape: an entry for each faulty field, and 400 for what breaks a rule.
func answerErrors(log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			err := next(c)
			if err == nil || c.Response().Committed {
				return err
			}
			problem := web.Explain(c.Request().Context(), log, err)
			entries := []errorEntry{{problem.Message}}
			if fault.KindOf(err) == fault.Invalid {
				if problem.Status = http.StatusBadRequest; len(problem.Fields) > 0 {
					entries = nil
				}
				for _, f := range problem.Fields {
					entries = append(entries, errorEntry{f.Name + ": " + f.Message})
				}
			}
			return c.JSON(problem.Status, map[string][]errorEntry{"errors": entries})
		}
	}
}
