package activemq

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func TestMain(m *testing.M) { servers.Main(m) }

func onBothProtocols(t *testing.T, test func(t *testing.T, scheme string)) {
	for _, scheme := range []string{"tcp", "stomp"} {
		t.Run(scheme, func(t *testing.T) { test(t, scheme) })
	}
}

// drain consumes a queue through a new connection, and returns its texts in order.
func drain(t *testing.T, s *servers.Server, queue jms.Destination) []string {
	t.Helper()
	const marker = "end"
	ctx, conn := testkit.Context(t), testkit.Connect(t, s.URL("tcp"))
	require.NoError(t, template.New(conn).Send(ctx, queue, marker))

	var texts []string
	ended := make(chan struct{})
	c := listener.New(conn)
	listener.Handle(c, queue, func(_ context.Context, text string) error {
		if text == marker {
			close(ended)
		} else {
			texts = append(texts, text)
		}
		return nil
	})
	testkit.Listen(t, c)
	testkit.Await(t, ended)
	require.NoError(t, c.Stop(ctx))
	return texts
}

// assertOutcomes checks the copies that arrived of each message against what its sender was told.
func assertOutcomes[M comparable](t *testing.T, outcomes map[M]error, copies map[M]int) {
	t.Helper()
	for m, err := range outcomes {
		switch {
		case err == nil:
			assert.Equal(t, 1, copies[m], "copies of confirmed message %v", m)
		case errors.Is(err, jms.ErrNotSent):
			assert.Zero(t, copies[m], "copies of %v, which was reported as %v", m, err)
		default:
			assert.ErrorIs(t, err, jms.ErrOutcomeUnknown)
			assert.LessOrEqual(t, copies[m], 1, "copies of %v", m)
		}
	}
}
