package mqtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/mqtest"
)

// resender is a producer whose link can be replaced.
type resender struct {
	*client
	broker *mqtest.Broker
	flag   bool // it says that it has failed over
}

func (r *resender) reconnect() { r.client = connect(r.tb, r.broker, resuming(r.client, r.flag)) }

func (r *resender) restart() {
	require.NoError(r.tb, r.broker.Restart(r.tb.Context()))
	r.reconnect()
}

func (r *resender) consumeAll() {
	_, err := r.broker.Purge(orders.JMS())
	require.NoError(r.tb, err)
}

// Each case ends by sending number 1 again. What the queue then holds is what ActiveMQ 5.17 holds.
func TestResentMessages(t *testing.T) {
	type texts = []string
	for name, test := range map[string]struct {
		before          func(r *resender)
		transient       bool
		flagged, silent texts
	}{
		"still stored": {
			before:  func(r *resender) { r.send(orders, "first"); r.restart() },
			flagged: texts{"first"}, silent: texts{"first"},
		},
		"consumed": {
			before: func(r *resender) { r.send(orders, "first"); r.consumeAll(); r.reconnect() },
		},
		"consumed before a restart": {
			before: func(r *resender) { r.send(orders, "first"); r.consumeAll(); r.restart() },
			silent: texts{"again"},
		},
		"forgotten among other producers": {
			before: func(r *resender) {
				r.send(orders, "first")
				for range 64 {
					connect(r.tb, r.broker).send(orders, "other")
				}
				r.consumeAll()
				r.restart()
			},
			flagged: texts{"again"}, silent: texts{"again"},
		},
		"not persistent and still queued": {
			before:    func(r *resender) { r.send(orders, "first", transient); r.reconnect() },
			transient: true, flagged: texts{"first"}, silent: texts{"first"},
		},
		"not persistent and consumed": {
			before:    func(r *resender) { r.send(orders, "first", transient); r.consumeAll(); r.reconnect() },
			transient: true, flagged: texts{"again"}, silent: texts{"again"},
		},
		"rolled back": {
			before: func(r *resender) {
				r.reconnect()
				tx := r.beginTx()
				r.send(orders, "first", in(tx))
				r.rollback(tx)
			},
			silent: texts{"again"},
		},
		"refused": {
			before: func(r *resender) {
				r.reconnect()
				r.broker.RefuseNextSend(orders.JMS(), "no")
				r.refused(r.message(orders, "first"), "JMSException", "no")
			},
			silent: texts{"again"},
		},
		"overtaken by a higher number": {
			before:  func(r *resender) { r.send(orders, "second", numbered(2)); r.reconnect() },
			flagged: texts{"second"}, silent: texts{"second", "again"},
		},
		"overtaken on another queue": {
			before: func(r *resender) { r.send(queue("other"), "second", numbered(2)); r.restart() },
			silent: texts{"again"},
		},
		"too old for the audit": {
			before: func(r *resender) {
				r.send(orders, "first")
				r.send(orders, "much later", numbered(2300))
				r.consumeAll()
				r.reconnect()
			},
			silent: texts{"again"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothStores(t, func(t *testing.T, store mqtest.Option) {
				for flag, want := range map[bool]texts{true: test.flagged, false: test.silent} {
					b, c := start(t, store)
					r := &resender{c, b, flag}
					test.before(r)
					r.send(orders, "again", numbered(1), func(m *wire.Message) { m.Persistent = !test.transient })
					holds(t, b, orders, want...)
					r.consumeAll()
					require.NoError(t, b.Stop())
				}
			})
		})
	}
}

func inBothStores(t *testing.T, test func(t *testing.T, store mqtest.Option)) {
	t.Helper()
	t.Run("memory", func(t *testing.T) { test(t, mqtest.WithDataDir("")) })
	t.Run("disk", func(t *testing.T) { test(t, mqtest.WithDataDir(t.TempDir())) })
}

func TestOnlyDurableSubscribersAreSparedAResend(t *testing.T) {
	_, c := start(t)
	plain, lasting := c.consume(topic("news"), 9), c.consume(topic("news"), 9, durable("d"))
	c.send(topic("news"), "first", numbered(1))
	c.do(lasting.ack(wire.AckStandard, lasting.expect("first")...))
	c.send(topic("news"), "again", numbered(1))
	plain.expect("first", "again")
	lasting.expect()
}

func TestAMessageIDIsDeadLetteredOnce(t *testing.T) {
	b, c := start(t)
	c.send(queue("a,b"), "copy")
	for _, name := range []string{"a", "b"} {
		con := c.consume(queue(name), 1)
		c.do(con.ack(wire.AckPoison, con.expect("copy")...))
	}
	holds(t, b, queue("a,b,ActiveMQ.DLQ"), "copy")
}
