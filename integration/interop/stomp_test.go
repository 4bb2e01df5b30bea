package interop

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// An endpoint sends and receives on a named queue.
type endpoint struct {
	send    func(t *testing.T, queue string, m *jms.Message)
	receive func(t *testing.T, queue string) described
}

func goEndpoint(t *testing.T, url string) endpoint {
	tpl := template.New(testkit.Connect(t, url))
	return endpoint{
		send: func(t *testing.T, queue string, m *jms.Message) {
			require.NoError(t, tpl.Send(testkit.Context(t), jms.Queue(queue), m))
		},
		receive: func(t *testing.T, queue string) described {
			m, err := template.Receive[*jms.Message](testkit.Context(t), tpl, jms.Queue(queue))
			require.NoError(t, err)
			return describe(t, m)
		},
	}
}

func javaEndpoint(url string) endpoint {
	return endpoint{
		send: func(t *testing.T, queue string, m *jms.Message) {
			java.call(t, "send", args{"url": url, "destination": queue, "message": describe(t, m)}, nil)
		},
		receive: func(t *testing.T, queue string) (got described) {
			java.call(t, "receive", args{"url": url, "destination": queue}, &got)
			return got
		},
	}
}

// A crossing is one message as JMS and as STOMP see it.
type crossing struct {
	message *jms.Message
	body    []byte
	headers map[string]string
}

func crossings(t *testing.T, text string) map[string]crossing {
	const note = " a:b\\c\nd é "
	binary := []byte{0, 1, 0xff, 0, '\n'}
	all := map[string]crossing{
		"text":  {message: jms.NewTextMessage(text), body: []byte(text)},
		"bytes": {message: jms.NewBytesMessage(binary), body: binary},
	}
	for name, c := range all {
		c.message.SetCorrelationID("c-1")
		c.message.SetType("order")
		c.message.SetReplyTo(jms.Topic("replies"))
		require.NoError(t, c.message.SetPriority(7))
		require.NoError(t, c.message.SetProperty("note", note))
		c.headers = map[string]string{
			"correlation-id": "c-1", "type": "order", "reply-to": "/topic/replies",
			"priority": "7", "persistent": "true", "note": note,
		}
		all[name] = c
	}
	return all
}

func TestMessagesCrossToStompPyAndBack(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		endpoints := map[string]endpoint{
			"Java": javaEndpoint(b.url), "Go on OpenWire": goEndpoint(t, b.url), "Go on STOMP": goEndpoint(t, "stomp://"+b.stomp),
		}
		for who, e := range endpoints {
			for name, c := range crossings(t, "héllo 日本語") {
				binary := c.message.Kind() == jms.BytesBody
				t.Run(name+" from "+who, func(t *testing.T) {
					queue := servers.Unique(t)
					e.send(t, queue, c.message)
					var got struct {
						Headers map[string]string
						Body    []byte
					}
					python.call(t, "receive", args{"addr": b.stomp, "name": queue}, &got)
					assert.Equal(t, c.body, got.Body)
					assert.Subset(t, got.Headers, c.headers)
				})
				t.Run(name+" to "+who, func(t *testing.T) {
					queue := servers.Unique(t)
					python.call(t, "send", args{
						"addr": b.stomp, "name": queue, "body": c.body, "binary": binary, "headers": c.headers,
					}, nil)
					requireSame(t, describe(t, c.message), e.receive(t, queue))
				})
			}
		}
	})
}

// ActiveMQ passes a text's bytes unchanged between the protocols, although Java and STOMP write an
// emoji differently. Go reads both forms.
func TestAnEmojiBetweenTheProtocols(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		queue := servers.Unique(t)
		for _, url := range []string{b.url, "stomp://" + b.stomp} {
			python.call(t, "send", args{"addr": b.stomp, "name": queue, "body": []byte("😀"), "binary": false, "headers": args{}}, nil)
			assert.Equal(t, typedValue("😀"), goEndpoint(t, url).receive(t, queue).Body)
		}

		javaEndpoint(b.url).send(t, queue, jms.NewTextMessage("😀"))
		var got struct{ Body []byte }
		python.call(t, "receive", args{"addr": b.stomp, "name": queue}, &got)
		assert.Equal(t, "\xed\xa0\xbd\xed\xb8\x80", string(got.Body))
	})
}

func TestGoOnStompCrossesToJavaAndBack(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		conn := testkit.Connect(t, "stomp://"+b.stomp)
		for name, c := range crossings(t, awkward) {
			t.Run(name, func(t *testing.T) { exchange(t, conn, args{"url": b.url}, c.message) })
		}
	})
}
