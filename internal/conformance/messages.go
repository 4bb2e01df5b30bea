package conformance

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

// awkward are strings that a protocol's framing or escaping could spoil.
var awkward = []string{
	"", "a:b", `back\slash\n\c`, "line\nfeed", "carriage\r\nreturn\r", "  edges  ", "\ttab",
	"grüße, 世界", "🙂 outside the basic plane", "nul\x00inside", `<a href="x">&amp;</a>`, `{"n":1}`, "007",
}

// scalars has a value of each type that JMS allows in a property.
var scalars = map[string]any{
	"yes": true, "no": false, "byte": int8(math.MinInt8), "short": int16(math.MaxInt16), "int": int32(math.MinInt32),
	"long": int64(math.MaxInt64), "float": float32(1.5), "double": -2.25, "string": "text",
}

func messages(s suite) {
	bodies(s)
	headers(s)
	properties(s)
}

func bodies(s suite) {
	s.test("text arrives as text, unchanged", func(r *rig) {
		queue := r.queue("q")
		all := append([]string{strings.Repeat("é🙂x", 100_000)}, awkward...)
		r.send(queue, all...)
		for _, msg := range r.holds(queue, all...) {
			assert.Equal(r, jms.TextBody, msg.Kind())
		}
	})

	s.test("bytes arrive as bytes, whole", func(r *rig) {
		every := make([]byte, 256)
		for i := range every {
			every[i] = byte(i)
		}
		for _, data := range [][]byte{{}, {0}, []byte("looks like text"), every, bytes.Repeat(every, 8192)} {
			got := must(r.roundTrip(jms.NewBytesMessage(data)).Bytes())(r)
			assert.True(r, bytes.Equal(data, got), "sent %d bytes, got %d", len(data), len(got))
		}
	})

	s.test("a message may have no body", func(r *rig) {
		msg := jms.NewEmptyMessage()
		msg.SetType("ping")
		got := r.roundTrip(msg)
		assert.Equal(r, jms.NoBody, got.Kind())
		assert.Equal(r, "ping", got.Type())
	})

	s.test("a map keeps its values and their types", func(r *rig) {
		entries := map[string]any{"char": jms.Char('é'), "ключ 🙂": "grüße <&>", "empty": "", "digits": "007"}
		maps.Copy(entries, scalars)
		nested := map[string]any{"nil": nil, "list": []any{int32(1), "two"}, "map": map[string]any{"deep": true}}
		for _, want := range []map[string]any{entries, nested, {"one": "entry"}, {}} {
			if r.lacks(r.caps.MapBodies, r.conn.Send(r.ctx, r.queue("q"), jms.NewMapMessage(want))) {
				return
			}
			got := must(r.conn.ReceiveOne(r.ctx, r.queue("q"), config{}, nil))(r)
			assert.Equal(r, want, must(got.Map())(r))
		}
	})

	s.test("a map keeps bytes, emoji and NUL, or over STOMP may be refused", func(r *rig) {
		for _, value := range []any{[]byte{0, 1, 255}, "🙂", "nul\x00inside", []any{"🙂"}} {
			want := map[string]any{"value": value}
			err := r.conn.Send(r.ctx, r.queue("q"), jms.NewMapMessage(want))
			if !r.lacks(r.caps.MapBodies && (err == nil || r.caps.Protocol != "stomp"), err) {
				assert.Equal(r, want, must(must(r.conn.ReceiveOne(r.ctx, r.queue("q"), config{}, nil))(r).Map())(r))
			}
		}
		r.holds(r.queue("q"))
	})

	s.test("a stream keeps its values and their types", func(r *rig) {
		values := []any{true, int8(-1), int16(2), int32(3), int64(4), float32(5.5), 6.5, jms.Char('x'), "grüße 🙂", []byte{0, 7}, nil}
		if r.lacks(r.caps.StreamBodies, r.conn.Send(r.ctx, r.queue("q"), jms.NewStreamMessage(values...))) {
			return
		}
		assert.Equal(r, values, must(r.read(r.queue("q")).next().Stream())(r))
	})

	s.test("a Java object is carried as it is", func(r *rig) {
		serialised := []byte("\xac\xed\x00\x05t\x00\x05hello")
		if r.lacks(r.caps.ObjectBodies, r.conn.Send(r.ctx, r.queue("q"), jms.NewObjectMessage(serialised))) {
			return
		}
		assert.Equal(r, serialised, must(r.read(r.queue("q")).next().Object())(r))
	})

	s.test("text that is not UTF-8 is not sent", func(r *rig) {
		assert.ErrorIs(r, r.conn.Send(r.ctx, r.queue("q"), jms.NewTextMessage("\xff")), jms.ErrNotSent)
		r.holds(r.queue("q"))
	})
}

