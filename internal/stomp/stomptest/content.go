package stomptest

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

func anyProperty(r *Rig) {
	want := map[string]any{
		"escapes": "a:b\nc\\n\r", "spaces": "  x  ", "empty": "", "zero": "a\x00\x00b", "emoji": "é😀",
		"long": strings.Repeat(":", 30000), "a:b": "colon", "a\n\nb": "lines", `a\cb`: "slash", "é": "accent",
	}
	want[" a b "] = "spaces"
	for name := range strings.FieldsSeq(`destination receipt transaction content-length content-type amq-msg-type transformation
		correlation-id expires timestamp priority type reply-to persistent message-id redelivered subscription ack id browser
		original-destination gojmsId gojmsExtra0`) {
		want[name] = "mine"
	}
	for i := range 1200 {
		want[fmt.Sprint("p", i)] = "v"
	}
	msg := jms.NewTextMessage("body")
	msg.SetID("ID:chosen")
	msg.SetCorrelationID(strings.Repeat("c", 20000))
	for name, value := range want {
		require.NoError(r, msg.SetProperty(name, value))
	}
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		got := r.pass(r.Stomp, reader, msg)
		properties, err := got.Properties()
		require.NoError(r, err)
		assert.Len(r, properties, len(want))
		for name, value := range want {
			assert.Equal(r, value, properties[name], "%q", name)
		}
		assert.Equal(r, []any{"ID:chosen", "body", "", 4, true, time.Time{}, jms.Destination{}, msg.CorrelationID()},
			[]any{got.ID(), r.Text(got), got.Type(), got.Priority(), got.Persistent(), got.Expiration(), got.ReplyTo(), got.CorrelationID()})
	}
}

func anyText(r *Rig) {
	for _, text := range []string{"", "\n", "é 😀", "a\x00\nSEND\ndestination:x\n\n\x00"} {
		for _, way := range [][2]*jms.Connection{{r.Stomp, r.Stomp}, {r.Stomp, r.OpenWire}, {r.OpenWire, r.Stomp}} {
			assert.Equal(r, text, r.Text(r.pass(way[0], way[1], jms.NewTextMessage(text))))
		}
	}
}

func anyMap(r *Rig) {
	want := map[string]any{
		"emoji": "😀", "😀": "key", "zero": "a\x00b", "markup": " <a>&amp;]]>\r\n\t\x01 ", "empty": "", "null": nil,
		"char": jms.Char('<'), "inf": math.Inf(-1), "tiny": float32(1e-9), "long": int64(math.MinInt64),
		"nested": map[string]any{"list": []any{"😀", int8(1), []any{}}},
	}
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		got, err := r.pass(r.Stomp, reader, jms.NewMapMessage(want)).Map()
		require.NoError(r, err)
		assert.Equal(r, want, got)
	}
	want = map[string]any{"bytes": []byte{0, 1}, "markup": want["markup"], "same": "x", "again": "x"}
	got, err := r.pass(r.OpenWire, r.Stomp, jms.NewMapMessage(want)).Map()
	require.NoError(r, err)
	assert.Equal(r, want, got)
}

func hiddenFields(r *Rig) {
	msg := jms.NewEmptyMessage()
	msg.SetGroupID("a&b=c")
	msg.SetGroupSequence(3)
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		got := r.pass(r.Stomp, reader, msg)
		assert.Equal(r, []any{jms.NoBody, "a&b=c", int32(3)}, []any{got.Kind(), got.GroupID(), got.GroupSequence()})
	}
}

func foreignProperties(r *Rig) {
	want := map[string]any{"expires": "3600", "priority": "high", "timestamp": "noon", "reply-to": "a@b.example", "redelivered": "no"}
	msg := jms.NewTextMessage("x")
	for name, value := range want {
		require.NoError(r, msg.SetProperty(name, value))
	}
	got := r.pass(r.OpenWire, r.Stomp, msg)
	properties, _ := got.Properties()
	assert.Equal(r, want, properties)
	assert.Zero(r, got.Expiration())
}

