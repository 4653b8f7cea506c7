package espi

import (
	"fmt"
	"slices"
)

const maxWarnings = 20

// omission counts the readings left out for one reason. With none, it is a plain remark.
type omission struct {
	why             string
	readings, first int
}

func (f *feed) omit(first *reading, readings int, why string) {
	i := slices.IndexFunc(f.omitted, func(o omission) bool { return o.why == why })
	if i < 0 && len(f.omitted) < maxWarnings {
		f.omitted = append(f.omitted, omission{why, readings, first.whole.from})
		return
	}
	if i < 0 {
		i = maxWarnings - 1
		f.omitted[i].why = "various other reasons"
	}
	f.omitted[i].readings += readings
}

func (f *feed) warnings() (warnings []string) {
	for _, o := range f.omitted {
		switch o.readings {
		case 0:
			warnings = append(warnings, o.why)
		case 1:
			warnings = append(warnings, fmt.Sprintf("1 reading was left out (line %d): %s", f.line(o.first), o.why))
		default:
			warnings = append(warnings, fmt.Sprintf("%d readings were left out (such as line %d): %s", o.readings, f.line(o.first), o.why))
		}
	}
	return warnings
}
