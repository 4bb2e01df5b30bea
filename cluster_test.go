package gojms_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// cluster is three brokers, and a client of theirs with a consumer.
type cluster struct {
	*network
	t        *testing.T
	conn     *jms.Connection
	consumer *jms.Consumer
}

func inCluster(t *testing.T, url string, test func(cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := cluster{network: newNetwork(t, []string{"a", "b", "c"}), t: t}
		c.conn = c.connect(t, url)
		c.consumer = consume(t, c.conn)
		test(c)
	})
}

// requireWorksAt checks that two seconds from now, the client's sends and its consumer are at host alone.
func (c cluster) requireWorksAt(host string) {
	c.t.Helper()
	time.Sleep(2 * time.Second)
	require.Contains(c.t, c.conn.Status().Address, "://"+host+":")
	for name, b := range c.hosts {
		assert.Equal(c.t, name == host, b.Stats(orders).Consumers == 1, name)
	}
	require.NoError(c.t, c.conn.Send(c.t.Context(), orders, jms.NewTextMessage(host)))
	_, err := c.consumer.Receive(c.t.Context())
	require.NoError(c.t, err)
}

func TestPriorityBackupMovesBack(t *testing.T) {
	for _, url := range []string{"(tcp://a,tcp://b)?priorityBackup=true", "(stomp://b,stomp://a)?priorityBackup=true&priorityURIs=stomp://a&backup=true"} {
		inCluster(t, url, func(c cluster) {
			for range 3 {
				c.requireWorksAt("a")
				require.NoError(c.t, c.hosts["a"].Stop())
				c.requireWorksAt("b")
				require.NoError(c.t, c.hosts["a"].Restart(c.t.Context()))
			}
		})
	}
}

func TestAMoveLosesNoConfirmedSend(t *testing.T) {
	inCluster(t, "failover:(tcp://a)", func(c cluster) {
		work := jms.Queue("work")
		for i := range 300 {
			if i == 100 {
				c.hosts["a"].UpdateCluster([]string{"tcp://b:61616"}, true)
			}
			require.NoError(c.t, c.conn.Send(c.t.Context(), work, jms.NewTextMessage("")))
		}
		c.requireWorksAt("b")
		assert.InDelta(c.t, 300.5, c.hosts["a"].Depth(work)+c.hosts["b"].Depth(work), 0.5, "only an unanswered send may be at both")
	})
}

func TestClusterUpdates(t *testing.T) {
	peers := []string{"tcp://b:61616", "tcp://c:61616", "tcp://a:61616"}
	t.Run("add members", func(t *testing.T) {
		inCluster(t, "failover:(tcp://a)?randomize=false", func(c cluster) {
			c.hosts["a"].UpdateCluster(peers, false)
			c.requireWorksAt("a")
			require.NoError(c.t, c.hosts["a"].Stop())
			c.requireWorksAt("b")
			require.NoError(c.t, c.hosts["b"].Stop())
			c.requireWorksAt("c")
		})
	})
	for url, want := range map[string]string{
		"failover:(tcp://a)":                           "b",
		"failover:(tcp://a)?rebalanceUpdateURIs=false": "a",
		"failover:(tcp://a)?updateURIsSupported=false": "a",
		"tcp://a": "a",
	} {
		t.Run("rebalance "+url, func(t *testing.T) {
			inCluster(t, url, func(c cluster) {
				c.hosts["a"].UpdateCluster(peers, true)
				c.requireWorksAt(want)
			})
		})
	}
}
