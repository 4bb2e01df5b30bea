package gojms_test

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// network is brokers in memory, by host name. Other hosts refuse.
type network struct {
	hosts map[string]*mqtest.Broker
	dials atomic.Int32
}

func newNetwork(t *testing.T, hosts []string, opts ...mqtest.Option) *network {
	n := &network{hosts: map[string]*mqtest.Broker{}}
	for _, host := range hosts {
		n.hosts[host] = mqtest.Start(t, append(opts, mqtest.WithPipes())...)
	}
	return n
}

func (n *network) DialContext(ctx context.Context, kind, address string) (net.Conn, error) {
	n.dials.Add(1)
	if host, _, _ := net.SplitHostPort(address); n.hosts[host] != nil {
		return n.hosts[host].DialContext(ctx, kind, address)
	}
	return nil, syscall.ECONNREFUSED
}

func (n *network) connect(t *testing.T, url string, opts ...gojms.Option) *jms.Connection {
	t.Helper()
	conn, err := gojms.Connect(t.Context(), url, append(opts, gojms.WithDialer(n), gojms.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close(context.Background())) })
	return conn
}

var orders = jms.Queue("orders")

func consume(t *testing.T, conn *jms.Connection) *jms.Consumer {
	t.Helper()
	session, err := conn.NewSession(jms.AutoAck)
	require.NoError(t, err)
	consumer, err := session.NewConsumer(t.Context(), orders, jms.ConsumerConfig{})
	require.NoError(t, err)
	return consumer
}
