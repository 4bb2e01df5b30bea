package broker

import "github.com/gojms/gojms/internal/openwire"

// ActiveMQ has three defences against a resent message, and each is silent:
//   - a mark of each producer's highest stored number, for connections that say they have failed over;
//   - an index of the ids that a destination still holds (idSet);
//   - an audit of the ids that a destination has lately seen.
//
// These are their sizes.
const (
	markedProducers = 64

	auditDepth, auditProducers             = 2048, 1024
	policyAuditDepth, policyAuditProducers = 10000, 64 // where a policy matches
	deadAuditDepth, deadAuditProducers     = 2048, 64  // of a dead-letter strategy
)

// messageKey is the part of a message id that says whether two messages are the same.
type messageKey struct {
	producer openwire.ProducerID
	sequence int64
}

// idSet is a set of message ids. It packs 64 consecutive numbers into a word, so it stays small
// and in cache under a deep queue.
type idSet map[messageKey]uint64

func (k messageKey) word() (messageKey, uint64) {
	return messageKey{k.producer, k.sequence >> 6}, 1 << (k.sequence & 63)
}

func (s idSet) has(id messageKey) bool {
	word, bit := id.word()
	return s[word]&bit != 0
}

func (s idSet) add(id messageKey) {
	word, bit := id.word()
	s[word] |= bit
}

func (s idSet) remove(id messageKey) {
	word, bit := id.word()
	if rest := s[word] &^ bit; rest != 0 {
		s[word] = rest
	} else {
		delete(s, word)
	}
}

// audit remembers the latest numbers of the latest producers.
type audit struct {
	words     int64
	producers lru[openwire.ProducerID, auditWindow]
}

// auditWindow is a ring of bits that ends at word top.
type auditWindow struct {
	top  int64
	bits []uint64
}

func newAudit(depth, producers int) *audit {
	a := &audit{words: int64(depth/64 + 1)}
	a.producers.limit = producers
	return a
}

// seen records an id, and reports whether it was recorded before.
func (a *audit) seen(id messageKey) bool {
	word, bit := id.word()
	at := word.sequence
	w := a.producers.at(id.producer)
	if w.bits == nil {
		w.top, w.bits = at, make([]uint64, a.words)
	}
	if at < 0 || at <= w.top-a.words {
		return false
	}
	for w.top = max(w.top, at-a.words, -1); w.top < at; w.top++ {
		w.bits[(w.top+1)%a.words] = 0
	}
	was := w.bits[at%a.words]&bit != 0
	w.bits[at%a.words] |= bit
	return was
}

func (a *audit) reset() {
	a.producers = lru[openwire.ProducerID, auditWindow]{limit: a.producers.limit}
}
