// Package webhook sends events to a user's address, as the Standard Webhooks specification describes.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
	"github.com/busbar-energy/busbar/domain/event"
)

// Provider is the id of its definition.
const Provider = "webhook"

// schedule is the specification's: the waits between ten attempts, which span 75 hours.
var schedule = []time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// Sink is a delivery.Sink.
type Sink struct {
	Invoker *invoker.Invoker
	Now     func() time.Time
}

// Policy sends one event at a time, and gives up on an endpoint after three days.
func (Sink) Policy() delivery.Policy {
	return delivery.Policy{Batch: 1, Patience: 72 * time.Hour, Pause: func(failures int) time.Duration { return schedule[min(failures, len(schedule))-1] }}
}

// Send makes one request for each event.
func (s Sink) Send(ctx context.Context, to *connection.Target, events []event.Event) (int, error) {
	for i, e := range events {
		if err := s.post(ctx, to, e); err != nil {
			return i, err
		}
	}
	return len(events), nil
}

func (s Sink) post(ctx context.Context, to *connection.Target, e event.Event) error {
	address, err := url.Parse(to.Settings["url"])
	if err != nil {
		return &connection.Failure{Message: "the URL is not a web address"}
	}
	address.RawQuery = strings.ReplaceAll(address.RawQuery, " ", "%20") // as a browser does; it would break the request line
	envelope := delivery.EnvelopeOf(e)
	body, err := json.Marshal(envelope)
	if err != nil {
		return &delivery.RefusalError{Cause: "the event's data is not JSON", Final: true}
	}
	now := s.Now()
	id, timestamp := "evt_"+envelope.ID, strconv.FormatInt(now.Unix(), 10)
	var signatures []string
	for _, key := range to.SigningKeys(now) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	err = s.Invoker.Do(ctx, to, invoker.Request{
		Operation: "send " + e.Type + ", event " + envelope.ID, Method: http.MethodPost, Link: address, Push: true, Body: body,
		Header: http.Header{
			"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {strings.Join(signatures, " ")},
		},
		Read: func(invoker.Reply) error { return nil }, Explain: explain,
	})
	switch failure := connection.FailureOf(err); {
	case failure.Status == http.StatusGone:
		return delivery.ErrGone
	case blamesEvent(failure.Status):
		return &delivery.RefusalError{Cause: failure.Message, Final: failure.Status == http.StatusRequestEntityTooLarge}
	}
	return err
}

// blamesEvent reports whether a status is about what was sent. The other 4xx are about the address, the secret or the pace.
func blamesEvent(status int) bool {
	switch status {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

// explain quotes nothing of the reply, which could repeat the event or the address.
func explain(reply invoker.Reply, failure *connection.Failure) {
	why := "does not take requests; check the URL"
	switch status := reply.Status; {
	case status < http.StatusBadRequest:
		why = "redirects, and Busbar does not follow; check the URL"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		why = "denies access; check that it has the signing secret"
	case status == http.StatusGone:
		why = "is gone for good"
	case status == http.StatusRequestEntityTooLarge:
		why = "finds the event too large"
	case status == http.StatusTooManyRequests:
		why = "asks for fewer calls"
	case blamesEvent(status):
		why = "refused the event"
	case failure.Temporary:
		why = "has an outage"
	}
	failure.Message = fmt.Sprintf("the endpoint %s (HTTP %d)", why, reply.Status)
}
