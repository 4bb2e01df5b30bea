package amqp

import (
	"testing"
	"time"
	"unicode/utf8"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
)

func TestOnlyItsOwnIDMakesBytesOfAMessageWithNoContentType(t *testing.T) {
	sent := time.UnixMilli(1767225600123)
	second := sent.Truncate(time.Second)
	c := &codec{linkName: "ID:host-abcdefgh:2"}
	own := c.newID(&jms.Envelope{Sequence: 1, Timestamp: sent})
	for _, test := range []struct {
		id        string
		timestamp time.Time
		want      jms.BodyKind
	}{
		{own, second, jms.BytesBody},
		{own, time.Time{}, jms.TextBody},
		{own, second.Add(time.Second), jms.TextBody},
		{"ID:1767225600123", second, jms.TextBody},
		{"ID:order:1767225600123", second, jms.TextBody},
		{"ID:shop:order:1767225600123", second, jms.TextBody},
	} {
		var in jms.Delivery
		c.decode(&amqp091.Delivery{MessageId: test.id, Timestamp: test.timestamp, Body: []byte("hello")}, jms.Queue("q"), &in)
		require.Equal(t, test.want, in.Body.Kind, "%+v", test)
	}
}

// FuzzDecode checks that whatever another client sends can be handed over, and keeps its content.
func FuzzDecode(f *testing.F) {
	for _, contentType := range contentTypes {
		f.Add(contentType, headerBody, "text", []byte("{}"))
		f.Add(contentType, headerReplyTo, "exchange://a/b", []byte{0, 0, 0, 1, 0xff})
	}
	f.Fuzz(func(t *testing.T, contentType, header, value string, data []byte) {
		var in jms.Delivery
		new(codec).decode(&amqp091.Delivery{
			ContentType: contentType, Exchange: dueExchange, Body: data,
			Headers: amqp091.Table{headerProperties: data, header: value},
		}, jms.Queue("q"), &in)
		if in.DecodeProperties != nil {
			properties, _ := in.DecodeProperties()
			require.NotNil(t, properties)
		}
		body := in.Body
		if in.DecodeBody != nil {
			var err error
			if body, err = in.DecodeBody(); err == nil {
				return
			}
		}
		require.True(t, utf8.ValidString(body.Text))
		require.Equal(t, string(data), body.Text+string(body.Bytes))
	})
}
