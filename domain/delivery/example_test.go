package delivery_test

import (
	"context"
	"fmt"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
)

func ExampleOn() {
	agent := delivery.On(connection.Failing, "pager", func(_ context.Context, n connection.Notice, _ delivery.Message) error {
		fmt.Println(n.Name + ": " + n.Cause)
		return nil
	})
	// In app.Options.Agents it gets each tenant's events. Its own test can call it like this.
	fmt.Println(agent.Handle(context.Background(), delivery.Message{Value: []byte(`{"name": "CRM", "cause": "no answer"}`)}))
	// Output:
	// CRM: no answer
	// <nil>
}
