package jms

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gojms/gojms/internal/timeout"
)

// Consumer receives from a destination, through one subscription that any number of goroutines can
// share. It is safe for concurrent use, and subscribes again after a reconnect.
type Consumer struct {
	conn    *Connection
	session *Session
	channel *channel
	dest    Destination
	cfg     ConsumerConfig
	purpose purpose

	subscription subscription
	window       window
	buffer       buffer
	acks         dueAcks

	// first and last are the ends of the list of unsettled messages, in the order of delivery.
	first, last *delivery
	counts      [settled]int // of those messages, by state
	deliveries  uint64
	busy        int // calls of Process that are running their function
	totals      ConsumerStats

	established bool // has subscribed at least once
	closing     bool
	changed     signal // it has subscribed or ended or, while closing, a message has moved on
	err         error  // why it has ended
	done        chan struct{}
}

// purpose tells an ordinary consumer from those that the connection opens for one call.
type purpose uint8

const (
	consuming purpose = iota
	fetching          // one message
	browsing
)

var errConsumerClosed = fmt.Errorf("the consumer is %w", ErrClosed)

// NewConsumer subscribes to dest, and returns once the broker has agreed. ctx bounds only that.
func (s *Session) NewConsumer(ctx context.Context, dest Destination, cfg ConsumerConfig) (*Consumer, error) {
	ctx, cancel := s.conn.bounded(ctx)
	defer cancel()
	return s.newConsumer(ctx, dest, cfg, consuming)
}

func (s *Session) newConsumer(ctx context.Context, dest Destination, cfg ConsumerConfig, p purpose) (*Consumer, error) {
	c := s.conn
	cfg, err := cfg.resolved(dest, p, &c.cfg)
	k := &Consumer{conn: c, session: s, dest: dest.bare(), cfg: cfg, purpose: p, done: make(chan struct{})}
	if err == nil {
		c.mu.Lock()
		err = k.start(ctx)
		c.mu.Unlock()
	}
	if err != nil {
		return nil, k.subscribeErr(err)
	}
	return k, nil
}

func (k *Consumer) subscribeErr(err error) error {
	return fmt.Errorf("subscribe to %.200s: %w", k.dest, err)
}

func (k *Consumer) start(ctx context.Context) (err error) {
	c, s := k.conn, k.session
	if _, own := c.temps[k.dest]; k.dest.IsTemporary() && !own {
		return errForeignTemp
	}
	if s.closed {
		return errSessionClosed
	}
	if k.channel, err = s.channelFor(k.cfg.Durable != ""); err != nil {
		return err
	}
	if _, err := c.await(ctx, k.channel); err != nil {
		return err
	}
	if s.closed {
		return errSessionClosed
	}
	c.noLocal = c.noLocal || k.cfg.NoLocal
	s.consumers, k.channel.consumers[k] = append(s.consumers, k), struct{}{}
	for k.subscribe(); !k.established && k.err == nil; {
		if err := c.sleep(ctx, k.changed.next()); err != nil {
			k.shut(c.explain(err))
		}
	}
	return k.err
}

// volatile reports whether the broker forgets the consumer's messages along with its subscription.
func (k *Consumer) volatile() bool {
	return k.dest.IsTemporary() || k.dest.IsTopic() && k.cfg.Durable == ""
}

// report passes on an error that no call can return.
func (k *Consumer) report(err error) {
	if hook := k.cfg.OnError; hook != nil {
		k.conn.notices.add(func() { hook(err) })
	} else {
		k.conn.fault(err)
	}
}

// ConsumerStats is a snapshot of a consumer.
type ConsumerStats struct {
	// Subscribed is false while the consumer waits for a broker, and after it has ended.
	Subscribed bool
	// Prefetch is the present prefetch. Buffered messages wait for a worker or for their next attempt,
	// and those InProgress have been handed over and are not settled yet.
	Prefetch, Buffered, InProgress int
	// Failed counts attempts, and the others count messages, since the consumer was made.
	Consumed, Failed, DeadLettered, Expired uint64
}

// Stats returns the consumer's counts.
func (k *Consumer) Stats() ConsumerStats {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	s := k.totals
	s.Subscribed, s.Prefetch = k.subscription.confirmed, k.window.base
	s.Buffered = k.waiting() + k.counts[resting]
	s.InProgress = k.counts[handed] + k.counts[left] + k.counts[settling] + k.counts[stuck]
	return s
}

// Done returns a channel that is closed when the consumer has ended.
func (k *Consumer) Done() <-chan struct{} { return k.done }

// Err returns why the consumer has ended, or nil. It matches [ErrClosed] after a Close, and
// [ErrDisconnected] if the connection has given up.
func (k *Consumer) Err() error {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	return k.err
}

// Close hands over no more messages. It waits for running calls of [Consumer.Process] and their
// commits and dead letters, sends the acknowledgements that are due, and gives every other message
// back to the broker. If ctx ends first it does the last two at once and returns an error, and
// what is still running then settles nothing. It may be called again.
//
// If the session's open transaction holds messages of the consumer, the rest happens when that ends.
func (k *Consumer) Close(ctx context.Context) error {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	k.stopIntake()
	if tx := k.session.tx; tx != nil && k.busy == 0 && k.counts[handed] > 0 {
		tx.hooks = append(tx.hooks, func(error) { _ = k.Close(context.WithoutCancel(ctx)) }) // the outcome stands
		return nil
	}
	if err := k.finishWork(ctx); err != nil {
		return fmt.Errorf("close the consumer of %.200s: %w", k.dest, err)
	}
	return nil
}

func (k *Consumer) stopIntake() {
	k.closing = true
	k.buffer.wakeAll()
}

func (k *Consumer) finishWork(ctx context.Context) (err error) {
	c := k.conn
	for err == nil && k.err == nil && k.busy > 0 {
		if err = c.sleep(ctx, k.changed.next()); err != nil {
			err = fmt.Errorf("%d handlers are still running: %w", k.busy, err)
		}
	}
	ctx, cancel := timeout.Default(ctx, c.cfg.CloseTimeout)
	defer cancel()
	for err == nil && k.counts[settling] > 0 {
		if err = c.sleep(ctx, k.changed.next()); err != nil {
			err = fmt.Errorf("%d messages await a commit or dead letter: %w", k.counts[settling], c.explain(err))
		}
	}
	l := k.subscription.link
	answer := k.shut(errConsumerClosed)
	if err == nil && answer != nil {
		if err = l.wait(ctx, answer); errors.Is(err, ErrDisconnected) {
			return nil // the broker has the messages back
		}
	}
	return err
}

// shut ends the consumer at once. It returns what [Consumer.unsubscribe] does.
func (k *Consumer) shut(cause error) <-chan error {
	if k.err != nil {
		return nil
	}
	k.err = cause
	k.stopIntake()
	answer := k.unsubscribe()
	k.discard()
	stop(k.subscription.retry, k.acks.timer, k.buffer.ripening)
	k.session.consumers = slices.DeleteFunc(k.session.consumers, func(other *Consumer) bool { return other == k })
	delete(k.channel.consumers, k)
	close(k.done)
	k.changed.broadcast()
	return answer
}

func stop(timers ...*time.Timer) {
	for _, t := range timers {
		if t != nil {
			t.Stop()
		}
	}
}
