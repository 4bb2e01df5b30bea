package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

// mqtestScale measures how soon mqtest is ready, and how the time for a message changes when a
// queue's depth or the number of connections grows tenfold.
func mqtestScale(ctx context.Context, s settings) error {
	starts := make([]float64, 20*s.rounds)
	for i := range starts {
		took, err := firstMessage(ctx)
		if err != nil {
			return err
		}
		starts[i] = micros(took) / 1000
	}
	fmt.Printf("Start to first message, embedded: %.2f ms, the median of %d; the very first took %.2f ms\n",
		median(starts), len(starts), starts[0])

	body := make([]byte, s.size)
	err := tenfold(ctx, s, "messages queued", s.depth, func(broker referee, depth int) (float64, error) {
		return fillAndDrain(ctx, broker, body, depth)
	})
	if err != nil {
		return err
	}
	return tenfold(ctx, s, "connections", s.connections, func(broker referee, connections int) (float64, error) {
		return spread(ctx, broker, body, connections, max(s.depth/10/s.connections, 1)*s.connections)
	})
}

// tenfold prints the median cost at a tenth of n and at n. Each round has a new broker process.
func tenfold(ctx context.Context, s settings, what string, n int, cost func(referee, int) (float64, error)) error {
	costs := map[int][]float64{}
	for range s.rounds {
		for _, n := range []int{n / 10, n} {
			broker, err := newReferee(ctx, servers.MQTest{}, "tcp")
			if err != nil {
				return err
			}
			c, err := cost(broker, n)
			if err := errors.Join(err, broker.Close()); err != nil {
				return fmt.Errorf("%d %s: %w", n, what, err)
			}
			costs[n] = append(costs[n], c)
		}
	}
	few, many := median(costs[n/10]), median(costs[n])
	fmt.Printf("Time for a message of %d bytes: %.2f µs with %d %s, %.2f µs with %d: %.2fx\n",
		s.size, few, n/10, what, many, n, many/few)
	return nil
}

// firstMessage times starting a broker, connecting, sending and receiving.
func firstMessage(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	broker, err := mqtest.New(ctx)
	if err != nil {
		return 0, err
	}
	defer broker.Stop() //nolint:errcheck // it holds nothing
	conn, err := gojms.Connect(ctx, broker.URL())
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	t, queue := template.New(conn), jms.Queue("first")
	if err := t.Send(ctx, queue, "hello"); err != nil {
		return 0, err
	}
	_, err = template.Receive[string](ctx, t, queue)
	return time.Since(start), err
}

// fillAndDrain returns the microseconds that a message takes on and off a queue that grows to depth.
func fillAndDrain(ctx context.Context, broker referee, body []byte, depth int) (float64, error) {
	start, queue := time.Now(), jms.Queue("deep")
	if err := broker.fill(ctx, queue, body, depth); err != nil {
		return 0, err
	}
	err := broker.expect(ctx, []jms.Destination{queue}, depth)
	return micros(time.Since(start)) / float64(depth), err
}

// spread returns the microseconds that a message takes when count of them are shared out among
// connections, each of which sends to a queue of its own, one call at a time, and listens on it.
func spread(ctx context.Context, broker referee, body []byte, connections, count int) (float64, error) {
	pending := newCountdown(count)
	senders := map[jms.Destination]*template.Template{}
	for i := range connections {
		conn, err := gojms.Connect(ctx, broker.URL("tcp"))
		if err != nil {
			return 0, err
		}
		defer conn.Close(ctx)
		queue, c := jms.Queue(fmt.Sprint("spread.", i)), listener.New(conn)
		senders[queue] = template.New(conn)
		if err := senders[queue].Send(ctx, queue, []byte{}); err != nil { // so that no dial is timed
			return 0, err
		}
		listener.Handle(c, queue, func(_ context.Context, got []byte) error {
			if len(got) > 0 {
				pending.done(nil)
			}
			return nil
		})
		if err := c.Start(ctx); err != nil {
			return 0, err
		}
		defer c.Stop(ctx) //nolint:errcheck // the messages have been counted by then
	}

	start := time.Now()
	var all errgroup.Group
	for queue, t := range senders {
		all.Go(func() (err error) {
			for i := 0; i < count/connections && err == nil; i++ {
				err = t.Send(ctx, queue, body)
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return 0, err
	}
	err := pending.wait(ctx)
	return micros(time.Since(start)) / float64(count), err
}
