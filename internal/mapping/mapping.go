// Package mapping runs jq programs that turn a provider's JSON into ours. A
// program sees only its input: no environment, file or module.
package mapping

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/itchyny/gojq"

	"github.com/busbar-energy/busbar/internal/fault"
)

// The limits of one run.
const (
	MaxInput   = 16 << 20
	maxOutput  = 32 << 20
	maxResults = 200_000
	maxTime    = 5 * time.Second
	maxGrowth  = 768 << 20 // of the process's heap
)

func compile(program string) (*gojq.Code, error) {
	query, err := gojq.Parse(program)
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query, gojq.WithVariables([]string{"$settings"}))
}

// Check returns what is wrong with a program.
func Check(program string) error {
	_, err := compile(program)
	return err
}

// Run applies a program to a JSON document and reads each result as a T. Numbers keep their digits. Every error is an Invalid fault.
func Run[T any](ctx context.Context, program string, document []byte) ([]T, error) {
	return RunWith[T](ctx, program, document, nil)
}

// RunWith is Run with values that the program sees as $settings.
func RunWith[T any](ctx context.Context, program string, document []byte, settings map[string]string) (results []T, err error) {
	code, err := compile(program)
	if err != nil {
		return nil, invalid("the mapping is faulty: %v", err)
	}
	if len(document) > MaxInput {
		return nil, invalid("it is larger than the %d MiB that a mapping takes", MaxInput>>20)
	}
	var input any
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(document, []byte("\uFEFF"))))
	decoder.UseNumber()
	if err := decoder.Decode(&input); err != nil {
		return nil, invalid("it is not JSON: %v", err)
	}

	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("it ran longer than %s", maxTime))
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go watchHeap(ctx, stop)

	room, variable := maxOutput, map[string]any{}
	for name, value := range settings {
		variable[name] = value
	}
	for outputs := code.RunWithContext(ctx, input, variable); ; {
		output, more := outputs.Next()
		if !more {
			return results, nil
		}
		if err, failed := output.(error); failed {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return nil, invalid("the mapping failed: %.300s", err)
		}
		if len(results) == maxResults || !fits(output, &room, 0) {
			return nil, invalid("the mapping gives more than %d results or %d MiB", maxResults, maxOutput>>20)
		}
		var result T
		text, err := gojq.Marshal(output)
		if err = errors.Join(err, json.Unmarshal(text, &result)); err != nil {
			return nil, invalid("result %d of the mapping, %.120s, has the wrong shape", len(results)+1, text)
		}
		results = append(results, result)
	}
}

func invalid(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

// fits takes a value's size off room before it is written out: shared parts can make it far larger than its memory.
func fits(value any, room *int, depth int) bool {
	*room -= 8
	switch v := value.(type) {
	case string:
		*room -= len(v)
	case []any:
		for _, item := range v {
			if !fits(item, room, depth+1) {
				return false
			}
		}
	case map[string]any:
		for key, item := range v {
			if *room -= len(key); !fits(item, room, depth+1) {
				return false
			}
		}
	}
	return *room >= 0 && depth < 64
}

// watchHeap stops a program that eats memory faster than the time limit would. gojq has no limit of its own.
func watchHeap(ctx context.Context, stop context.CancelCauseFunc) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	limit := sample[0].Value.Uint64() + maxGrowth
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Millisecond):
		}
		if metrics.Read(sample); sample[0].Value.Uint64() > limit {
			stop(errors.New("it uses too much memory"))
		}
	}
}
