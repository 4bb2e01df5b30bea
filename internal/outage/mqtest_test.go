package outage_test

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/outage"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// brokers is a pair, and another broker that expects TLS.
type brokers struct {
	*mqtest.Pair
	secure *mqtest.Broker
}

func (b brokers) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if address == b.secure.Addr() {
		return b.secure.DialContext(ctx, network, address)
	}
	return b.Pair.DialContext(ctx, network, address)
}

func TestOnMQTest(t *testing.T) {
	for _, scheme := range []string{"tcp", "stomp"} {
		for _, scenario := range outage.Scenarios {
			t.Run(scheme+"/"+scenario.Name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					b := brokers{
						mqtest.StartPair(t, mqtest.WithPipes(), mqtest.WithLogin("ann", "s3cret")),
						// No handshake gets as far as the certificate.
						mqtest.Start(t, mqtest.WithPipes(), mqtest.WithTLS(&tls.Config{Certificates: make([]tls.Certificate, 1)})),
					}
					var urls []string
					for _, url := range b.URLs() {
						urls = append(urls, strings.Replace(url, "tcp", scheme, 1))
					}
					scenario.Run(t, outage.Broker{
						URLs: urls, Current: func() string { return scheme + "://" + b.Addr() },
						User: "ann", Password: "s3cret", TLSAddr: b.secure.Addr(), Dialer: b, FakeClock: true,
						Restart: func() error { return b.KillMaster(t.Context()) },
					})
				})
			})
		}
	}
}
