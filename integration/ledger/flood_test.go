package ledger

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// flood sends numbers to a queue: first singly and with their answers lost, so that they are sent twice,
// then so fast that groups overlap, through cut links and a kill. It checks that dedupe lets each
// through once, and returns them as they came, with the number of repeats that it removed.
func flood(t *testing.T, url string, queue jms.Destination, kill func() error) (numbers []int, repeats int) {
	const singly, total = 20, 12_000
	ctx, p := testkit.Context(t), proxy.New(t, nil, 0)
	conn := testkit.Connect(t, url, gojms.WithDialer(p))
	sender := template.New(conn)
	for n := range singly {
		p.CutAfter(n % 2) // the send before has opened the sockets
		require.NoError(t, sender.Send(ctx, queue, strconv.Itoa(n)))
	}
	for n := singly; n < total; n++ {
		require.NoError(t, sender.SendAsync(ctx, queue, strconv.Itoa(n), nil))
		if n == total/2 {
			require.NoError(t, kill())
		} else if n%1500 == 0 {
			p.CutAfter(1 + n/1500)
		}
	}
	require.NoError(t, sender.Flush(ctx))
	p.CutAfter(0)
	require.NoError(t, sender.Send(ctx, queue, "end"))

	ended := make(chan struct{})
	c := listener.New(conn, listener.Concurrency(1, 1))
	listener.Handle(c, queue, func(_ context.Context, text string) error {
		if n, err := strconv.Atoi(text); err == nil {
			numbers = append(numbers, n)
		} else {
			close(ended)
		}
		return nil
	}, dedupe.Use(dedupe.NewMemory(), dedupe.OnDuplicate(func(context.Context, *jms.Message) { repeats++ })))
	require.NoError(t, c.Start(ctx))
	testkit.Await(t, ended)
	require.NoError(t, c.Stop(ctx))

	assert.Len(t, numbers, total)
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(numbers))), total)
	t.Logf("dedupe removed %d repeats", repeats)
	return numbers, repeats
}