func headers(s suite) {
	s.test("a new message is persistent, of priority 4 and for ever", func(r *rig) {
		before := time.Now().Truncate(time.Millisecond)
		got := r.roundTrip(jms.NewTextMessage("plain"))
		assert.True(r, got.Persistent())
		assert.Equal(r, jms.DefaultPriority, got.Priority())
		assert.Zero(r, got.Expiration())
		assert.Regexp(r, "^ID:.", got.ID())
		assert.WithinRange(r, got.Timestamp(), before, time.Now())
		assert.Equal(r, r.queue("trip"), got.Destination())
		assert.Equal(r, 1, got.DeliveryCount())
		assert.False(r, got.Redelivered())
		assert.Zero(r, got.ReplyTo())
		assert.Zero(r, got.OriginalDestination())
		assert.Empty(r, got.CorrelationID()+got.Type()+got.GroupID())
		assert.Empty(r, must(got.Properties())(r))
	})

	s.test("every header arrives", func(r *rig) {
		for priority, replyTo := range map[int]jms.Destination{0: r.queue("replies"), 9: r.topic("replies")} {
			msg := jms.NewTextMessage("headed")
			msg.SetCorrelationID("order-17")
			msg.SetType("order")
			msg.SetReplyTo(replyTo)
			msg.SetPersistent(false)
			r.ok(msg.SetPriority(priority))
			r.ok(msg.SetTTL(time.Hour))

			got := r.roundTrip(msg)
			assert.Equal(r, "order-17", got.CorrelationID())
			assert.Equal(r, "order", got.Type())
			assert.Equal(r, replyTo, got.ReplyTo())
			assert.False(r, got.Persistent())
			assert.Equal(r, priority, got.Priority())
			assert.WithinDuration(r, got.Timestamp().Add(time.Hour), got.Expiration(), time.Millisecond)
		}
	})

	s.test("each send of a message gets its own id", func(r *rig) {
		msg := r.text("again")
		first := r.roundTrip(msg)
		assert.NotEqual(r, first.ID(), r.roundTrip(msg).ID())
	})

	s.test("a chosen id arrives, and does not drop repeats", func(r *rig) {
		queue, msg := r.queue("q"), r.text("chosen")
		msg.SetID(r.conn.NewID())
		r.sendMessage(queue, msg)
		r.sendMessage(queue, msg)
		for _, got := range r.holds(queue, "chosen", "chosen") {
			assert.Equal(r, msg.ID(), got.ID())
		}
	})

	s.test("a received message can be sent on", func(r *rig) {
		msg := r.text("parcel", "region", "eu")
		msg.SetCorrelationID("c")
		first := r.roundTrip(msg)
		r.sendMessage(r.queue("next"), first)
		second := r.holds(r.queue("next"), "parcel")[0]
		assert.NotEqual(r, first.ID(), second.ID())
		assert.Equal(r, r.queue("next"), second.Destination())
		assert.Equal(r, "c", second.CorrelationID())
		assert.Equal(r, must(msg.Properties())(r), must(second.Properties())(r))
	})

	s.test("awkward text in headers and properties is unchanged", func(r *rig) {
		for _, text := range awkward {
			msg := r.text("body", "value", text)
			msg.SetCorrelationID(text)
			msg.SetType(text)
			got := r.roundTrip(msg)
			assert.Equal(r, []any{text, text, text}, []any{got.CorrelationID(), got.Type(), property(got, "value")})
		}
	})
}

func properties(s suite) {
	s.test("properties keep their types, or else arrive as strings", func(r *rig) {
		msg, want := jms.NewTextMessage("typed"), map[string]any{}
		for name, value := range scalars {
			r.ok(msg.SetProperty(name, value))
			if want[name] = value; !r.caps.TypedProperties {
				want[name] = fmt.Sprint(value)
			}
		}
		assert.Equal(r, want, must(r.roundTrip(msg).Properties())(r))
	})

	s.test("properties may hold bytes, lists and maps", func(r *rig) {
		msg := r.text("nested", "bytes", []byte{0, 255}, "list", []any{int64(1), "two"}, "map", map[string]any{"k": true})
		if r.lacks(r.caps.TypedProperties, r.conn.Send(r.ctx, r.queue("q"), msg)) {
			return
		}
		assert.Equal(r, must(msg.Properties())(r), must(r.read(r.queue("q")).next().Properties())(r))
	})

	s.test("a property named like a protocol's header is kept or refused, never obeyed", func(r *rig) {
		for _, name := range []string{
			"destination", "persistent", "priority", "expires", "expiration", "transaction", "receipt", "ack", "subscription",
			"message-id", "content-length", "content-type", "redelivered", "browser", "type", "timestamp", "transformation",
			"reply-to", "correlation-id", "original-destination", "CC", "user-id", "x-death", "a:b", "with space", "new\nline", "naïve",
		} {
			err := r.conn.Send(r.ctx, r.queue("q"), r.text(name, name, "1"))
			if err != nil {
				require.ErrorIs(r, err, jms.ErrNotSent, name)
				continue
			}
			got := must(r.conn.ReceiveOne(r.ctx, r.queue("q"), config{}, nil))(r)
			assert.Equal(r, map[string]any{name: "1", ownerProperty: r.id}, must(got.Properties())(r))
			assert.Equal(r, []any{name, true, 4, false, ""}, []any{textOf(got), got.Persistent(), got.Priority(), got.Redelivered(), got.Type()})
		}
		r.holds(r.queue("q"))
	})

	s.test("a long property is kept or refused, and the connection lives on", func(r *rig) {
		long := strings.Repeat("x", 200_000)
		if err := r.conn.Send(r.ctx, r.queue("q"), r.text("long", "trace", long)); err != nil {
			require.ErrorIs(r, err, jms.ErrNotSent)
			r.holds(r.queue("q"))
			return
		}
		assert.Len(r, property(r.holds(r.queue("q"), "long")[0], "trace"), len(long))
	})
}
