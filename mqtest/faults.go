package mqtest

import (
	"github.com/gojms/gojms/internal/broker"
	"github.com/gojms/gojms/jms"
)

// Effect says whether a command whose answer is lost takes effect.
type Effect bool

// The two things that can lie behind a lost answer. The client cannot tell them apart.
const (
	Applied    Effect = true
	NotApplied Effect = false
)

// RefuseNextSend makes the broker refuse the next message for dest with a JMSException that gives
// the reason. Dest may have wildcards, and the zero Destination means any. If the message is part
// of a transaction and asks for no answer, the commit fails.
//
// Each call arms one fault, and the channel is closed when it strikes. When gojms has grouped the
// message with others, it sends each of them again alone, so that no caller may see the refusal.
func (b *Broker) RefuseNextSend(dest jms.Destination, reason string) <-chan struct{} {
	return b.engine.Inject(broker.Fault{Kind: broker.RefuseSend, Destination: dest, Reason: reason})
}

// DropNextSend cuts the link in place of answering the next confirmed send to dest, which is as for
// [Broker.RefuseNextSend]. The channel is closed when that happens.
func (b *Broker) DropNextSend(dest jms.Destination, effect Effect) <-chan struct{} {
	return b.engine.Inject(broker.Fault{Kind: broker.DropSend, Destination: dest, Applied: bool(effect)})
}

// DropNextCommit cuts the link in place of answering the next commit. The channel is closed when that happens.
func (b *Broker) DropNextCommit(effect Effect) <-chan struct{} {
	return b.engine.Inject(broker.Fault{Kind: broker.DropCommit, Applied: bool(effect)})
}

// CutLinks closes every client's connection without a word. Open transactions roll back, unsettled
// messages go back to their queues, and clients can connect again at once.
func (b *Broker) CutLinks() { b.engine.CutLinks() }

// StallLinks holds back all bytes, both ways, on the connections that are open now, as a dead
// network path does. New connections work. Either side gives a stalled link up when its keep-alives
// are overdue. Resume lets the bytes through.
func (b *Broker) StallLinks() (resume func()) { return b.engine.StallLinks() }

// UpdateCluster sends a list of broker URLs to clients, now and as they connect, as ActiveMQ's
// updateClusterClients does. With rebalance, it asks those connected to move to the first.
func (b *Broker) UpdateCluster(urls []string, rebalance bool) {
	b.engine.UpdateCluster(urls, rebalance)
}
