package failover_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

func (w *world) requireStays() {
	w.t.Helper()
	time.Sleep(time.Minute)
	require.Empty(w.t, w.lost)
}

func preferFirst(members []failover.Member) { members[0].Priority = true }

func TestPriority(t *testing.T) {
	inBubble(t, "moves back each time", func(t *testing.T) {
		w := newWorldWith(t, failover.Config{}, preferFirst, up, up)
		for range 3 {
			w.requireConnectsTo("a")
			w.requireStays()
			w.crash("a", down)
			w.requireConnectsTo("b")
			w.requireStays()
			w.set("a", up)
			start := time.Now()
			assert.EqualError(t, <-w.lost, "moving from b to a")
			assert.LessOrEqual(t, time.Since(start), time.Second)
		}
	})
	inBubble(t, "a move that keeps failing is tried less and less", func(t *testing.T) {
		w := newWorldWith(t, failover.Config{}, preferFirst, func(_ context.Context, hello jms.Hello) error {
			if hello.Name == clientName {
				return errDown
			}
			return nil
		}, up)
		moves := 0
		for start := time.Now(); time.Since(start) < 10*time.Minute; moves++ {
			w.requireConnectsTo("b")
			assert.Error(t, <-w.lost)
		}
		assert.Less(t, moves, 20)
	})
}

func TestBackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, failover.Config{Ordered: true, InitialDelay: 5 * time.Second, Backups: 1}, up, silent, up, up)
		w.requireConnectsTo("a")
		w.requireStays()
		assert.Len(t, w.linksTo("c"), 1)
		assert.Empty(t, w.linksTo("d"))

		w.crash("c", down)
		w.requireStays()
		assert.Len(t, w.linksTo("d"), 1, "a lost backup is replaced")

		w.crash("a", down)
		assert.Zero(t, w.requireConnectsTo("d"))
	})
}

func TestClusterUpdates(t *testing.T) {
	start := func(t *testing.T, cfg failover.Config) *world {
		cfg.Ordered = true
		w := newWorld(t, cfg, up)
		w.set("x", up)
		w.set("y", up)
		w.requireConnectsTo("a")
		return w
	}
	inBubble(t, "add members, and replace the last update's", func(t *testing.T) {
		w := start(t, failover.Config{})
		w.announce("a", jms.ClusterUpdate{Brokers: []string{"x"}})
		w.announce("a", jms.ClusterUpdate{Brokers: []string{"unusable", "a", "y"}})
		w.announce("a", jms.ClusterUpdate{})
		w.requireStays()
		w.crash("a", up)
		w.requireConnectsTo("y")
		w.crash("y", down)
		w.requireConnectsTo("a")
	})
	inBubble(t, "rebalance once for each new list", func(t *testing.T) {
		w := start(t, failover.Config{})
		w.announce("a", jms.ClusterUpdate{Brokers: []string{"a", "x"}, Rebalance: true})
		w.requireStays()
		update := jms.ClusterUpdate{Brokers: []string{"y", "x", "a"}, Rebalance: true}
		w.announce("a", update)
		assert.EqualError(t, <-w.lost, "moving from a to y")
		w.requireConnectsTo("y")
		w.crash("y", up)
		w.requireConnectsTo("x")
		w.announce("x", update)
		w.requireStays()
	})
	inBubble(t, "move to a given broker, if it is up", func(t *testing.T) {
		w := start(t, failover.Config{})
		w.set("y", down)
		w.announce("a", jms.ClusterUpdate{MoveTo: "y"})
		w.requireStays()
		w.announce("a", jms.ClusterUpdate{MoveTo: "x"})
		assert.Error(t, <-w.lost)
		assert.Zero(t, w.requireConnectsTo("x"))
	})
	inBubble(t, "do not end a connection that never reconnects", func(t *testing.T) {
		w := start(t, failover.Config{NoReconnect: true})
		w.announce("a", jms.ClusterUpdate{Brokers: []string{"x"}, Rebalance: true})
		assert.Error(t, <-w.lost)
		w.requireConnectsTo("x")
		w.crash("x", up)
		_, err := w.dial(t.Context())
		assert.ErrorContains(t, err, "reconnecting is turned off")
	})
	inBubble(t, "can be ignored", func(t *testing.T) {
		w := start(t, failover.Config{IgnoreUpdates: true, IgnoreMoves: true})
		w.announce("a", jms.ClusterUpdate{Brokers: []string{"x"}, Rebalance: true, MoveTo: "y"})
		w.requireStays()
		w.crash("a", up)
		w.requireConnectsTo("a")
	})
	inBubble(t, "can be taken without rebalancing", func(t *testing.T) {
		w := start(t, failover.Config{IgnoreRebalance: true})
		w.announce("a", jms.ClusterUpdate{Brokers: []string{"x"}, Rebalance: true})
		w.requireStays()
		w.crash("a", up)
		w.requireConnectsTo("x")
	})
}
