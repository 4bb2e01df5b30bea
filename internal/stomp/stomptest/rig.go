package stomptest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

// Rig is a test with a connection over STOMP, which must never be interrupted, and one over OpenWire.
type Rig struct {
	*testing.T
	Ctx             context.Context
	Stomp, OpenWire *jms.Connection
	// Queue is the test's own, and Name is its name.
	Queue jms.Destination
	Name  string
	// Faults gets the background errors of Stomp. The test must take them all.
	Faults chan error

	stompURL, openWireURL string
}

// NewRig connects to a broker both ways. The options are for STOMP.
func NewRig(t *testing.T, stompURL, openWireURL string, options ...gojms.Option) *Rig {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	r := &Rig{T: t, Ctx: ctx, Name: "stomp" + rand.Text(), Faults: make(chan error, 100), stompURL: stompURL, openWireURL: openWireURL}
	r.Queue = jms.Queue(r.Name)
	t.Cleanup(func() {
		for len(r.Faults) > 0 {
			t.Error("background error:", <-r.Faults)
		}
	})
	r.OpenWire = r.Connect(openWireURL)
	r.Stomp = r.Connect(stompURL, append(options, gojms.WithWatcher(func(e jms.Event) {
		if e.Kind == jms.EventInterrupted {
			t.Error("interrupted:", e.Err)
		}
		if e.Kind == jms.EventFault {
			r.Faults <- e.Err
		}
	}))...)
	return r
}

// Connect returns another connection.
func (r *Rig) Connect(url string, options ...gojms.Option) *jms.Connection {
	conn, err := gojms.Connect(r.Ctx, url, append(options, gojms.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, conn.Close(r.Ctx)) })
	return conn
}

// Consumer subscribes over STOMP, in a session of its own.
func (r *Rig) Consumer(mode jms.AckMode, dest jms.Destination, cfg jms.ConsumerConfig) (*jms.Session, *jms.Consumer) {
	s, err := r.Stomp.NewSession(mode)
	require.NoError(r, err)
	k, err := s.NewConsumer(r.Ctx, dest, cfg)
	require.NoError(r, err)
	return s, k
}

// Next receives a message.
func (r *Rig) Next(k *jms.Consumer) *jms.Message {
	r.Helper()
	msg, err := k.Receive(r.Ctx)
	require.NoError(r, err)
	return msg
}

// Text returns the body of a text message.
func (r *Rig) Text(msg *jms.Message) string {
	r.Helper()
	text, err := msg.Text()
	require.NoError(r, err)
	return text
}

func (r *Rig) fault() error {
	select {
	case err := <-r.Faults:
		return err
	case <-r.Ctx.Done():
		return r.Ctx.Err()
	}
}

// pass sends a message on one connection and receives it on another.
func (r *Rig) pass(from, to *jms.Connection, msg *jms.Message) *jms.Message {
	r.Helper()
	require.NoError(r, from.Send(r.Ctx, r.Queue, msg))
	got, err := to.ReceiveOne(r.Ctx, r.Queue, jms.ConsumerConfig{}, nil)
	require.NoError(r, err)
	return got
}

// fill sends the numbers below n, and returns them.
func (r *Rig) fill(dest jms.Destination, n int) (texts []string) {
	var msgs []*jms.Message
	for i := range n {
		texts = append(texts, strconv.Itoa(i))
		msgs = append(msgs, jms.NewTextMessage(texts[i]))
	}
	require.NoError(r, r.Stomp.SendBatch(r.Ctx, dest, msgs))
	return texts
}

// Drain consumes all that a queue holds, over OpenWire.
func (r *Rig) Drain(queue jms.Destination) (texts []string) {
	const end = "the end"
	require.NoError(r, r.OpenWire.Send(r.Ctx, queue, jms.NewTextMessage(end)))
	s, err := r.OpenWire.NewSession(jms.AutoAck)
	require.NoError(r, err)
	k, err := s.NewConsumer(r.Ctx, queue, jms.ConsumerConfig{})
	require.NoError(r, err)
	for text := r.Text(r.Next(k)); text != end; text = r.Text(r.Next(k)) {
		texts = append(texts, text)
	}
	require.NoError(r, s.Close(r.Ctx))
	return texts
}
