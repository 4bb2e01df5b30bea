package rabbitmq_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

// full is a queue that rejects every message after its first.
var full = rabbitmq.DeclareQueue{Arguments: rabbitmq.Arguments{"x-max-length": 1, "x-overflow": "reject-publish"}}

func TestSendToADeletedQueueFailsAndTheNextCreatesIt(t *testing.T) {
	r, queue := newRig(t), jms.Queue(servers.Unique(t))
	r.must(r.text(queue, "first"), &rabbitmq.DeleteQueue{Name: queue.Name()})
	assertRefused(t, r.try(r.text(queue, "second")), "NO_ROUTE")
	r.must(r.text(queue, "third"))
	assert.Equal(t, []string{"third"}, r.takeAll(queue))
}

func TestPipelinedSendsEachGetTheirOwnAnswer(t *testing.T) {
	r, good := newRig(t), jms.Queue(servers.Unique(t))
	rejecting := r.declare(full)
	r.must(r.text(rejecting, "fills it"))
	bad := map[string]jms.Destination{
		"basic.nack": rejecting,
		"NO_ROUTE":   jms.NewDestination(jms.KindTempQueue, "ID:gone:1"),
		"NOT_FOUND":  rabbitmq.Exchange(servers.Unique(t), "key"),
	}
	var want []string
	var checks []func()
	for i := range 30 {
		for class, to := range bad {
			ok, refused := r.text(good, fmt.Sprint(i, class)), r.text(to, "refused")
			ok.ID, refused.ID = "ID:same", "ID:same"
			want = append(want, ok.Body.Text)
			sent, failed := r.start(ok), r.start(refused)
			checks = append(checks, func() {
				assert.NoError(t, testkit.Await(t, sent))
				assertRefused(t, testkit.Await(t, failed), class)
			})
		}
	}
	for _, check := range checks {
		check()
	}
	assert.Equal(t, want, r.takeAll(good))
}

func TestThousandsOfReturnsAreAllReported(t *testing.T) {
	r := newRig(t)
	nowhere := rabbitmq.Route{Exchange: "amq.direct", Key: servers.Unique(t), Mandatory: true}.Destination()
	r.must(r.text(rabbitmq.Exchange("amq.direct", servers.Unique(t)), "dropped, as on a topic"))
	stage := &jms.Stage{}
	var results []<-chan error
	for range 2000 {
		results = append(results, r.start(r.text(nowhere, "x")))
		stage.Messages = append(stage.Messages, &r.text(nowhere, "x").Envelope)
	}
	for _, result := range results {
		assertRefused(t, testkit.Await(t, result), "NO_ROUTE")
	}
	r.must(stage)
	assertRefused(t, r.try(&jms.Commit{}), "NO_ROUTE")
}

func TestAnExchangeDeletedMidStreamFailsOnlyItsOwnSends(t *testing.T) {
	r, queue, exchange := newRig(t), jms.Queue(servers.Unique(t)), servers.Unique(t)
	doomed := rabbitmq.Exchange(exchange, "")
	r.must(&rabbitmq.DeclareExchange{Name: exchange, Kind: rabbitmq.Fanout}, r.text(doomed, "x"), r.text(queue, "0"),
		&rabbitmq.DeleteExchange{Name: exchange})
	before, refused, after := r.start(r.text(queue, "1")), r.start(r.text(doomed, "x")), r.start(r.text(queue, "2"))
	assert.NoError(t, testkit.Await(t, before))
	assertRefused(t, testkit.Await(t, refused), "NOT_FOUND")
	assert.NoError(t, testkit.Await(t, after))
	assert.Equal(t, []string{"0", "1", "2"}, slices.Compact(r.takeAll(queue)), "one that was in doubt may be repeated")
}

func TestASendThatArrivedBeforeItsExchangeWentIsNotCalledRefused(t *testing.T) {
	r, other, exchange := newRig(t), plainClient(t), servers.Unique(t)
	queue, doomed := r.declare(rabbitmq.DeclareQueue{Quorum: true}), rabbitmq.Exchange(exchange, "")
	r.must(&rabbitmq.DeclareExchange{Name: exchange, Kind: rabbitmq.Fanout}, &rabbitmq.Bind{Queue: queue.Name(), Exchange: exchange},
		r.text(doomed, "first"))
	var results []<-chan error
	for i := range 400 {
		results = append(results, r.start(r.text(doomed, fmt.Sprint(i))))
	}
	require.NoError(t, other.ExchangeDelete(exchange, false, false))
	outcomes := make([]error, len(results))
	for i, result := range results {
		outcomes[i] = testkit.Await(t, result)
	}
	arrived := r.takeAll(queue)
	for i, err := range outcomes {
		if err != nil && !errors.Is(err, jms.ErrOutcomeUnknown) {
			require.False(t, slices.Contains(arrived, fmt.Sprint(i)), "message %d arrived, after %v", i, err)
		}
	}
}

