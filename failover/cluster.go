package failover

import (
	"slices"

	"github.com/gojms/gojms/jms"
)

// maxCluster bounds how many members a broker can add to the list.
const maxCluster = 256

// follow acts on a broker's news of its peers. It runs on the link's reader, and does not block.
func (l *link) follow(update jms.ClusterUpdate) {
	cfg := l.t.cfg
	if l.member.Peer == nil {
		return
	}
	if !cfg.IgnoreUpdates {
		peers := l.peers(update.Brokers)
		if len(peers) > 0 && l.t.replaceCluster(peers) && update.Rebalance && !cfg.IgnoreRebalance && !l.member.Priority {
			l.advise(peers[0])
		}
	}
	if update.MoveTo != "" && !cfg.IgnoreMoves {
		for _, m := range l.peers([]string{update.MoveTo}) {
			l.advise(m)
		}
	}
}

// peers returns the members for urls. One that is configured already keeps its own settings.
func (l *link) peers(urls []string) []Member {
	var peers []Member
	for _, url := range urls[:min(len(urls), maxCluster)] {
		m, ok := l.member.Peer(url)
		if !ok {
			continue
		}
		if i := slices.IndexFunc(l.t.members, m.sameBroker); i >= 0 {
			m = l.t.members[i]
		}
		peers = append(peers, m)
	}
	return peers
}

func (m Member) sameBroker(other Member) bool { return m.Address == other.Address }

// replaceCluster reports whether peers differ from the last update's.
func (t *Transport) replaceCluster(peers []Member) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed := !slices.EqualFunc(t.cluster, peers, Member.sameBroker)
	t.cluster = peers
	return changed
}

// advise replaces any earlier request to move.
func (l *link) advise(m Member) {
	select {
	case <-l.advice:
	default:
	}
	select {
	case l.advice <- m:
	default:
	}
}

func (l *link) takeAdvice() {
	for {
		select {
		case <-l.life.Done():
			return
		case m := <-l.advice:
			if !m.sameBroker(l.member) && l.moveTo(m) {
				return
			}
		}
	}
}
