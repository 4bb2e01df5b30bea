package interop

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsotel"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// The Java client writes and reads the string properties that OpenTelemetry's agent would.
// With no SDK to start spans, they must cross a Go handler unchanged.
func TestATraceCrossesFromJavaAndBack(t *testing.T) {
	onBothBrokers(t, func(t *testing.T, b broker) {
		conn := testkit.Connect(t, b.url)
		in, out := jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t))
		telemetry := jmsotel.New()
		tpl, c := template.New(conn, telemetry.Template(conn)), listener.New(conn, telemetry.Listener())
		listener.Handle(c, in, func(ctx context.Context, text string) error { return tpl.Send(ctx, out, text) })
		testkit.Listen(t, c)

		m := jms.NewTextMessage("tea")
		require.NoError(t, m.SetProperty("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"))
		require.NoError(t, m.SetProperty("tracestate", "vendor=1"))
		want := describe(t, m)
		var id string
		java.call(t, "send", args{"url": b.url, "destination": in.String(), "message": want}, &id)
		var got described
		java.call(t, "receive", args{"url": b.url, "destination": out.String()}, &got)
		requireSame(t, want, got)
	})
}
