package cluster

import "encoding/json"

// Reports returns a field of what each other node reported at its last beat.
func Reports[T any](n *Node, field string) (found []T) {
	for _, m := range n.Alive() {
		var fields map[string]json.RawMessage
		var value T
		// Another release may report other things.
		if m.ID != n.ID && json.Unmarshal([]byte(m.Report), &fields) == nil && json.Unmarshal(fields[field], &value) == nil {
			found = append(found, value)
		}
	}
	return found
}