func TestAMessageThatOnlySomeQueuesRejectIsNotCalledRefused(t *testing.T) {
	r, exchange := newRig(t), servers.Unique(t)
	rejecting, willing, both := r.declare(full), r.declare(rabbitmq.DeclareQueue{}), rabbitmq.Exchange(exchange, "")
	r.must(r.text(rejecting, "fills it"), &rabbitmq.DeclareExchange{Name: exchange, Kind: rabbitmq.Fanout},
		&rabbitmq.Bind{Queue: rejecting.Name(), Exchange: exchange}, &rabbitmq.Bind{Queue: willing.Name(), Exchange: exchange})
	assert.ErrorIs(t, r.try(r.text(both, "alone")), jms.ErrOutcomeUnknown)
	r.must(stage(r.text(both, "committed")))
	assert.ErrorIs(t, r.try(&jms.Commit{}), jms.ErrOutcomeUnknown)
	assert.Equal(t, []string{"alone", "committed"}, r.takeAll(willing))
}

func TestWhatAMQPCannotCarryIsNotSent(t *testing.T) {
	r, queue := newRig(t), jms.Queue(servers.Unique(t))
	for want, change := range map[string]func(*jms.Envelope){
		"limit is 255":      func(e *jms.Envelope) { e.Destination = jms.Topic(strings.Repeat("n", 256)) },
		"frame_max":         func(e *jms.Envelope) { e.Properties = map[string]any{"p": strings.Repeat("v", 200_000)} },
		"message groups":    func(e *jms.Envelope) { e.GroupID = "g" },
		"recurring":         func(e *jms.Envelope) { e.Schedule = &jms.Schedule{Repeat: 1} },
		"the delay is":      func(e *jms.Envelope) { e.Schedule = &jms.Schedule{Delay: 40_000 * time.Hour} },
		"wildcard":          func(e *jms.Envelope) { e.Destination = jms.Queue("a.>") },
		"is ActiveMQ's own": func(e *jms.Envelope) { e.Destination = jms.Queue("ActiveMQ.Statistics.Broker") },
	} {
		send := r.text(queue, "x")
		change(&send.Envelope)
		err := r.try(send)
		assert.ErrorIs(t, err, jms.ErrNotSent)
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, r.takeAll(queue))
}

func TestPriorityAndExpiryNeedNoSetUp(t *testing.T) {
	r, queue := newRig(t), jms.Queue(servers.Unique(t))
	for _, priority := range []uint8{4, 0, 9} {
		send := r.text(queue, fmt.Sprint(priority))
		send.Priority = priority
		r.must(send)
	}
	assert.Equal(t, []string{"9", "4", "0"}, r.takeAll(queue))

	graveyard := r.declare(rabbitmq.DeclareQueue{})
	mortal := r.declare(rabbitmq.DeclareQueue{Arguments: rabbitmq.Arguments{
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": graveyard.Name(),
	}})
	send := r.text(mortal, "brief")
	send.Expiration = time.Now().Add(20 * time.Millisecond)
	r.must(send)
	r.subscribe(graveyard, 1)
	assert.Equal(t, mortal, r.next().OriginalDestination)
}

func delayed(send *jms.Send, delay time.Duration) *jms.Send {
	send.Schedule = &jms.Schedule{Delay: delay}
	return send
}

func TestALongDelayDoesNotHoldUpShortOnes(t *testing.T) {
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		r.subscribe(queue, 10)
		r.must(delayed(r.text(queue, "next year"), 365*24*time.Hour))
		for _, delay := range []time.Duration{1203 * time.Millisecond, 200 * time.Millisecond, time.Microsecond} {
			send := delayed(r.text(queue, delay.String()), delay)
			send.Timestamp = time.Now()
			send.Expiration = send.Timestamp.Add(100 * time.Millisecond)
			r.must(send)
			d := r.next()
			assert.Equal(t, delay.String(), d.Body.Text)
			assert.GreaterOrEqual(t, time.Since(send.Timestamp), delay-5*time.Millisecond) // the broker's clock has whole milliseconds
			assert.WithinDuration(t, send.Expiration.Add(delay), d.Expiration, 2*time.Millisecond)
			assert.Nil(t, d.DecodeProperties, "the way that it came leaves no trace")
			assert.Zero(t, d.OriginalDestination)
			assert.Zero(t, d.Redeliveries)
		}
	})
}

func TestDelayedMessagesThatNobodyWantsDoNotBlockTheRest(t *testing.T) {
	r, heard := newRig(t), jms.Topic(servers.Unique(t))
	r.subscribe(heard, 1)
	for range 200 {
		r.Submit(delayed(r.text(jms.Topic("unheard"), "x"), 30*time.Millisecond), nil)
	}
	r.must(delayed(r.text(heard, "last"), 30*time.Millisecond))
	assert.Equal(t, heard, r.next().Destination)
}

