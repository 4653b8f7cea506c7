// Package eddie serves the routes of programs written for EDDIE, with its names and shapes.
// Management routes take an API key. A public route finds its tenant from the data need.
package eddie

import (
	"log/slog"
	"net/http"
	"regexp"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/handlers/web"
)

type errorEntry struct {
	Message string `json:"message"`
}

var ownPath = regexp.MustCompile(`^/(api|actuator|european-masterdata|management|outbound-connectors)/|^/data-needs/(api|management)(/|$)|^/region-connectors/[^/]+/permission-request$`)

// Owns reports whether a path is one at which a program written for EDDIE expects its errors, whether or not a route matches.
func Owns(path string) bool { return ownPath.MatchString(path) }

// WriteProblem sends an error in EDDIE's shape: an entry for each faulty field, and 400 for what breaks a rule.
func WriteProblem(c echo.Context, problem web.Problem) error {
	entries := []errorEntry{{problem.Message}}
	if problem.Status == http.StatusUnprocessableEntity {
		if problem.Status = http.StatusBadRequest; len(problem.Fields) > 0 {
			entries = nil
		}
		for _, f := range problem.Fields {
			entries = append(entries, errorEntry{f.Name + ": " + f.Message})
		}
	}
	return c.JSON(problem.Status, map[string][]errorEntry{"errors": entries})
}

// answerErrors sends a route's errors with WriteProblem.
func answerErrors(log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			err := next(c)
			if err == nil || c.Response().Committed {
				return err
			}
			return WriteProblem(c, web.Explain(c.Request().Context(), log, err))
		}
	}
}
