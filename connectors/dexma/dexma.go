// Package dexma sends readings to DEXMA's insertion API.
package dexma

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/push"
)

// Provider is the id of its definition.
const Provider = "dexma"

// Sender is a push.Sender.
type Sender struct{ Invoker *invoker.Invoker }

// Provider returns the id of its definition.
func (Sender) Provider() string { return Provider }

type message struct {
	Device   string    `json:"did"`
	Sequence int       `json:"sqn"`
	At       time.Time `json:"ts"`
	Values   []value   `json:"values"`
}

type value struct {
	Parameter int         `json:"p"`
	Value     json.Number `json:"v"`
}

// Send inserts values, as one message for each device and instant.
func (s Sender) Send(ctx context.Context, to *connection.Target, mac string, values []push.Outgoing) error {
	messages, places := []message{}, map[push.Outgoing]int{}
	for _, v := range values {
		key := push.Outgoing{Device: v.Device, At: v.At}
		place, found := places[key]
		if !found {
			place, places[key] = len(messages), len(messages)
			messages = append(messages, message{Device: v.Device, Sequence: place + 1, At: v.At})
		}
		messages[place].Values = append(messages[place].Values, value{v.Parameter, json.Number(v.Value.String())})
	}
	body, err := json.Marshal(messages)
	if err != nil {
		return err
	}
	return s.Invoker.Do(ctx, to, invoker.Request{
		Operation: "forward readings", Method: http.MethodPost, Path: []string{"readings"}, Query: url.Values{"source_key": {mac}},
		Header: http.Header{"Content-Type": {"application/json"}, "X-Dexcell-Source-Token": {to.Secrets[connection.TokenField.Name]}},
		Body:   body, Confined: true, Bodiless: true, Read: read, Explain: explain,
	})
}

func read(reply invoker.Reply) error {
	if reply.Status == http.StatusOK && bytes.HasPrefix(bytes.TrimSpace(reply.Body), []byte("OK")) {
		return nil
	}
	if page := invoker.NoData(reply.Body); connection.FailureOf(page).Temporary {
		return page
	}
	return &connection.Failure{Message: "the provider did not confirm the readings with OK", Personal: true}
}

// explain blames the source for all but a gateway's errors, as DEXMA does not say which status means what.
func explain(reply invoker.Reply, failure *connection.Failure) {
	failure.Personal = reply.Status < http.StatusBadGateway
	if reply.Status == http.StatusTooManyRequests {
		failure.Temporary = false // not tried again here: the caller slows all calls down
	}
}
