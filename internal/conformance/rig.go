package conformance

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

const (
	// patience bounds a test. It matters only if the test fails.
	patience = 40 * time.Second
	// moment is the deadline of a call that is meant to run into it.
	moment = 100 * time.Millisecond

	marker = "marker"
	// ownerProperty holds the id of the test that sent a message.
	ownerProperty = "conformance"
)

// rig is one test's view of the broker. Its methods fail the test, so they are for its own goroutine.
type rig struct {
	*testing.T
	broker *broker
	ctx    context.Context
	// id is part of every name that the test gives the broker.
	id   string
	conn *jms.Connection
	caps jms.Capabilities

	log journal[string]
	// faults are the errors that no call could return. The test fails if any is left at its end.
	faults journal[error]
}

func newRig(t *testing.T, b *broker) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	r := &rig{T: t, broker: b, ctx: ctx, id: "t" + strings.ToLower(rand.Text()[:12])}
	t.Cleanup(func() {
		cancel()
		assert.Empty(t, r.faults.all(), "background errors")
		if t.Failed() {
			t.Log(strings.Join(r.log.all(), ""))
		}
	})
	r.conn = r.connect()
	r.caps = must(r.conn.Capabilities(ctx))(r)
	return r
}

// must returns the value of a call that has to succeed: v := must(call())(r).
func must[T any](v T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		require.NoError(r, err)
		return v
	}
}

// ok stops the test if err is not nil.
func (r *rig) ok(err error) {
	r.Helper()
	require.NoError(r, err)
}

// connect returns another connection, which the test's cleanup closes.
func (r *rig) connect(opts ...gojms.Option) *jms.Connection {
	r.Helper()
	conn := must(r.tryConnect(opts...))(r)
	r.closeLater(conn.Close)
	return conn
}

func (r *rig) tryConnect(opts ...gojms.Option) (*jms.Connection, error) {
	return r.tryConnectTo(r.broker.url, opts...)
}

func (r *rig) tryConnectTo(url string, opts ...gojms.Option) (*jms.Connection, error) {
	return gojms.Connect(r.ctx, url, append([]gojms.Option{
		gojms.WithLogger(slog.New(slog.NewTextHandler(logWriter{&r.log}, nil))),
		gojms.WithWatcher(func(e jms.Event) {
			if e.Kind == jms.EventFault {
				r.faults.add(e.Err)
			}
		}),
	}, opts...)...)
}

func (r *rig) closeLater(closer func(context.Context) error) {
	r.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience/2)
		defer cancel()
		assert.NoError(r, closer(ctx))
	})
}

// briefly returns a context that ends in a moment.
func (r *rig) briefly() context.Context {
	ctx, cancel := context.WithTimeout(r.ctx, moment)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) queue(name string) jms.Destination { return jms.Queue(r.id + "." + name) }

func (r *rig) topic(name string) jms.Destination { return jms.Topic(r.id + "." + name) }

// policyQueue returns a queue under one of the broker's policies.
func (r *rig) policyQueue(prefix string) jms.Destination { return jms.Queue(prefix + r.id) }

// refusing returns a destination that refuses every message.
func (r *rig) refusing() jms.Destination {
	r.Helper()
	temp := must(r.conn.TempQueue(r.ctx))(r)
	r.ok(r.conn.DeleteTemp(r.ctx, temp))
	return temp
}

// text returns a text message that is marked as this test's, with properties as pairs of name and value.
func (r *rig) text(body string, properties ...any) *jms.Message {
	msg := jms.NewTextMessage(body)
	assert.NoError(r, msg.SetProperty(ownerProperty, r.id))
	for i := 0; i < len(properties); i += 2 {
		assert.NoError(r, msg.SetProperty(properties[i].(string), properties[i+1]))
	}
	return msg
}

// send sends a text message for each body, in order.
func (r *rig) send(dest jms.Destination, bodies ...string) {
	r.Helper()
	for _, body := range bodies {
		r.ok(r.conn.SendAsync(r.ctx, dest, r.text(body), nil))
	}
	r.ok(r.conn.Flush(r.ctx))
}

func (r *rig) sendMessage(dest jms.Destination, msg *jms.Message) {
	r.Helper()
	r.ok(r.conn.Send(r.ctx, dest, msg))
}

// lacks reports whether the broker is without a feature. err is the result of using the feature,
// and must say so if it is, and be nil if not.
func (r *rig) lacks(has bool, err error) bool {
	r.Helper()
	if has {
		require.NoError(r, err)
	} else {
		require.ErrorIs(r, err, jms.ErrUnsupported)
	}
	return !has
}

// await returns the next value from ch.
func (r *rig) await[T any](ch <-chan T, what string) T {
	r.Helper()
	select {
	case v := <-ch:
		return v
	case <-r.ctx.Done():
		require.FailNow(r, "gave up waiting for "+what)
		panic("unreachable")
	}
}

// eventually waits for a state that no event announces.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for !holds() {
		r.await(ticker.C, what)
	}
}

// numbers returns "0", "1" and so on, n in all.
func numbers(n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = strconv.Itoa(i)
	}
	return all
}

// journal records values from any goroutine.
type journal[T any] struct {
	mu     sync.Mutex
	values []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.values = append(j.values, v)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.values)
}

// await returns all the values, once there are at least n.
func (j *journal[T]) await(r *rig, n int) []T {
	r.Helper()
	defer func() {
		if all := j.all(); len(all) < n {
			r.Logf("had only %d: %.500s", len(all), fmt.Sprint(all))
		}
	}()
	r.eventually(strconv.Itoa(n)+" events", func() bool { return len(j.all()) >= n })
	return j.all()
}

type logWriter struct{ lines *journal[string] }

func (w logWriter) Write(line []byte) (int, error) {
	w.lines.add(string(line))
	return len(line), nil
}
