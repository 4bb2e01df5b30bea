// Package bubble gives a test a broker and a connection of its own, on a fake clock.
package bubble

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

// Run calls test under synctest, with a broker on pipes and a connection to it.
func Run(t *testing.T, test func(*testing.T, *mqtest.Broker, *jms.Connection), opts ...mqtest.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, append(opts, mqtest.WithPipes())...)
		test(t, b, Connect(t, b))
	})
}

// Connect returns a silent connection to b, which is closed when the test ends.
func Connect(t *testing.T, b *mqtest.Broker, opts ...gojms.Option) *jms.Connection {
	t.Helper()
	defaults := []gojms.Option{gojms.WithDialer(b), gojms.WithLogger(slog.New(slog.DiscardHandler))}
	conn, err := gojms.Connect(t.Context(), b.URL(), append(defaults, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // tests that care close it themselves
	return conn
}

// Texts returns the bodies of the text messages on queue, once all else has come to rest.
func Texts(t *testing.T, b *mqtest.Broker, queue jms.Destination) []string {
	t.Helper()
	synctest.Wait()
	var texts []string
	for _, msg := range b.Peek(queue, 1000) {
		text, err := msg.Text()
		require.NoError(t, err)
		texts = append(texts, text)
	}
	return texts
}

// Publish puts text messages on dest.
func Publish(t *testing.T, b *mqtest.Broker, dest jms.Destination, texts ...string) {
	t.Helper()
	for _, text := range texts {
		require.NoError(t, b.Publish(dest, jms.NewTextMessage(text)))
	}
}

// Example gives an Example function, which has no test and so no fake clock, a connection to a
// broker of its own. done closes both.
func Example() (ctx context.Context, conn *jms.Connection, done func()) {
	ctx = context.Background()
	b, err := mqtest.New(ctx, mqtest.WithPipes())
	if err == nil {
		conn, err = gojms.Connect(ctx, b.URL(), gojms.WithDialer(b))
	}
	if err != nil {
		panic(err)
	}
	return ctx, conn, func() {
		if err := errors.Join(conn.Close(ctx), b.Stop()); err != nil {
			panic(err)
		}
	}
}