func uncarried(r *Rig) {
	with := func(name string, value any) *jms.Message {
		msg := jms.NewTextMessage("x")
		require.NoError(r, msg.SetProperty(name, value))
		return msg
	}
	for _, msg := range []*jms.Message{
		with("list", []any{1}), with("AMQ_SCHEDULED_DELAY", "soon"), with("AMQ_SCHEDULED_CRON", "99 * * * *"),
		with("huge", strings.Repeat("x", 2<<20)), jms.NewMapMessage(map[string]any{"b": []byte{1}}),
	} {
		assert.ErrorIs(r, r.Stomp.Send(r.Ctx, r.Queue, msg), jms.ErrNotSent)
		assert.ErrorIs(r, r.Stomp.SendBatch(r.Ctx, r.Queue, []*jms.Message{jms.NewTextMessage("x"), msg}), jms.ErrNotSent)
	}
	assert.ErrorIs(r, r.Stomp.Send(r.Ctx, jms.Queue(strings.Repeat("q", 11000)), jms.NewTextMessage("x")), jms.ErrUnsupported)

	after := jms.NewTextMessage("after")
	after.SetID("ID:after") // its stamp fits only if the refused ones were not counted
	assert.Equal(r, "ID:after", r.pass(r.Stomp, r.Stomp, after).ID())
}

func chosenID(r *Rig) {
	msg := jms.NewTextMessage("chosen")
	msg.SetID("ID:order,7")
	for _, way := range [][2]*jms.Connection{{r.OpenWire, r.Stomp}, {r.OpenWire, r.OpenWire}, {r.Stomp, r.OpenWire}} {
		got := r.pass(way[0], way[1], msg)
		properties, _ := got.Properties()
		assert.Equal(r, "ID:order,7", got.ID())
		assert.Empty(r, properties)
	}
	assert.Empty(r, r.Drain(r.Queue))
}

// copiedStamp plays a forwarder that copies every property, whose message must not pass for a repeat.
func copiedStamp(r *Rig) {
	msg := jms.NewTextMessage("copy")
	require.NoError(r, msg.SetProperty("gojmsId", "ID:other:1:1:1:1,ID:first"))
	for _, reader := range []*jms.Connection{r.Stomp, r.OpenWire} {
		assert.NotEqual(r, "ID:first", r.pass(r.OpenWire, reader, msg).ID())
	}
}

func largeMessage(r *Rig) {
	text := strings.Repeat("x", 100<<10)
	assert.Len(r, r.Text(r.pass(r.Stomp, r.Stomp, jms.NewTextMessage(text))), len(text))
}

// Oversized checks a broker that takes frames of at most limit bytes.
func Oversized(r *Rig, limit int) {
	_, k := r.Consumer(jms.AutoAck, r.Queue, jms.ConsumerConfig{})
	for _, huge := range []*jms.Message{jms.NewTextMessage(strings.Repeat("x", limit+1)), jms.NewBytesMessage(make([]byte, 20*limit))} {
		err := r.Stomp.Send(r.Ctx, r.Queue, huge)
		assert.ErrorIs(r, err, jms.ErrRefused)
		assert.ErrorContains(r, err, "maximum frame size")
		assert.ErrorIs(r, r.Stomp.SendBatch(r.Ctx, r.Queue, []*jms.Message{jms.NewTextMessage("x"), huge}), jms.ErrRefused)
	}
	require.NoError(r, r.Stomp.Send(r.Ctx, r.Queue, jms.NewTextMessage(strings.Repeat("x", limit-1000))))
	assert.Len(r, r.Text(r.Next(k)), limit-1000)
}

func compressedZero(r *Rig) {
	sender, text := r.Connect(r.openWireURL+"?jms.useCompression=true"), strings.Repeat("a\x00\x00b", 500)+"\x00"
	assert.Equal(r, text, r.Text(r.pass(sender, r.Stomp, jms.NewTextMessage(text))))
}
