package energinet

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// scalar is a string, number or boolean as text: Eloverblik has sent the same member as each. Null is empty.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*s = scalar(strings.TrimSpace(text))
	return nil
}

// rewrite returns an object with one member replaced by what change makes of it, or nil if that is nil or the member is missing.
func rewrite(object []byte, name string, change func(json.RawMessage) (json.RawMessage, error)) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return nil, errors.New("it is not a whole JSON object")
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(members)), func(key string) bool { return !strings.EqualFold(key, name) })
	if len(names) > 1 { // the other would stay as it is
		return nil, fmt.Errorf("it has %s twice", name)
	}
	if len(names) == 0 {
		return nil, nil
	}
	changed, err := change(members[names[0]])
	if changed == nil || err != nil {
		return nil, err
	}
	members[names[0]] = changed
	return json.Marshal(members)
}

// prune returns an object with each element of one of its lists replaced by what change makes of it. Nil drops an element, and is returned if none is left.
func prune(object []byte, name string, change func(json.RawMessage) json.RawMessage) (json.RawMessage, error) {
	return rewrite(object, name, func(list json.RawMessage) (json.RawMessage, error) {
		var elements, kept []json.RawMessage
		if json.Unmarshal(list, &elements) != nil {
			return nil, fmt.Errorf("%s is not a list", name)
		}
		for _, element := range elements {
			if element = change(element); element != nil {
				kept = append(kept, element)
			}
		}
		if kept == nil {
			return nil, nil
		}
		return json.Marshal(kept)
	})
}
