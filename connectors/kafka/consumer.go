package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
)

const (
	// pollRecords bounds the work for which a rebalance waits, and what is done twice after a crash.
	pollRecords = 20
	// leaveWithin is how long a consumer that stops tries to commit and to leave its group.
	leaveWithin = 3 * time.Second
	// quietFor is how long a consumer must wait for records without an error to count as working.
	quietFor = 30 * time.Second
)

// consumer feeds one agent from one topic. Its producer writes the dead letters.
type consumer struct {
	*producer
	deliveries    *delivery.Service
	agent         delivery.Agent
	source, group string

	failures int  // in a row
	working  bool // as it has last reported
}

func (c *consumer) run(ctx context.Context) {
	defer c.close()
	for c.backOff(ctx, c.session(ctx)) {
	}
}

// backOff waits after a failure, and reports whether to go on. A second in a row shows in the binding's health.
func (c *consumer) backOff(ctx context.Context, cause error) bool {
	if c.failures++; c.failures > 1 && ctx.Err() == nil {
		c.report(ctx, connection.Explain(ctx, c.log, c.target.ID, cause).Message)
	}
	return wait(ctx, pause(c.failures))
}

func (c *consumer) report(ctx context.Context, cause string) {
	err := c.deliveries.NoteReading(ctx, c.target.ID, c.agent.Name, cause)
	if c.working = cause == "" && err == nil; err != nil && ctx.Err() == nil {
		c.log.ErrorContext(ctx, "a Kafka binding's health cannot be stored", "error", err)
	}
}

// session reads until something fails, which it leaves in the call log. The next one begins at the committed offsets.
func (c *consumer) session(ctx context.Context) error {
	operation := "consume " + c.source
	err := c.converse(ctx, operation, func(ctx context.Context) (string, error) {
		defer c.close()
		_, err := c.route(ctx, c.agent.Topic)
		return "joining the group " + c.group, err
	})
	if err != nil {
		return err
	}
	if err = c.read(ctx); ctx.Err() != nil {
		return err
	}
	return c.converse(ctx, operation, func(context.Context) (string, error) { return "", err })
}

// poll returns nothing after a quiet while.
func poll(ctx context.Context, client *kgo.Client) kgo.Fetches {
	quiet, cancel := context.WithTimeout(ctx, quietFor)
	defer cancel()
	fetches := client.PollRecords(quiet, pollRecords)
	if fetches.NumRecords() == 0 && quiet.Err() != nil && ctx.Err() == nil && errors.Is(fetches.Err(), context.DeadlineExceeded) {
		return nil
	}
	return fetches
}

func (c *consumer) read(ctx context.Context) error {
	// The client outlives ctx by a moment, so that what is done is not done again and the group need not wait for a timeout.
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(leaveWithin, cancel) })()
	options := []kgo.Opt{
		kgo.WithContext(lingering), kgo.ConsumerGroup(c.group), kgo.ConsumeTopics(c.source), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(4 << 20), kgo.MaxDecompressBatchBytes(2 * highestLimit),
	}
	if c.customize.Consumer != nil {
		options = append(options, c.customize.Consumer(c.agent.Topic, c.target.Connection)...)
	}
	client, err := c.client(options...)
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()
	for {
		fetches := poll(ctx, client)
		records, done := fetches.Records(), 0
		for ; done < len(records); done++ {
			if err = c.take(ctx, records[done]); err != nil {
				break
			}
		}
		if done > 0 {
			err = errors.Join(err, client.CommitRecords(lingering, records[:done]...))
		}
		if err = errors.Join(err, fetches.Err()); err != nil {
			return err
		}
		client.AllowRebalance()
		if c.failures = 0; !c.working {
			c.report(ctx, "")
		}
	}
}

// take returns nil once a record's work or its dead letter is safe.
func (c *consumer) take(ctx context.Context, r *kgo.Record) error {
	record := delivery.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp, Key: r.Key, Value: r.Value}
	var kind, origin string
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, delivery.Header{Name: h.Key, Value: h.Value})
		switch h.Key {
		case typeHeader:
			kind = string(h.Value)
		case originHeader:
			origin = string(h.Value)
		}
	}
	// An agent of one type has the tenant's own events from the log, and shares its topic with other types.
	if c.agent.Type != "" && kind != "" && (kind != c.agent.Type || origin == string(c.origin)) {
		return nil
	}
	letter, err := c.deliveries.Consume(ctx, c.target, c.agent, record)
	if err != nil && ctx.Err() == nil {
		return new(connection.Explain(ctx, c.log, c.target.ID, err))
	} else if err != nil || letter == nil {
		return err
	}
	// Only the writing is tried again: a new session would run the agent again too.
	for {
		err := c.converse(ctx, "dead letter", func(ctx context.Context) (string, error) { return c.bury(ctx, r, letter) })
		if err == nil {
			return nil
		}
		if c.close(); !c.backOff(ctx, err) {
			return ctx.Err()
		}
	}
}

// bury writes a record to its dead-letter topic. If it does not fit, a note does: the stored dead letter is whole.
func (c *consumer) bury(ctx context.Context, r *kgo.Record, letter *delivery.DeadLetter) (summary string, err error) {
	cause := letter.Headers()
	cause["dlt-original-partition"], cause["dlt-original-offset"] = strconv.Itoa(int(r.Partition)), strconv.FormatInt(r.Offset, 10)
	own := slices.DeleteFunc(slices.Clone(r.Headers), func(h kgo.RecordHeader) bool { return strings.HasPrefix(h.Key, "dlt-") })
	omitting := func(headers []kgo.RecordHeader, what string) []kgo.RecordHeader {
		return append(withHeaders(headers, cause), kgo.RecordHeader{Key: "dlt-omitted", Value: []byte(what)})
	}
	for _, form := range []kgo.Record{
		{Key: r.Key, Value: r.Value, Headers: withHeaders(own, cause)},
		{Key: r.Key, Value: []byte{}, Headers: omitting(own, "value")},
		{Value: []byte{}, Headers: omitting(nil, "key, value, headers")},
	} {
		b := batch{records: []outgoing{{Record: form}}}
		if err = c.address(ctx, &b.records[0], c.agent.Topic+delivery.DeadLetterSuffix); err == nil {
			_, err = b.write(ctx)
		}
		if _, refused := errors.AsType[*delivery.RefusalError](err); !refused && !rejected(err) {
			break
		}
	}
	return fmt.Sprintf("offset %d of %s", r.Offset, r.Topic), err
}
