package stomptest

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// Serialised Java objects: a string, and an instance of a class that no broker has.
const (
	javaString  = "\xac\xed\x00\x05t\x00\x02hi"
	javaUnknown = "\xac\xed\x00\x05sr\x00\x03a.B\x00\x00\x00\x00\x00\x00\x00\x01\x02\x00\x00xp"
)

// readTexts starts a listener for text, whose dead letters go to a queue of the test's own.
func (r *Rig) readTexts(conn *jms.Connection, dest jms.Destination, options ...listener.Option) <-chan string {
	texts, c := make(chan string, 100), listener.New(conn)
	listener.Handle(c, dest, func(_ context.Context, text string) error {
		texts <- text
		return nil
	}, append(options, listener.DeadLetter(jms.Queue(r.Name+".dead")))...)
	require.NoError(r, c.Start(r.Ctx))
	r.Cleanup(func() { assert.NoError(r, c.Stop(r.Ctx)) })
	return texts
}

// sendMarked sends a message over OpenWire that assertKept can find.
func (r *Rig) sendMarked(dest jms.Destination, msg *jms.Message) {
	msg.SetCorrelationID(r.Name)
	require.NoError(r, r.OpenWire.Send(r.Ctx, dest, msg))
}

// assertKept checks that the listener has said why it gave msg up, and that the broker has it whole.
func (r *Rig) assertKept(msg *jms.Message) {
	note, err := r.OpenWire.ReceiveOne(r.Ctx, jms.Queue(r.Name+".dead"), jms.ConsumerConfig{}, nil)
	require.NoError(r, err)
	letter, _ := note.DeadLetter()
	assert.Regexp(r, "consume it with tcp://|object message", letter.Cause)

	own := jms.ConsumerConfig{Selector: fmt.Sprintf("JMSCorrelationID = '%s'", r.Name)}
	kept, err := r.OpenWire.ReceiveOne(r.Ctx, jms.DefaultDeadLetterQueue(), own, nil)
	require.NoError(r, err)
	want, _ := msg.Body()
	got, err := kept.Body()
	require.NoError(r, err)
	assert.Equal(r, want, got)
}

func hiddenBodies(r *Rig) {
	texts, msg := r.readTexts(r.Stomp, r.Queue), jms.NewStreamMessage("a", int32(1))
	r.sendMarked(r.Queue, msg)
	r.assertKept(msg)
	r.fill(r.Queue, 1)
	assert.Equal(r, "0", <-texts)
}

func hiddenDeadLetter(r *Rig) {
	msg := jms.NewStreamMessage("a")
	require.NoError(r, msg.SetProperty("originalExpiration", int64(0)))
	r.sendMarked(r.Queue, msg)
	s, k := r.Consumer(jms.AutoAck, r.Queue, jms.ConsumerConfig{
		DeadLetter: jms.Queue(r.Name + ".dead"), Redelivery: jms.RedeliveryPolicy{MaxDeliveries: 1}, OnError: func(error) {},
	})
	_ = k.Process(r.Ctx, func(msgs []*jms.Message, _ *jms.Tx) error {
		_, err := msgs[0].Text()
		return err
	})
	assert.ErrorContains(r, r.fault(), "stays where it is")
	require.NoError(r, s.Close(r.Ctx))
	for _, queue := range []jms.Destination{jms.Queue(r.Name + ".dead"), r.Queue} {
		got, err := r.OpenWire.ReceiveOne(r.Ctx, queue, jms.ConsumerConfig{}, nil)
		require.NoError(r, err)
		assert.Equal(r, queue == r.Queue, got.Kind() == jms.StreamBody)
	}
}

// unknownObject also has another queue on the same socket, which must go on showing its maps.
func unknownObject(r *Rig) {
	conn, other := r.Connect(r.stompURL), jms.Queue(r.Name+".maps")
	s, err := conn.NewSession(jms.AutoAck)
	require.NoError(r, err)
	k, err := s.NewConsumer(r.Ctx, other, jms.ConsumerConfig{})
	require.NoError(r, err)
	r.passObject(conn, r.Queue)

	want := map[string]any{"a": "b"}
	require.NoError(r, r.OpenWire.Send(r.Ctx, other, jms.NewMapMessage(want)))
	got, err := r.Next(k).Map()
	require.NoError(r, err)
	assert.Equal(r, want, got)
}

func unknownObjectOnDurable(r *Rig) {
	r.passObject(r.Connect(r.stompURL, gojms.WithClientID(r.Name)), jms.Topic(r.Name), listener.Durable("d"))
}

func (r *Rig) passObject(conn *jms.Connection, dest jms.Destination, options ...listener.Option) {
	texts, object := r.readTexts(conn, dest, options...), jms.NewObjectMessage([]byte(javaUnknown))
	r.sendMarked(dest, object)
	r.fill(dest, 1)
	r.assertKept(object)
	assert.Equal(r, "0", <-texts)
}

// KnownObject checks a broker that can show a Java string as XML.
func KnownObject(r *Rig) {
	r.readTexts(r.Stomp, r.Queue)
	object := jms.NewObjectMessage([]byte(javaString))
	r.sendMarked(r.Queue, object)
	r.assertKept(object)
}
