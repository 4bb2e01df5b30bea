package rabbitmq_test

import (
	"math"
	"strings"
	"testing"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

// whole decodes the parts of a delivery that are decoded on first use.
func whole(t *testing.T, d *jms.Delivery) jms.Envelope {
	t.Helper()
	e := d.Envelope
	var err error
	if d.DecodeBody != nil {
		e.Body, err = d.DecodeBody()
		require.NoError(t, err)
	}
	if d.DecodeProperties != nil {
		e.Properties, err = d.DecodeProperties()
		require.NoError(t, err)
	}
	return e
}

func TestEveryPartOfAMessageArrivesAsItWasSent(t *testing.T) {
	long := strings.Repeat("é", 200)
	var deep any = "bottom"
	for range 60 {
		deep = []any{deep}
	}
	values := map[string]any{
		"nil": nil, "bool": true, "byte": int8(-1), "short": int16(-2), "int": int32(-3), "long": int64(-4),
		"float": float32(1.5), "double": 2.5, "infinite": math.Inf(1), "char": jms.Char('x'), "text": " a:\\\n😀 ",
		"bytes": []byte{0, 1}, "list": []any{int8(1), "a"}, "empty list": []any{}, "map": map[string]any{"a": int64(1)},
		"deep": deep, "wide": make([]any, 9000), long: "long name",
		"CC": "not a routing key", "BCC": []any{"nor this"}, "x-delivery-count": int64(7), "x-jms-body": "map", "gojms-delay-to": "me",
		rabbitmq.ContentType: "application/json", rabbitmq.ContentEncoding: "identity",
	}
	now := time.UnixMilli(time.Now().UnixMilli())
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		r.subscribe(queue, 100)
		for _, body := range []jms.Body{
			{},
			{Kind: jms.TextBody},
			{Kind: jms.TextBody, Text: strings.Repeat("ü\x00", 100_000)},
			{Kind: jms.BytesBody, Bytes: []byte("looks like text")},
			{Kind: jms.ObjectBody, Bytes: []byte{0xac, 0xed}},
			{Kind: jms.MapBody, Map: values},
			{Kind: jms.StreamBody, Stream: []any{int8(1), jms.Char('c'), "s", nil}},
		} {
			for _, e := range []jms.Envelope{
				{ID: "ID:chosen", CorrelationID: "c", Type: "t", ReplyTo: jms.Queue("replies"), Priority: 9, Persistent: true, Timestamp: now},
				{
					ID: "ID:" + long, CorrelationID: long, Type: long, ReplyTo: rabbitmq.Exchange("a/b", "c?d"), Properties: values,
					OriginalDestination: jms.Topic("prices"), Timestamp: now, Expiration: now.Add(200_000 * time.Hour),
				},
			} {
				e.Destination, e.Body = queue, body
				r.must(&jms.Send{Envelope: e})
				assert.Equal(t, e, whole(t, r.next()))
			}
		}
	})
}

func TestMessagesOfOtherClientsCanBeRead(t *testing.T) {
	r, queue, plain := newRig(t), jms.Queue(servers.Unique(t)), plainClient(t)
	r.subscribe(queue, 100)
	receive := func(p amqp091.Publishing) jms.Envelope {
		require.NoError(t, plain.Publish("", queue.Name(), false, false, p))
		return whole(t, r.next())
	}
	for contentType, want := range map[string]jms.BodyKind{
		"": jms.TextBody, "application/json": jms.TextBody, "Text/HTML; charset=utf-8": jms.TextBody,
		"application/octet-stream": jms.BytesBody, "application/protobuf": jms.BytesBody,
	} {
		assert.Equal(t, want, receive(amqp091.Publishing{ContentType: contentType, Body: []byte("{}")}).Body.Kind, contentType)
	}
	sent := time.Unix(1_700_000_000, 0)
	assert.Equal(t, jms.Envelope{
		Destination: queue, ReplyTo: jms.NewDestination(jms.KindTempQueue, "amq.gen-1"), UserID: "guest",
		Priority: jms.DefaultPriority, Timestamp: sent, Body: jms.Body{Kind: jms.BytesBody, Bytes: []byte{0xff}},
		Properties: map[string]any{"byte": int16(200), "price": 1.25, "at": sent.UnixMilli(), "raw": []byte{0xfe}},
	}, receive(amqp091.Publishing{
		ReplyTo: "amq.gen-1", UserId: "guest", Timestamp: sent, Body: []byte{0xff},
		Headers: amqp091.Table{"byte": byte(200), "price": amqp091.Decimal{Scale: 2, Value: 125}, "at": sent, "raw": "\xfe"},
	}))
}

func TestBytesThatLookLikeTextStayBytesWithoutAContentType(t *testing.T) {
	r, queue, plain := newRig(t), jms.Queue(servers.Unique(t)), plainClient(t)
	body := jms.Body{Kind: jms.BytesBody, Bytes: []byte("looks like text")}
	for _, sent := range []time.Time{time.Now(), {}} {
		r.must(&jms.Send{Destination: queue, Timestamp: sent, Body: body, Priority: jms.DefaultPriority})
	}
	raw, _, err := plain.Get(queue.Name(), false)
	require.NoError(t, err)
	assert.Empty(t, raw.ContentType)
	require.NoError(t, raw.Reject(true))

	r.subscribe(queue, 100)
	for range 2 {
		assert.Equal(t, body, whole(t, r.next()).Body)
	}
}

func TestAnOrdinaryMessageKeepsItsMillisecondsWithoutAHeader(t *testing.T) {
	r, queue, plain := newRig(t), jms.Queue(servers.Unique(t)), plainClient(t)
	send := r.text(queue, "x")
	send.Timestamp = time.UnixMilli(1_700_000_000_437)
	r.must(send)
	raw, _, err := plain.Get(queue.Name(), false)
	require.NoError(t, err)
	assert.Empty(t, raw.Headers)
	assert.Equal(t, time.Unix(1_700_000_000, 0), raw.Timestamp)

	require.NoError(t, raw.Reject(true))
	r.subscribe(queue, 2)
	assert.Equal(t, send.Timestamp, r.next().Timestamp)
	require.NoError(t, plain.Publish("", queue.Name(), false, false, amqp091.Publishing{MessageId: "order:437", Timestamp: raw.Timestamp}))
	assert.Equal(t, raw.Timestamp, r.next().Timestamp, "the end of this id is no time")
}

func TestAnotherClientGetsItsDirectReply(t *testing.T) {
	const direct = "amq.rabbitmq.reply-to"
	r, queue, plain := newRig(t), jms.Queue(servers.Unique(t)), plainClient(t)
	r.subscribe(queue, 1)
	replies, err := plain.Consume(direct, "", true, false, false, false, nil)
	require.NoError(t, err)
	require.NoError(t, plain.Publish("", queue.Name(), false, false, amqp091.Publishing{ReplyTo: direct}))

	reply := r.text(r.next().ReplyTo, "pong")
	reply.Properties = map[string]any{"n": int32(1)}
	r.must(reply)
	got := testkit.Await(t, replies)
	assert.Equal(t, "pong", string(got.Body))
	assert.Equal(t, "text/plain", got.ContentType)
	assert.Equal(t, amqp091.Table{"n": int32(1)}, got.Headers)
	assert.True(t, strings.HasPrefix(got.MessageId, r.name+":"), got.MessageId)
}
