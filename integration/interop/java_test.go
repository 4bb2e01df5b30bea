package interop

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// awkward has characters of each length in UTF-8, and the two that modified UTF-8 writes differently.
const awkward = "aé€ 日本語 😀 \x00 end"

func samples(t *testing.T) map[string]*jms.Message {
	scalars := map[string]any{
		"true": true, "false": false,
		"byte": int8(math.MinInt8), "short": int16(math.MinInt16), "int": int32(math.MinInt32),
		"long": int64(math.MaxInt64), "negativeLong": int64(math.MinInt64),
		"float": float32(1.1), "double": math.Pi, "infinity": math.Inf(-1), "negativeZero": math.Copysign(0, -1),
		"empty": "", "string": awkward, "spaced": " a:b\\c\r\nd ", "clé": "a name that is not ASCII",
	}
	nested := map[string]any{
		"list": []any{int32(1), "deux é", []any{true}},
		"map":  map[string]any{"inner": map[string]any{"n": int64(7), "s": "é"}},
	}
	// Java changes its encoding at 8,191 characters, and a 16-bit length ends at 65,535 bytes.
	large := map[string]any{
		"below": strings.Repeat("€", 8190), "at": strings.Repeat("€", 8191), "huge": strings.Repeat(awkward, 5000),
	}
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	withProperties := func(properties map[string]any) *jms.Message {
		m := jms.NewEmptyMessage()
		for name, value := range properties {
			require.NoError(t, m.SetProperty(name, value))
		}
		return m
	}

	headers := jms.NewTextMessage("headers")
	headers.SetCorrelationID("correlation " + awkward)
	headers.SetType("type " + awkward)
	headers.SetReplyTo(jms.Topic("réponses"))
	headers.SetGroupID("group " + awkward)
	headers.SetGroupSequence(3)
	headers.SetPersistent(false)
	require.NoError(t, headers.SetPriority(9))
	require.NoError(t, headers.SetTTL(time.Hour))
	longestHeader := jms.NewEmptyMessage()
	longestHeader.SetCorrelationID(strings.Repeat("x", 32766))

	return map[string]*jms.Message{
		"no body":      jms.NewEmptyMessage(),
		"text":         jms.NewTextMessage(awkward),
		"empty text":   jms.NewTextMessage(""),
		"large text":   jms.NewTextMessage(strings.Repeat(awkward, 50_000)),
		"bytes":        jms.NewBytesMessage(everyByte),
		"empty bytes":  jms.NewBytesMessage(nil),
		"large bytes":  jms.NewBytesMessage([]byte(strings.Repeat(string(everyByte), 4096))),
		"map":          jms.NewMapMessage(scalars),
		"map only":     jms.NewMapMessage(map[string]any{"char": jms.Char('é'), "bytes": everyByte, "null": nil}),
		"nested map":   jms.NewMapMessage(nested),
		"large map":    jms.NewMapMessage(large),
		"empty map":    jms.NewMapMessage(nil),
		"empty stream": jms.NewStreamMessage(),
		"stream": jms.NewStreamMessage(true, int8(-1), int16(-2), jms.Char('€'), int32(-3), int64(-4),
			float32(0.1), 0.1, awkward, everyByte, nil, large["below"], large["at"], large["huge"]),
		// The Java string "hello", serialised.
		"object":            jms.NewObjectMessage([]byte("\xac\xed\x00\x05t\x00\x05helloy")),
		"properties":        withProperties(scalars),
		"nested properties": withProperties(nested),
		"large properties":  withProperties(large),
		"headers":           headers,
		"longest header":    longestHeader,
	}
}

// exchange sends m from Go to Java and from Java to Go, and checks that it arrives unchanged.
func exchange(t *testing.T, conn *jms.Connection, javaSide args, m *jms.Message) {
	ctx, tpl := testkit.Context(t), template.New(conn)
	want := describe(t, m)

	t.Run("to Java", func(t *testing.T) {
		queue := jms.Queue(servers.Unique(t))
		require.NoError(t, tpl.Send(ctx, queue, m))
		var got described
		java.call(t, "receive", javaSide.with(args{"destination": queue.String()}), &got)
		assert.Regexp(t, `^ID:.+:\d+$`, got.ID)
		delete(got.Properties, stomp.HeaderID) // a sender on STOMP has no other way to keep its id
		requireSame(t, want, got)
	})
	t.Run("from Java", func(t *testing.T) {
		queue := jms.Queue(servers.Unique(t))
		var id string
		java.call(t, "send", javaSide.with(args{"destination": queue.String(), "message": want}), &id)
		got, err := template.Receive[*jms.Message](ctx, tpl, queue)
		require.NoError(t, err)
		assert.Equal(t, id, got.ID())
		assert.Equal(t, queue, got.Destination())
		requireSame(t, want, describe(t, got))
	})
}

func TestEveryTypeCrossesToJavaAndBack(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		for form, url := range map[string]string{"plain": b.url, "compressed": b.url + "?jms.useCompression=true"} {
			conn := testkit.Connect(t, url)
			for name, m := range samples(t) {
				t.Run(form+"/"+name, func(t *testing.T) { exchange(t, conn, args{"url": url}, m) })
			}
		}
	})
}

func TestEverySchemeCrossesToJavaAndBack(t *testing.T) {
	s := servers.Start(t, servers.ActiveMQ{ClientCertificates: true})
	javaSide := args{"url": s.URL("ssl"), "certs": s.Certificates().Dir}
	m := samples(t)["large text"]
	for _, scheme := range []string{"nio", "auto", "auto+nio"} {
		t.Run(scheme, func(t *testing.T) { exchange(t, testkit.Connect(t, s.URL(scheme)), javaSide, m) })
	}
	for _, scheme := range []string{"ssl", "nio+ssl"} {
		t.Run(scheme, func(t *testing.T) {
			exchange(t, testkit.Connect(t, s.URL(scheme), gojms.WithTLS(s.Certificates().ClientConfig())), javaSide, m)
		})
	}
}
