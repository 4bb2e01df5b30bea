package activemq

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// killUnder kills the broker and drops conn without flushing it, so that nothing is sent again
// once the broker is back.
func killUnder(t *testing.T, s *servers.Server, conn *jms.Connection) {
	s.Kill()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_ = conn.Close(ended) // it fails if sends were under way
}

func TestDefaultSendsSurviveAKill(t *testing.T) {
	s := servers.Start(t, servers.ActiveMQ{})
	onBothProtocols(t, func(t *testing.T, scheme string) {
		ctx, queue := testkit.Context(t), jms.Queue(servers.Unique(t))
		conn, err := gojms.Connect(ctx, s.URL(scheme))
		require.NoError(t, err)
		tpl := template.New(conn)
		var sent []string
		for i := range 50 {
			sent = append(sent, strconv.Itoa(i))
			assert.NoError(t, tpl.Send(ctx, queue, sent[i]))
		}
		killUnder(t, s, conn)
		require.NoError(t, s.Start())
		assert.Equal(t, sent, drain(t, s, queue))
	})
}

func TestNoConfirmedSendIsLostToAKillInMidLoop(t *testing.T) {
	s := servers.Start(t, servers.ActiveMQ{})
	onBothProtocols(t, func(t *testing.T, scheme string) {
		ctx, queue := testkit.Context(t), jms.Queue(servers.Unique(t))
		conn, err := gojms.Connect(ctx, s.URL(scheme))
		require.NoError(t, err)
		tpl := template.New(conn)

		var (
			mu       sync.Mutex
			outcomes = map[string]error{}
			senders  sync.WaitGroup
			underWay = make(chan struct{})
		)
		for sender := range 16 {
			senders.Go(func() {
				for i, err := 0, error(nil); err == nil; i++ {
					text := fmt.Sprint(sender, "/", i)
					err = tpl.Send(ctx, queue, text)
					mu.Lock()
					if outcomes[text] = err; len(outcomes) == 1000 {
						close(underWay)
					}
					mu.Unlock()
				}
			})
		}
		testkit.Await(t, underWay)
		killUnder(t, s, conn)
		senders.Wait()
		require.NoError(t, s.Start())

		stored := map[string]int{}
		for _, text := range drain(t, s, queue) {
			stored[text]++
		}
		assertOutcomes(t, outcomes, stored)
	})
}
