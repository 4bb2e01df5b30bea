package ledger

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
)

func TestTheBooksNoticeEachBrokenPromise(t *testing.T) {
	var (
		missing   = message{}
		handled   = message{arrivals: map[int]int{1: 1}, effects: 1}
		twoCopies = message{arrivals: map[int]int{1: 1, 2: 1}, effects: 1}
	)
	for want, c := range map[string]struct {
		result   error
		messages []message
	}{
		"is lost":                    {nil, []message{missing}},
		"was delivered":              {jms.ErrNotSent, []message{handled}},
		"missing from a batch":       {jms.ErrOutcomeUnknown, []message{handled, missing}},
		"was dead-lettered":          {nil, []message{{effects: 1, dead: 1}}},
		"on a queue twice":           {nil, []message{twoCopies}},
		"several ids":                {nil, []message{{effects: 1, ids: map[string]bool{"a": true, "b": true}}}},
		"the duplicate filter twice": {nil, []message{{effects: 2}}},
		"did the opposite":           {nil, []message{{forwards: []outcome{failed}, arrivals: map[int]int{1: 1}, effects: 1}}},
		"without one clear outcome":  {errors.New("oops"), []message{missing}},
	} {
		b := books{calls: map[int]*call{}, filtered: true, caps: jms.Capabilities{AtomicTransactions: true, DuplicateSuppression: true}}
		n := b.open(batch, plain)[0]
		b.calls[n.Call].messages = c.messages
		b.told(n, c.result)
		assert.Contains(t, strings.Join(b.close(0), "\n"), want)
		assert.Empty(t, b.calls)
	}

	b := books{calls: map[int]*call{}}
	n := b.open(single, plain)[0]
	b.told(n, nil)
	assert.False(t, b.settled())
	b.update(n, func(m *message) { m.forwards, m.arrivals, m.effects = make([]outcome, 3), map[int]int{1: 2, 3: 1}, 3 })
	assert.True(t, b.settled())
	assert.Empty(t, b.close(0), "this broker is allowed to repeat")
	assert.Equal(t, Report{Confirmed: 1, Handled: 1, Redeliveries: 2, Repeats: 1}, b.report)
}

func TestACrashExcusesOnlyALoneSendThatWasNeitherConfirmedNorForwarded(t *testing.T) {
	seen := message{forwards: []outcome{untold}}
	for name, c := range map[string]struct {
		kind    kind
		result  error
		message message
		crash   bool
		lost    bool
	}{
		"unanswered":           {single, jms.ErrOutcomeUnknown, seen, true, false},
		"unanswered and async": {async, jms.ErrOutcomeUnknown, message{arrivals: map[int]int{0: 1}}, true, false},
		"with no crash":        {single, jms.ErrOutcomeUnknown, seen, false, true},
		"confirmed":            {single, nil, seen, true, true},
		"in a transaction":     {transaction, jms.ErrOutcomeUnknown, seen, true, true},
		"forward confirmed":    {single, jms.ErrOutcomeUnknown, message{forwards: []outcome{confirmed}}, true, true},
		"forward arrived":      {single, jms.ErrOutcomeUnknown, message{forwards: seen.forwards, arrivals: map[int]int{1: 1}}, true, true},
	} {
		b := books{calls: map[int]*call{}}
		n := b.open(c.kind, plain)[0]
		b.calls[n.Call].messages[0] = c.message
		if c.crash {
			b.crashed()
		}
		b.told(n, c.result)
		assert.Equal(t, !c.lost, b.settled(), name)
		assert.Equal(t, c.lost, strings.Contains(strings.Join(b.close(0), "\n"), "is lost"), name)
	}
}
