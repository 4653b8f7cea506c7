package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
)

// TrialType is the type, and the topic alias, of the event that tests a destination.
const TrialType = "busbar.test"

// Trial is the connection.Driver of a destination that is tested by sending it an event.
type Trial struct {
	Sink Sink
	Now  func() time.Time
}

// Step does nothing: a destination has no runs.
func (Trial) Step(context.Context, *connection.Target) (connection.Next, error) {
	return connection.Next{}, nil
}

// Test sends an event that is not in the log. Its number is negative, so that no receiver takes it for one that it has had.
func (t Trial) Test(ctx context.Context, to *connection.Target) (string, error) {
	to.InRun = true // deliveries alone decide a destination's health
	now := t.Now()
	_, err := t.Sink.Send(ctx, to, []event.Event{{
		Number: -now.UnixMicro(), TenantID: to.TenantID, Type: TrialType, Topic: TrialType, Subject: to.ID, Time: now,
		Data: json.RawMessage(`{"message":"This is a test from Busbar."}`),
	}})
	if refusal, ok := errors.AsType[*RefusalError](err); ok {
		err = &connection.Failure{Message: refusal.Cause}
	}
	return "The destination took a trial event of the type " + TrialType + ".", err
}
