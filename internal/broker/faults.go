package broker

import (
	"slices"
	"strings"
	"sync"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// FaultKind says which command a [Fault] strikes, and how.
type FaultKind int

// The kinds of fault.
const (
	// RefuseSend answers a send with an error.
	RefuseSend FaultKind = iota
	// DropSend cuts the link in place of answering a send that asks for an answer.
	DropSend
	// DropCommit cuts the link in place of answering a commit.
	DropCommit
)

// Fault strikes the next command that fits it, once.
type Fault struct {
	Kind FaultKind
	// Destination narrows the sends that fit. It may be zero or have wildcards.
	Destination jms.Destination
	// Reason is the text of a refusal.
	Reason string
	// Applied lets the command take effect before the link is cut.
	Applied bool

	patterns []pattern
	struck   chan struct{}
}

// Inject arms a fault. The channel is closed when it strikes.
func (b *Broker) Inject(f Fault) <-chan struct{} {
	f.struck = make(chan struct{})
	if !f.Destination.IsZero() {
		f.patterns = patternsOf(f.Destination)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, &f)
	return f.struck
}

func (b *Broker) takeFault(kind FaultKind, to name) *Fault {
	for i, f := range b.faults {
		if f.Kind != kind {
			continue
		}
		names, _ := members(to)
		if f.patterns == nil || slices.ContainsFunc(names, func(n name) bool { return anyMatches(f.patterns, n) }) {
			b.faults = slices.Delete(b.faults, i, i+1)
			close(f.struck)
			return f
		}
	}
	return nil
}

// answerFault returns the fault, if any, that loses the answer to a command.
func (b *Broker) answerFault(cmd openwire.Command) *Fault {
	switch cmd := cmd.(type) {
	case *openwire.Message:
		if cmd.ResponseRequired {
			return b.takeFault(DropSend, cmd.Destination)
		}
	case *openwire.TransactionInfo:
		if cmd.Operation == openwire.TxCommitOnePhase {
			return b.takeFault(DropCommit, name{})
		}
	}
	return nil
}

// CutLinks closes every client's connection without a word.
func (b *Broker) CutLinks() {
	b.mu.Lock()
	defer b.unlock()
	for c := range b.connections {
		c.cut()
	}
}

// StallLinks holds back all bytes, both ways, on the connections that are open now.
func (b *Broker) StallLinks() (resume func()) {
	resumed := make(chan struct{})
	b.mu.Lock()
	defer b.mu.Unlock()
	for c := range b.connections {
		c.socket.link.stall.Store(&resumed)
	}
	return sync.OnceFunc(func() { close(resumed) })
}

// UpdateCluster tells clients, now and as they connect, which brokers there are.
func (b *Broker) UpdateCluster(urls []string, rebalance bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cluster = strings.Join(urls, ",")
	for _, c := range b.byID {
		if c.info.Manageable {
			c.post(&openwire.ConnectionControl{ConnectedBrokers: b.cluster, RebalanceConnection: rebalance})
		}
	}
}