func TestADelayedMessageReachesAQueueThatWasMadeAnew(t *testing.T) {
	r, queue := newRig(t), jms.Queue(servers.Unique(t))
	r.must(delayed(r.text(queue, "old"), 10*time.Millisecond))
	id := r.subscribe(queue, 1)
	r.expect("old")
	r.must(&jms.Unsubscribe{ID: id}, &rabbitmq.DeleteQueue{Name: queue.Name()}, &rabbitmq.DeclareQueue{Name: queue.Name()})
	r.must(delayed(r.text(queue, "new"), 10*time.Millisecond))
	r.subscribe(queue, 1)
	r.expect("new")
}

func TestADelayedMessageWhoseQueueHasGoneIsKept(t *testing.T) {
	r, queue := newRig(t), jms.Queue(servers.Unique(t))
	r.subscribe(jms.Queue("gojms.delay.undelivered"), 100)
	r.must(delayed(r.text(jms.Topic("unheard"), "dropped"), time.Second), delayed(r.text(queue, "kept"), time.Second),
		&rabbitmq.DeleteQueue{Name: queue.Name()})
	for d := r.next(); d.OriginalDestination != queue; d = r.next() { // a broker that is used again has older ones
		assert.NotEqual(t, "dropped", d.Body.Text)
	}
}

func stage(sends ...*jms.Send) *jms.Stage {
	s := &jms.Stage{}
	for _, send := range sends {
		s.Messages = append(s.Messages, &send.Envelope)
	}
	return s
}

func TestCommitSendsAndConsumesAndRollbackDoesNeither(t *testing.T) {
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		input := jms.Queue(servers.Unique(t))
		r.fill(input, 2)
		id := r.subscribe(input, 2)
		tags := r.expect("0", "1")
		r.must(stage(r.text(queue, "discarded")), &jms.Rollback{},
			stage(r.text(queue, "a"), r.text(queue, "b")), &jms.Commit{Acks: []jms.Ack{{Subscription: id, Tags: tags[1:]}}},
			&jms.Unsubscribe{ID: id})
		assert.Equal(t, []string{"a", "b"}, r.takeAll(queue))
		assert.Equal(t, []string{"0"}, r.takeAll(input))
	})
}

func TestInputIsKeptWhenItsOutputIsRefused(t *testing.T) {
	r := newRig(t)
	rejecting := r.declare(full)
	r.must(r.text(rejecting, "fills it"))
	for name, c := range map[string]struct {
		to jms.Destination
		// late means that the refusal comes only with the commit, when the other message has gone out.
		late bool
	}{
		"full queue":       {rejecting, true},
		"unbound key":      {rabbitmq.Route{Exchange: "amq.direct", Key: "unbound", Mandatory: true}.Destination(), true},
		"missing queue":    {jms.NewDestination(jms.KindTempQueue, "ID:gone:1"), false},
		"missing exchange": {rabbitmq.Exchange(servers.Unique(t), ""), false},
	} {
		t.Run(name, func(t *testing.T) {
			r, input, other := newRig(t), jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t))
			r.fill(input, 1)
			id := r.subscribe(input, 1)
			commit := &jms.Commit{Acks: []jms.Ack{{Subscription: id, Tags: r.expect("0")}}}

			r.start(stage(r.text(c.to, "alone")))
			require.ErrorIs(t, r.try(commit), jms.ErrRefused)

			r.start(stage(r.text(other, "beside it"), r.text(c.to, "refused")))
			err := r.try(commit)
			assert.Equal(t, c.late, errors.Is(err, jms.ErrOutcomeUnknown), err)
			assert.Equal(t, !c.late, errors.Is(err, jms.ErrRefused), err)

			r.must(&jms.Unsubscribe{ID: id}, stage(r.text(input, "later")), &jms.Commit{})
			assert.Equal(t, []string{"0", "later"}, r.takeAll(input))
			if !c.late {
				assert.Empty(t, r.takeAll(other))
			}
		})
	}
}

func TestCommitSendsNothingIfItsInputHasGone(t *testing.T) {
	r, input, output := newRig(t), jms.Queue(servers.Unique(t)), jms.Queue(servers.Unique(t))
	r.fill(input, 1)
	id := r.subscribe(input, 1)
	tags := r.expect("0")
	r.must(&rabbitmq.DeleteQueue{Name: input.Name()})
	assert.ErrorContains(t, testkit.Await(t, r.cancelled), "was deleted")
	r.must(stage(r.text(output, "x")))
	assert.ErrorIs(t, r.try(&jms.Commit{Acks: []jms.Ack{{Subscription: id, Tags: tags}}}), jms.ErrStale)
	assert.Empty(t, r.takeAll(output))
}
