package jms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
)

// Receive waits for the next message, until ctx ends. The session's [AckMode] says when it is
// acknowledged. A transacted session takes it into its own transaction, whatever ctx carries.
func (k *Consumer) Receive(ctx context.Context) (*Message, error) {
	return k.receive(ctx, nil)
}

// ReceiveNoWait is Receive, but fails with [ErrNoMessage] in place of waiting. It sees only what has
// been prefetched. With a prefetch of 0 it asks the broker, and so its answer is definite.
func (k *Consumer) ReceiveNoWait(ctx context.Context) (*Message, error) {
	ctx, cancel := k.conn.bounded(ctx)
	defer cancel()
	s := &k.subscription
	var asked bool
	var drained uint64
	return k.receive(ctx, func() error {
		switch {
		case k.window.base > 0 || k.blocked() || asked && s.drained != drained:
			return ErrNoMessage
		case !s.confirmed:
			return k.conn.downErr()
		case s.pull != promptPull:
			asked, drained = true, s.drained
			k.request(promptPull)
		}
		return nil
	})
}

func (k *Consumer) receive(ctx context.Context, enough func() error) (*Message, error) {
	k.conn.mu.Lock()
	defer k.conn.mu.Unlock()
	d, err := k.next(ctx, enough)
	if err != nil {
		return nil, err
	}
	switch mode := k.session.mode; {
	case mode.automatic():
		k.consume(d)
	case mode == Transacted:
		k.session.openTx().enlist(d)
		fallthrough
	default:
		d.park()
	}
	return &d.Message, nil
}

// next waits for one message, for a caller that is not [Consumer.Process].
func (k *Consumer) next(ctx context.Context, enough func() error) (*delivery, error) {
	c, w := k.conn, &k.window
	if w.returned != 0 {
		k.observe(c.now()-w.returned, 1)
		w.returned = 0
	}
	t := k.buffer.newTaker()
	defer k.buffer.recycle(t)
	defer k.passOn()
	if err := k.await(ctx, t, 1, enough); err != nil {
		if ctx.Err() != nil && c.main.link == nil {
			err = c.explain(err)
		}
		return nil, fmt.Errorf("receive from %.200s: %w", k.dest, err)
	}
	d := t.deliveries[0]
	d.received, d.batched, w.returned = true, false, max(c.now(), 1)
	return d, nil
}

// ReceiveOne subscribes to dest, waits until ctx ends for one message, and keeps no other from other
// consumers. If accept is not nil it sees the message first, and an error from it leaves the message
// on the broker. The message is then acknowledged, or joins the transaction in ctx.
func (c *Connection) ReceiveOne(ctx context.Context, dest Destination, cfg ConsumerConfig, accept func(*Message) error) (*Message, error) {
	tx := c.Tx(ctx)
	s, err := c.fetchSession(tx, cfg.Durable != "")
	if err != nil {
		return nil, fmt.Errorf("receive from %.200s: %w", dest, err)
	}
	var k *Consumer
	var enlisted bool
	defer func() { // the message is the caller's by now, and a close that fails can only repeat it
		if tx == nil {
			_ = s.Close(ctx)
		} else if k != nil && !enlisted {
			_ = k.Close(ctx)
		}
	}()
	if k, err = s.newConsumer(ctx, dest, cfg, fetching); err != nil {
		return nil, err
	}
	c.mu.Lock()
	d, err := k.next(ctx, nil)
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if accept != nil {
		if err := accept(&d.Message); err != nil {
			return nil, err
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case tx != nil && tx.ended:
		return nil, fmt.Errorf("receive from %.200s: %w", dest, errTxEnded)
	case tx != nil:
		tx.enlist(d)
		enlisted = true
	case d.state == handed:
		k.consume(d)
	}
	return &d.Message, nil
}

// fetchSession returns the session for one call of ReceiveOne in tx, which may be nil.
func (c *Connection) fetchSession(tx *Tx, durable bool) (*Session, error) {
	if tx == nil {
		return c.newSession(AutoAck), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if tx.ended {
		return nil, errTxEnded
	}
	if tx.receivers == nil {
		tx.receivers = c.newSession(Transacted)
		if tx.channel != nil {
			tx.receivers.use(tx.channel)
		}
	}
	_, err := tx.receivers.channelFor(durable)
	return tx.receivers, err
}

var errBrowsed = errors.New("the browse has ended")

// Browse yields the messages on a queue that match selector, which may be empty, and consumes none.
// An error is the last thing that it yields.
func (c *Connection) Browse(ctx context.Context, queue Destination, selector string) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		s := c.newSession(AutoAck)
		defer s.Close(ctx) // a browser holds nothing, so this cannot lose anything
		k, err := s.newBrowser(ctx, queue, selector)
		for err == nil {
			var msg *Message
			msg, err = k.receive(ctx, func() error {
				if k.subscription.drained > 0 {
					return errBrowsed
				}
				return nil
			})
			if err == nil && !yield(msg, nil) {
				return
			}
		}
		if !errors.Is(err, errBrowsed) {
			yield(nil, err)
		}
	}
}

func (s *Session) newBrowser(ctx context.Context, queue Destination, selector string) (*Consumer, error) {
	if err := queue.validate(); err != nil || !queue.IsQueue() {
		return nil, fmt.Errorf("browse %.200s: %w", queue, cmp.Or(err, errors.New("only a queue can be browsed")))
	}
	ctx, cancel := s.conn.bounded(ctx)
	defer cancel()
	return s.newConsumer(ctx, queue, ConsumerConfig{Selector: selector}, browsing)
}
