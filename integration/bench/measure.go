package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// A trial is a job that a Go client is running.
type trial struct {
	job
	pending   *countdown
	latencies []time.Duration
}

func newTrial(j job) *trial {
	return &trial{job: j, pending: newCountdown(j.Count), latencies: make([]time.Duration, j.Count)}
}

// measure times work.
func (t *trial) measure(ctx context.Context, work func(context.Context) error) (times, error) {
	start, startCPU := time.Now(), processCPU()
	err := work(ctx)
	wall, cpu := time.Since(start), processCPU()-startCPU
	slices.Sort(t.latencies)
	return times{Wall: wall, CPU: cpu, P99: t.latencies[t.Count*99/100]}, err
}

// labelled marks a client's goroutines in the CPU profile, which sets them apart from the referee's.
func labelled(name string, c client) client {
	return func(ctx context.Context, j job) (t times, err error) {
		pprof.Do(ctx, pprof.Labels("measured", name), func(ctx context.Context) { t, err = c(ctx, j) })
		return t, err
	}
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// inParallel makes Count calls, spread over the workers, and times each.
func (t *trial) inParallel(ctx context.Context, call func(ctx context.Context, i int) error) error {
	var taken atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range t.Workers {
		workers.Go(func() error {
			for n := int(taken.Add(1)); n <= t.Count; n = int(taken.Add(1)) {
				start := time.Now()
				if err := call(ctx, n-1); err != nil {
					return err
				}
				t.latencies[n-1] = time.Since(start)
			}
			return nil
		})
	}
	return workers.Wait()
}

func sameLength(got, want int) error {
	if got != want {
		return fmt.Errorf("a body of length %d, not %d", got, want)
	}
	return nil
}

// A countdown waits for a number of events, or for the first of them that fails.
type countdown struct {
	left   atomic.Int64
	result chan error
}

func newCountdown(events int) *countdown {
	c := &countdown{result: make(chan error, 1)}
	c.left.Store(int64(events))
	return c
}

func (c *countdown) done(err error) {
	if c.left.Add(-1) == 0 || err != nil {
		select {
		case c.result <- err:
		default:
		}
	}
}

func (c *countdown) wait(ctx context.Context) error {
	select {
	case err := <-c.result:
		return err
	case <-ctx.Done():
		return fmt.Errorf("still waiting for %d messages: %w", c.left.Load(), ctx.Err())
	}
}
