package jms

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Send sends msg and returns nil once the broker has it, on disk if it is persistent. An error
// matches [ErrNotSent], [ErrRefused] or [ErrOutcomeUnknown]. Sends that wait at the same moment
// share one of the broker's disk syncs, and each still gets its own answer.
//
// Like every way to send, it joins the transaction in ctx if there is one: see [Tx].
func (c *Connection) Send(ctx context.Context, dest Destination, msg *Message) error {
	return c.send(ctx, dest, manner{unconfirmed: c.cfg.Unconfirmed}, msg)
}

// SendConfirmed is [Connection.Send], but waits for the broker even under [Config.Unconfirmed].
func (c *Connection) SendConfirmed(ctx context.Context, dest Destination, msg *Message) error {
	return c.send(ctx, dest, manner{}, msg)
}

// SendUnconfirmed queues msg and returns without the broker's answer, so a crash or a refusal can
// lose the message. It waits only for a link, and for room in the send window.
func (c *Connection) SendUnconfirmed(ctx context.Context, dest Destination, msg *Message) error {
	return c.send(ctx, dest, manner{unconfirmed: true}, msg)
}

// SendAsync queues a copy of msg, and waits only for room in the destination's send window; ctx
// bounds that wait alone. Messages to one destination arrive in the order of the calls.
//
// If it returns nil, done is called exactly once, with what [Connection.Send] would have returned.
// Callbacks run one at a time. They may send, but must not wait for Flush or Close, which wait for
// them. With a nil done, a failure is returned by the next Flush or Close.
func (c *Connection) SendAsync(ctx context.Context, dest Destination, msg *Message, done func(error)) error {
	return c.send(ctx, dest, manner{async: true, callback: done}, msg)
}

// SendBatch sends all of msgs or none, and otherwise behaves as [Connection.Send].
func (c *Connection) SendBatch(ctx context.Context, dest Destination, msgs []*Message) error {
	if len(msgs) == 0 {
		return nil
	}
	return c.send(ctx, dest, manner{atomic: true}, msgs...)
}

func (c *Connection) send(ctx context.Context, dest Destination, how manner, msgs ...*Message) error {
	j := c.newJob()
	j.manner, j.dest, j.queued = how, dest.bare(), time.Now()
	j.sends = slices.Grow(j.sends, len(msgs))
	for i, msg := range msgs {
		o := j.newOutgoing()
		err := c.snapshot(o, dest, msg, j.queued)
		if err != nil && j.atomic {
			err = fmt.Errorf("message %d of %d: %w", i+1, len(msgs), err)
		}
		if err != nil {
			return j.failure(err)
		}
		j.sends = append(j.sends, o)
		j.size += o.size
	}
	tx := c.Tx(ctx)

	c.mu.Lock()
	if err := c.admit(ctx, j, tx); err != nil {
		c.mu.Unlock()
		return j.failure(err)
	}
	if tx != nil || j.windowed() {
		c.mu.Unlock()
		if tx != nil {
			j.letGo()
		}
		return nil
	}
	return c.sends.run(ctx, j)
}

// admit checks j, and hands it over unless its caller is to wait for the answer.
func (c *Connection) admit(ctx context.Context, j *job, tx *Tx) error {
	if err := contextErr(ctx); err != nil {
		return err
	}
	if j.unconfirmed && tx == nil && c.main.link == nil { // nil must not mean "kept until a broker turns up"
		bounded, cancel := c.bounded(ctx)
		defer cancel()
		if _, err := c.await(bounded, c.main); err != nil {
			return err
		}
	}
	for _, o := range j.sends {
		if err := c.vet(ctx, o); err != nil {
			return err
		}
		c.notePublication(&o.Envelope)
	}
	switch err := c.unusable(); {
	case err != nil:
		return err
	case tx != nil:
		return tx.add(j)
	case j.windowed():
		return c.enterWindow(ctx, j)
	}
	return nil
}
