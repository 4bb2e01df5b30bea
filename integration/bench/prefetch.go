package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

const memoryTargetMiB = 100

// prefetch shows that the default prefetch bounds a consumer's memory, and shares out a backlog.
func prefetch(ctx context.Context, s settings) error {
	broker, err := newReferee(ctx, servers.ActiveMQ{FullJIT: true}, "tcp")
	if err != nil {
		return err
	}
	defer broker.Close()
	for _, b := range []backlog{
		{count: s.depth, size: s.size},
		{count: s.depth/1000 + 1, size: 1 << 20},
		{count: s.depth/1000 + 1, size: 1 << 20, work: 10 * time.Millisecond},
	} {
		got, err := b.drain(ctx, broker, s.transport, 1)
		if err != nil {
			return err
		}
		fmt.Printf("%d messages of %d bytes, handlers of %v: drained in %.1f s, at a peak of %.0f MiB resident (target: under %d)\n",
			b.count, b.size, b.work, got[0].Wall.Seconds(), got[0].PeakMiB, memoryTargetMiB)
	}

	const processes = 4
	b := backlog{count: min(s.depth/10, 400), size: s.size, work: 100 * time.Millisecond}
	got, err := b.drain(ctx, broker, s.transport, processes)
	if err != nil {
		return err
	}
	var shares []int
	var longest time.Duration
	for _, c := range got {
		shares, longest = append(shares, c.Handled), max(longest, c.Wall)
	}
	slices.Sort(shares)
	fmt.Printf("%d waiting messages, %d processes with handlers of %v: they took %v, in %.1f s (ideal: %d each, in %.1f s)\n",
		b.count, processes, b.work, shares, longest.Seconds(), b.count/processes, b.work.Seconds()*float64(b.count)/processes)
	return nil
}

type backlog struct {
	count, size int
	work        time.Duration
}

// drain fills a queue, and then has some new processes empty it.
func (b backlog) drain(ctx context.Context, broker referee, scheme string, processes int) ([]consumed, error) {
	args := childArgs{Address: broker.URL(scheme), Queue: "backlog", Count: b.count, Work: b.work}
	if err := broker.fill(ctx, jms.Queue(args.Queue), make([]byte, b.size), b.count); err != nil {
		return nil, err
	}
	results := make([]consumed, processes)
	var children errgroup.Group
	for i := range results {
		children.Go(func() error {
			child, err := startChild()
			if err != nil {
				return err
			}
			return errors.Join(child.Call(ctx, "consume", args, &results[i]), child.Close())
		})
	}
	if err := children.Wait(); err != nil {
		return nil, err
	}
	handled := 0
	for _, r := range results {
		handled += r.Handled
	}
	if handled != b.count {
		return nil, fmt.Errorf("%d messages were handled, not %d", handled, b.count)
	}
	return results, broker.expect(ctx, queues(args.Queue), 0)
}

// consumed is what one process reports of its part in a backlog.
type consumed struct {
	Handled int
	Wall    time.Duration // until its last message
	PeakMiB float64
}

// consume runs a listener with default settings until it has had Count messages, or a long wait.
func consume(ctx context.Context, a childArgs) (consumed, error) {
	const idleLimit = 5 * time.Second
	conn, err := gojms.Connect(ctx, a.Address)
	if err != nil {
		return consumed{}, err
	}
	defer conn.Close(ctx)
	var handled, latest atomic.Int64
	start, c := time.Now(), listener.New(conn)
	listener.Handle(c, jms.Queue(a.Queue), func(context.Context, []byte) error {
		time.Sleep(a.Work)
		handled.Add(1)
		latest.Store(int64(time.Since(start)))
		return nil
	})
	err = whileListening(ctx, c, func(context.Context) error {
		for int(handled.Load()) < a.Count && time.Since(start)-time.Duration(latest.Load()) < idleLimit {
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	})
	peak, peakErr := peakMiB()
	return consumed{int(handled.Load()), time.Duration(latest.Load()), peak}, errors.Join(err, peakErr)
}

// peakMiB returns the most memory that this process has had resident. Getrusage would count its parent's.
func peakMiB() (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(field, &kib)
	return kib / 1024, err
}
