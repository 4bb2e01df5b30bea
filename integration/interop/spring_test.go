package interop

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// The twins of the records in OrderService.java, which Spring knows by the type ids "order" and "receipt".
type (
	order struct {
		Item     string `json:"item"`
		Quantity int    `json:"quantity"`
	}
	receipt struct {
		Item  string `json:"item"`
		Cents int    `json:"cents"`
	}
)

const item = "café ☕ 😀"

// converter is the counterpart of the peer's.
func converter(spring args) template.JSON {
	return template.JSON{Types: map[string]any{"order": order{}, "receipt": receipt{}}, Bytes: spring["format"] == "BYTES"}
}

// withSpring runs a test on each broker and protocol, with Spring's Jackson converter writing each
// of its two kinds of message.
func withSpring(t *testing.T, test func(t *testing.T, conn *jms.Connection, queue jms.Destination, spring args)) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		for protocol, url := range map[string]string{"OpenWire": b.url, "STOMP": "stomp://" + b.stomp} {
			for _, format := range []string{"TEXT", "BYTES"} {
				t.Run(protocol+"/"+format, func(t *testing.T) {
					name := servers.Unique(t)
					test(t, testkit.Connect(t, url), jms.Queue(name), args{"url": b.url, "destination": name, "format": format})
				})
			}
		}
	})
}

func TestGoAnswersSpringsSendAndReceive(t *testing.T) {
	withSpring(t, func(t *testing.T, conn *jms.Connection, queue jms.Destination, spring args) {
		c := listener.New(conn, listener.Converter(converter(spring)))
		listener.HandleRequest(c, queue, func(ctx context.Context, o order) (receipt, error) {
			typeID, _ := listener.Message(ctx).Property("_type")
			assert.Equal(t, "order", typeID)
			return receipt{Item: o.Item, Cents: 100 * o.Quantity}, nil
		})
		testkit.Listen(t, c)

		var got receipt
		java.call(t, "ask", spring.with(args{"order": order{Item: item, Quantity: 3}}), &got)
		assert.Equal(t, receipt{Item: item, Cents: 300}, got)
	})
}

func TestASpringListenerAnswersRequests(t *testing.T) {
	withSpring(t, func(t *testing.T, conn *jms.Connection, queue jms.Destination, spring args) {
		const callers = 20
		ctx, tpl := testkit.Context(t), template.New(conn, template.WithConverter(converter(spring)))
		var calls errgroup.Group
		for n := range callers {
			calls.Go(func() error {
				got, err := template.Request[receipt](ctx, tpl, queue, order{Item: item, Quantity: n})
				assert.Equal(t, receipt{Item: item, Cents: 250 * n}, got)
				return err
			})
		}
		defer func() { require.NoError(t, calls.Wait()) }()
		java.call(t, "answer", spring.with(args{"count": callers}), nil)
	})
}
