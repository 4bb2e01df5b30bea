package conformance

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// reader is a consumer with a session of its own.
type reader struct {
	*jms.Consumer
	session *jms.Session
	dest    jms.Destination
	r       *rig
	// shared means that it acknowledges this test's messages, and passes over the rest.
	shared bool
}

// config keeps the tests' lines short.
type config = jms.ConsumerConfig

// atOnce is a redelivery policy with no waits.
func atOnce(deliveries int) jms.RedeliveryPolicy {
	return jms.RedeliveryPolicy{MaxDeliveries: deliveries, Delay: jms.NoDelay}
}

// read subscribes on the test's own connection, with the defaults.
func (r *rig) read(dest jms.Destination) *reader {
	r.Helper()
	return r.readWith(r.conn, jms.AutoAck, dest, config{})
}

func (r *rig) readWith(conn *jms.Connection, mode jms.AckMode, dest jms.Destination, cfg config) *reader {
	r.Helper()
	return must(r.tryRead(conn, mode, dest, cfg))(r)
}

func (r *rig) tryRead(conn *jms.Connection, mode jms.AckMode, dest jms.Destination, cfg config) (*reader, error) {
	session, err := conn.NewSession(mode)
	if err != nil {
		return nil, err
	}
	return r.join(session, dest, cfg)
}

// join adds a consumer to a session.
func (r *rig) join(session *jms.Session, dest jms.Destination, cfg config) (*reader, error) {
	if cfg.OnError == nil {
		cfg.OnError = r.faults.add
	}
	consumer, err := session.NewConsumer(r.ctx, dest, cfg)
	return &reader{Consumer: consumer, session: session, dest: dest, r: r}, err
}

func (k *reader) next() *jms.Message {
	k.r.Helper()
	return k.take(1)[0]
}

// take receives n messages.
func (k *reader) take(n int) []*jms.Message {
	k.r.Helper()
	var msgs []*jms.Message
	for len(msgs) < n {
		msg, err := k.Receive(k.r.ctx)
		if err != nil {
			require.FailNow(k.r, err.Error(), "wanted %d messages, and got %.40q", n, texts(msgs))
		}
		if k.shared {
			if property(msg, ownerProperty) != k.r.id {
				continue
			}
			k.r.ok(msg.Ack(k.r.ctx))
		}
		msgs = append(msgs, msg)
	}
	return msgs
}

// expect receives the given bodies, in order.
func (k *reader) expect(bodies ...string) []*jms.Message {
	k.r.Helper()
	msgs := k.take(len(bodies))
	require.Equal(k.r, append([]string{}, bodies...), texts(msgs), "on %s", k.dest)
	return msgs
}

// expectOnly receives the given bodies, in order, and shows that nothing follows them.
func (k *reader) expectOnly(bodies ...string) []*jms.Message {
	k.r.Helper()
	msgs := k.expect(bodies...)
	k.r.send(k.dest, marker)
	k.expect(marker)
	return msgs
}

// close closes the reader's session.
func (k *reader) close() {
	k.r.Helper()
	k.r.ok(k.session.Close(k.r.ctx))
}

// holds empties a queue, which must have exactly the given bodies, in order.
func (r *rig) holds(queue jms.Destination, bodies ...string) []*jms.Message {
	r.Helper()
	k := r.read(queue)
	msgs := k.expectOnly(bodies...)
	k.close()
	return msgs
}

// holdsForOthers is holds, on a connection that does not remember the messages' failures.
func (r *rig) holdsForOthers(queue jms.Destination, bodies ...string) {
	r.Helper()
	r.readWith(r.connect(), jms.AutoAck, queue, config{}).expectOnly(bodies...)
}

// holdsInAnyOrder is holds, for messages whose order is not promised.
func (r *rig) holdsInAnyOrder(queue jms.Destination, bodies ...string) {
	r.Helper()
	k := r.read(queue)
	assert.ElementsMatch(r, bodies, texts(k.take(len(bodies))), "on %s", queue)
	k.expectOnly()
	k.close()
}

// roundTrip sends msg through a queue and returns what arrives.
func (r *rig) roundTrip(msg *jms.Message) *jms.Message {
	r.Helper()
	queue := r.queue("trip")
	r.sendMessage(queue, msg)
	return must(r.conn.ReceiveOne(r.ctx, queue, config{}, nil))(r)
}

// deadLetters reads this test's messages from the dead-letter queue that all tests share. A test
// calls it before it makes any.
func (r *rig) deadLetters() *reader {
	r.Helper()
	var cfg config
	if r.caps.Selectors {
		cfg.Selector = ownerProperty + " = '" + r.id + "'"
	} else {
		r.broker.deadLetterTurn.Lock()
		r.Cleanup(r.broker.deadLetterTurn.Unlock)
	}
	k := r.readWith(r.connect(), jms.IndividualAck, jms.DefaultDeadLetterQueue(), cfg)
	k.shared = true
	return k
}

// textOf returns the body of a text message, and describes any other.
func textOf(msg *jms.Message) string {
	text, err := msg.Text()
	if err != nil {
		return msg.String()
	}
	return text
}

func texts(msgs []*jms.Message) []string { return each(msgs, textOf) }

func each[T, U any](in []T, get func(T) U) []U {
	out := make([]U, len(in))
	for i, v := range in {
		out[i] = get(v)
	}
	return out
}

func property(msg *jms.Message, name string) any {
	value, _ := msg.Property(name)
	return value
}
