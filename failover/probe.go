package failover

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/gojms/gojms/jms"
)

const (
	// probeTimeout bounds a probe, and so the number of sockets held open to a silent member.
	probeTimeout = 5 * time.Second
	// goodbyeTimeout bounds the closing of a link that carries no traffic.
	goodbyeTimeout = 250 * time.Millisecond
)

// visit logs in to m under a name derived from owner's. Having no client id and a name of its own,
// the link disturbs no other. The channel is closed when the link ends.
func visit(ctx context.Context, m Member, owner string) (jms.Link, <-chan struct{}, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	lost := make(chan struct{})
	l, err := m.Transport.Dial(ctx, jms.Hello{
		Name: owner + "-probe-" + rand.Text()[:8],
		Events: jms.Events{
			Deliver:    func(uint64, *jms.Delivery) {},
			Drained:    func(uint64) {},
			Cancelled:  func(uint64, error) {},
			Blocked:    func(bool) {},
			Fault:      func(error) {},
			Cluster:    func(jms.ClusterUpdate) {},
			DialFailed: func(error) {},
			Lost:       func(error) { close(lost) },
		},
	})
	return l, lost, err
}

// probe returns nil if m accepts a login.
func probe(ctx context.Context, m Member, owner string) error {
	l, _, err := visit(ctx, m, owner)
	if err == nil {
		leave(ctx, l, goodbyeTimeout)
	}
	return err
}

// leave closes l, politely if that takes no longer than limit.
func leave(ctx context.Context, l jms.Link, limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	_ = l.Close(ctx) // the link has ended either way
}
