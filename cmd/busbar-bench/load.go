package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	clients  = 64
	gateways = 100
	quarter  = 15 * time.Minute
)

var firstDay = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// shape is how devices' readings are packed into requests. Request n holds some devices, each with some quarter hours.
type shape struct{ devices, perRequest, quarters int }

// round is the number of requests that bring every device's next readings.
func (s shape) round() int64 { return int64(s.devices / s.perRequest) }

func (s shape) readings() int64 { return int64(s.perRequest * s.quarters) }

// wh is a reading that looks random: up to 2 kWh.
func wh(device, quarter int64) int64 { return (device*7919 + quarter*quarter*104729 + quarter) % 2000 }

// each visits the readings of request n.
func (s shape) each(n int64, visit func(device, quarter int64, first, last bool)) {
	for i := range s.readings() {
		within := i % int64(s.quarters)
		visit(n%s.round()*int64(s.perRequest)+i/int64(s.quarters), n/s.round()*int64(s.quarters)+within, within == 0, within == int64(s.quarters)-1)
	}
}

// clock spares the generator, which shares the cores with what it measures, the formatting of times.
var clock = func() (times [96]string) {
	for i := range times {
		times[i] = firstDay.Add(time.Duration(i) * quarter).Format("T15:04:05Z")
	}
	return times
}()

func (s shape) body(b []byte, n int64) []byte {
	b = append(b, '[')
	day, date := int64(-1), ""
	s.each(n, func(device, q int64, first, last bool) {
		if first {
			b = strconv.AppendInt(append(b, `{"source":"gateway-`...), device/100%gateways, 10)
			b = strconv.AppendInt(append(b, `","device":"meter-`...), device, 10)
			b = append(b, `","quantity":"active_energy","unit":"kWh","kind":"interval","resolution":"PT15M","values":[`...)
		}
		if q/96 != day {
			day, date = q/96, firstDay.AddDate(0, 0, int(q/96)).Format(time.DateOnly)
		}
		v := wh(device, q)
		b = append(append(append(append(b, `{"ts":"`...), date...), clock[q%96]...), `","v":`...)
		b = append(b, byte('0'+v/1000), '.', byte('0'+v/100%10), byte('0'+v/10%10), byte('0'+v%10), '}', ',') //nolint:gosec // digits
		if last {
			b = append(b[:len(b)-1], "]},"...)
		}
	})
	return append(b[:len(b)-1], ']')
}

// load sends requests from a number on, until more says no or one fails.
func (s shape) load(ctx context.Context, url, key string, from int64, more func(n int64) bool, acknowledged func(n int64)) error {
	var next atomic.Int64
	next.Store(from)
	var group errgroup.Group
	for range clients {
		group.Go(func() error {
			var body []byte
			for n := next.Add(1) - 1; more(n); n = next.Add(1) - 1 {
				body = s.body(body[:0], n)
				status, err := send(ctx, http.MethodPost, url+"/trends", key, body)
				for ; status == http.StatusTooManyRequests; status, err = send(ctx, http.MethodPost, url+"/trends", key, body) {
					time.Sleep(time.Second)
				}
				if status != http.StatusAccepted {
					return errors.Join(fmt.Errorf("request %d got status %d", n, status), err)
				}
				acknowledged(n)
			}
			return nil
		})
	}
	return group.Wait()
}
