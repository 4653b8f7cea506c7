package event

import "github.com/busbar-energy/busbar/internal/fault"

// CheckTopic notes what Publish would have against this alias for a built-in type. An empty one is the type's own.
func (kind Type[T]) CheckTopic(checks *fault.Checks, field, alias string) {
	if alias != "" && alias != builtIns[string(kind)].topic {
		checkName(checks, field, alias)
	}
}
