package mqtest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestALostAnswer(t *testing.T) {
	for effect, want := range map[mqtest.Effect][]string{mqtest.Applied: {"committed", "sent"}, mqtest.NotApplied: nil} {
		b, c := start(t)
		struck := b.DropNextCommit(effect)
		tx := c.beginTx()
		c.send(orders, "committed", in(tx))
		commit := c.begin(c.step(tx, wire.TxCommitOnePhase))
		c.awaitClose()
		<-struck
		for _, cmd := range c.inbox {
			assert.False(t, answers(commit)(cmd))
		}

		struck, c = b.DropNextSend(jms.Queue("orders.>"), effect), connect(t, b)
		c.send(queue("other"), "spared")
		c.begin(c.message(orders, "sent"))
		c.awaitClose()
		<-struck
		holds(t, b, orders, want...)
	}
}

func TestCutLinksGivesMessagesBack(t *testing.T) {
	b, c := start(t)
	c.fill(orders, 1)
	c.consume(orders, 1).expect("1")
	c.send(orders, "uncommitted", in(c.beginTx()))
	b.CutLinks()
	c.awaitClose()
	assert.Equal(t, []int32{1}, counters(connect(t, b).consume(orders, 9).expect("1")))
}

func TestAStalledLinkResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, c := start(t)
		resume := b.StallLinks()
		stalled := c.begin(c.message(orders, "stalled"))
		time.Sleep(time.Hour)
		connect(t, b).send(orders, "on a new link")
		resume()
		assert.Nil(t, c.await(stalled))
		holds(t, b, orders, "on a new link", "stalled")
	})
}

func TestTheClientLeavesAStalledLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := mqtest.Start(t, mqtest.WithPipes())
		conn := open(t, b.URL()+"?wireFormat.maxInactivityDuration=1000", gojms.WithDialer(b))
		sendText(t, conn, "before")
		b.StallLinks()
		sendText(t, conn, "after")
		holds(t, b, orders, "before", "after")
	})
}

func TestPair(t *testing.T) {
	run := func(t *testing.T, p *mqtest.Pair, opts ...gojms.Option) {
		conn := open(t, p.URL(), opts...)
		for i, text := range []string{"1", "2", "3"} {
			assert.Equal(t, p.URLs()[i%2], p.Broker.URL())
			sendText(t, conn, text)
			_, err := gojms.Connect(t.Context(), p.URLs()[1-i%2], append(opts, quiet)...)
			assert.ErrorContains(t, err, "refused")
			require.NoError(t, p.KillMaster(t.Context()))
		}
		holds(t, p.Broker, orders, "1", "2", "3")
	}
	t.Run("sockets", func(t *testing.T) { run(t, mqtest.StartPair(t)) })
	t.Run("pipes", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			p := mqtest.StartPair(t, mqtest.WithPipes())
			run(t, p, gojms.WithDialer(p))
		})
	})
}

func TestUpdateCluster(t *testing.T) {
	b, c := start(t)
	next[*wire.ConnectionControl](c, nil)
	b.UpdateCluster([]string{"tcp://a:1", "tcp://b:2"}, true)
	assert.True(t, next[*wire.ConnectionControl](c, nil).RebalanceConnection)
	assert.Equal(t, "tcp://a:1,tcp://b:2", next[*wire.ConnectionControl](connect(t, b), nil).ConnectedBrokers)
}
