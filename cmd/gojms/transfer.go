package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

const (
	// maxUnsettled bounds the messages on their way, and so those that a crash repeats.
	maxUnsettled = 1000
	// maxHeld bounds the bytes of the messages that stay, which can only be given back at the end.
	maxHeld = 256 << 20
	// settleWait bounds the wait for the messages on their way, once a transfer has been stopped.
	settleWait = 15 * time.Second
)

// transfer takes messages and sends them on. It is purge, move, dlq retry and bridge.
//
// Sends are pipelined in the source's order. A message is acknowledged only after its copy has been
// confirmed, so that whatever ends the process leaves it on one side or on both.
type transfer struct {
	from, to *jms.Connection
	source   *source
	route    func(*jms.Message) (fate, error)
	// follow keeps it running. Otherwise it ends with the messages that were there when it began.
	follow bool

	done, unacknowledged atomic.Int64

	consumer *jms.Consumer
	backlog  backlog
	loop     loopCheck
	held     int           // bytes
	kept     int           // messages of the backlog that stay
	slots    chan struct{} // one for each message on its way
	fail     context.CancelCauseFunc
}

// fate is what becomes of a message. By default it is deleted.
type fate struct {
	// copy, if not nil, is sent first.
	copy *jms.Message
	to   jms.Destination
	// keep leaves it where it is, and so does skip, which also leaves it out of the source's count.
	keep, skip bool
}

// forward returns the fate of a message that goes to dest as it is. It keeps its id, so that
// a consumer can tell a repeat.
func forward(m *jms.Message, dest jms.Destination) (fate, error) {
	e, err := m.Envelope()
	if causeOf(m) != "" {
		e.Destination = jms.Destination{} // then a send keeps the original one, which dlq retry needs
	}
	return fate{copy: jms.NewMessage(e), to: dest}, err
}

// report runs the transfer, shows its progress, and says how far it got.
func (t *transfer) report(ctx context.Context, cmd *cobra.Command, verb string) error {
	stop := showProgress(cmd, verb, &t.done)
	err := t.run(ctx)
	stop()
	fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n", verb, messages(t.done.Load()))
	if n := t.unacknowledged.Load(); n > 0 {
		cmd.PrintErrf("gojms: %s could not be acknowledged, and may be repeated\n", messages(n))
	}
	return err
}

func (t *transfer) run(ctx context.Context) (err error) {
	taking, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t.fail, t.slots = fail, make(chan struct{}, maxUnsettled)
	t.backlog.begin()
	if t.consumer, err = t.source.subscribe(ctx, t.from, jms.IndividualAck); err != nil {
		return err
	}
	err = t.takeAll(taking)
	if errors.Is(err, errBacklogTaken) || err == nil {
		err = t.settled(taking)
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleWait)
	defer cancel()
	if t.settled(ending) != nil && t.to != nil {
		_ = t.to.Close(ending) // fails the sends, whose messages then stay
	}
	_ = t.settled(context.WithoutCancel(ctx)) // it fails only with its context
	if cause := context.Cause(taking); cause != nil && !errors.Is(cause, context.Cause(ctx)) {
		return cause // a send has failed
	}
	return err
}

func (t *transfer) takeAll(ctx context.Context) error {
	for taken := int64(0); !t.source.reached(taken); {
		m, err := t.next(ctx)
		if err != nil {
			return err
		}
		f, err := t.route(m)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", m, err)
		case f.keep || f.skip:
			t.kept++
			err = t.hold(m)
		default:
			err = t.pass(ctx, m, f)
		}
		if err != nil {
			return err
		}
		if !f.skip {
			taken++
		}
	}
	return nil
}

func (t *transfer) next(ctx context.Context) (*jms.Message, error) {
	if !t.follow {
		return t.nextOfBacklog(ctx)
	}
	m, err := t.consumer.Receive(ctx)
	if err == nil && t.loop.closedBy(m) {
		return nil, errors.New("the bridge's own messages come back to it: its target leads to its source")
	}
	return m, err
}

// hold leaves m unacknowledged, so that it goes back when the connection closes.
func (t *transfer) hold(m *jms.Message) error {
	const overhead = 2 << 10
	if t.held += overhead + bodySize(m); t.held > maxHeld {
		return codedError{exitIncomplete, fmt.Errorf("stopped early: the messages that stay on %s take over %d MiB", t.source.dest, maxHeld>>20)}
	}
	return nil
}

// pass starts to send m's copy, if it has one, and then to acknowledge m.
func (t *transfer) pass(ctx context.Context, m *jms.Message, f fate) error {
	select {
	case t.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	sent := func(err error) {
		if err == nil {
			go t.acknowledge(ctx, m)
			return
		}
		t.fail(fmt.Errorf("%s stays: %w", m, err))
		<-t.slots
	}
	if f.copy == nil {
		sent(nil)
		return nil
	}
	err := t.loop.watch(m, func() error { return t.to.SendAsync(ctx, f.to, f.copy, sent) })
	if err != nil {
		sent(err)
	}
	return err
}

func (t *transfer) acknowledge(ctx context.Context, m *jms.Message) {
	if m.Ack(context.WithoutCancel(ctx)) == nil {
		t.done.Add(1)
	} else {
		t.unacknowledged.Add(1)
	}
	<-t.slots
}

// settled waits until no message is on its way, by taking every slot.
func (t *transfer) settled(ctx context.Context) error {
	taken := 0
	defer func() {
		for range taken {
			<-t.slots
		}
	}()
	for ; taken < cap(t.slots); taken++ {
		select {
		case t.slots <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
