package servers

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

var standingBy = regexp.MustCompile(`is locked by another server`)

// A Pair is two ActiveMQ brokers on one store. The standby opens its ports when the master dies.
type Pair struct {
	Master, Standby *Server
}

// StartPair starts a master and its standby, which the test's cleanup stops. With TLS, they
// share the master's certificates.
func StartPair(tb testing.TB, spec ActiveMQ) *Pair {
	tb.Helper()
	master := Start(tb, spec)
	standby, err := newServer(spec)
	require.NoError(tb, err)
	closeAfter(tb, standby)
	standby.set("DATA", master.dataDir())
	if master.certs != nil {
		standby.set("CERTS", master.dir)
		standby.certs = master.certs
	}
	require.NoError(tb, standby.start(standingBy))
	return &Pair{Master: master, Standby: standby}
}

// URL returns a failover URL over both brokers' ports for scheme.
func (p *Pair) URL(scheme string) string {
	return "failover:(" + p.Master.URL(scheme) + "," + p.Standby.URL(scheme) + ")"
}

// KillMaster ends the master with SIGKILL, waits until the standby serves in its place, and starts
// the old master again as the new standby.
func (p *Pair) KillMaster() error {
	p.Master.Kill()
	p.Master, p.Standby = p.Standby, p.Master
	if err := p.Master.await(p.Master.ready); err != nil {
		return err
	}
	return p.Standby.start(standingBy)
}
