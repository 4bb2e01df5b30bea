package ledger

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/internal/outage"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
)

func runScenarios(t *testing.T, b outage.Broker) {
	t.Run("together", func(t *testing.T) {
		for _, s := range outage.Scenarios {
			if !s.Alone {
				t.Run(s.Name, func(t *testing.T) {
					t.Parallel()
					s.Run(t, b)
				})
			}
		}
	})
	for _, s := range outage.Scenarios {
		if s.Alone {
			t.Run(s.Name, func(t *testing.T) { s.Run(t, b) })
		}
	}
}

func TestOutagesOfActiveMQ(t *testing.T) {
	pair := servers.StartPair(t, servers.ActiveMQ{Logins: true, TLS: true})
	for scheme, secure := range map[string]string{"tcp": "ssl", "stomp": "stomp+ssl"} {
		t.Run(scheme, func(t *testing.T) {
			runScenarios(t, outage.Broker{
				URLs:    []string{pair.Master.URL(scheme), pair.Standby.URL(scheme)},
				Current: func() string { return pair.Master.URL(scheme) },
				User:    servers.User, Password: servers.Password, TLSAddr: pair.Master.Addr(secure), Restart: pair.KillMaster,
			})
		})
	}
}

func TestOutagesOfRabbitMQ(t *testing.T) {
	s := servers.Start(t, servers.RabbitMQ{TLS: true})
	url := "amqp://" + s.Addr("amqp")
	runScenarios(t, outage.Broker{
		URLs: []string{url}, Current: func() string { return url },
		User: "guest", Password: "guest", TLSAddr: s.Addr("amqps"), Restart: s.Restart,
	})
}

// doorway leads every address to the broker until it is closed, and then only those with its port.
type doorway struct {
	broker string
	closed atomic.Bool
}

func (d *doorway) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	if d.closed.Load() && !strings.HasSuffix(d.broker, ":"+port) {
		return nil, syscall.ECONNREFUSED
	}
	return new(net.Dialer).DialContext(ctx, network, d.broker)
}

func TestAClientFindsAMemberThatActiveMQHasAnnounced(t *testing.T) {
	s := servers.Start(t, servers.ActiveMQ{UpdateClusterClients: true})
	door := &doorway{broker: s.Addr("tcp")}
	p := proxy.New(t, door, 0)
	conn := testkit.Connect(t, "failover:(tcp://alias.invalid:1)", gojms.WithDialer(p))
	require.NoError(t, conn.Ping(testkit.Context(t)))

	door.closed.Store(true)
	p.Cut()
	require.NoError(t, conn.Send(testkit.Context(t), jms.Queue("orders"), jms.NewTextMessage("")))
	assert.NotContains(t, conn.Status().Address, "alias")
}
