// Package testkit holds what the integration tests need on the client's side.
package testkit

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// Context returns a context whose deadline matters only if the test fails.
func Context(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	tb.Cleanup(cancel)
	return ctx
}

// Connect returns a connection that the test's cleanup closes.
func Connect(tb testing.TB, url string, options ...gojms.Option) *jms.Connection {
	tb.Helper()
	conn, err := gojms.Connect(Context(tb), url, options...)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, conn.Close(context.WithoutCancel(tb.Context()))) })
	return conn
}

// Listen starts a container, which the test's cleanup stops.
func Listen(tb testing.TB, c *listener.Container) {
	tb.Helper()
	require.NoError(tb, c.Start(Context(tb)))
	tb.Cleanup(func() { assert.NoError(tb, c.Stop(context.WithoutCancel(tb.Context()))) })
}

// Await returns the next value from ch, and fails the test if none comes.
func Await[T any](tb testing.TB, ch <-chan T) (v T) {
	tb.Helper()
	select {
	case v = <-ch:
	case <-Context(tb).Done():
		require.FailNow(tb, "gave up waiting")
	}
	return v
}
