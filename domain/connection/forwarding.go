package connection

// Forwarding says what a readings service takes.
type Forwarding struct {
	MaxValues  int         `json:"maxValues"`
	Parameters []Parameter `json:"parameters"`
}

// Parameter is a readings service's id for one kind of trend.
type Parameter struct {
	ID         int    `json:"id"`
	Quantity   string `json:"quantity"`
	Kind       string `json:"kind"`
	Resolution string `json:"resolution"` // empty for any
	Unit       string `json:"unit"`
}
