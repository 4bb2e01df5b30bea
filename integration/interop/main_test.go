package interop

import (
	"maps"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/peers"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { servers.Main(m) }

// A broker is where a test's clients meet: its OpenWire URL, and the host:port of its STOMP.
type broker struct{ url, stomp string }

func onBothBrokers(t *testing.T, test func(t *testing.T, b broker)) {
	t.Run("ActiveMQ", func(t *testing.T) {
		s := servers.Shared(t, servers.ActiveMQ{})
		test(t, broker{url: s.URL("tcp"), stomp: s.Addr("stomp")})
	})
	t.Run("mqtest", func(t *testing.T) {
		b := mqtest.Start(t)
		test(t, broker{url: b.URL(), stomp: b.Addr()})
	})
}

type args map[string]any

func (a args) with(more args) args {
	maps.Copy(more, a)
	return more
}

// A peer is started by the first test that calls it.
type peer func() (*peers.Peer, error)

var (
	java   = sharedPeer(func() (*peers.Peer, error) { return peers.Java(peers.QuickStart...) })
	python = sharedPeer(peers.Python)
)

func sharedPeer(start peer) peer {
	return sync.OnceValues(func() (*peers.Peer, error) {
		p, err := start()
		if err == nil {
			servers.CloseAtExit(p)
		}
		return p, err
	})
}

func (start peer) call(t *testing.T, op string, a args, result any) {
	t.Helper()
	p, err := start()
	require.NoError(t, err)
	require.NoError(t, p.Call(testkit.Context(t), op, a, result))
}
