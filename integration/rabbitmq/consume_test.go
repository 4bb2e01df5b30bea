package rabbitmq_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	amqp091 "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

func TestTheWindowMovesOnALiveConsumer(t *testing.T) {
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		r.fill(queue, 8)
		id := r.subscribe(queue, 1)
		tags := r.expect("0")
		r.must(&jms.SetWindow{Subscription: id, Size: 2})
		tags = append(tags, r.expect("1")...)
		r.must(&jms.SetWindow{Subscription: id, Size: 4})
		tags = append(tags, r.expect("2", "3")...)

		r.must(&jms.Ack{Subscription: id, Tags: tags[:2]}) // the size stays in force
		tags = append(tags, r.expect("4", "5")...)

		r.must(&jms.SetWindow{Subscription: id, Size: 1}, &jms.Ack{Subscription: id, Tags: tags[2:]})
		assert.Equal(t, "6", r.next().Body.Text)
		assert.Equal(t, []string{"7"}, newRig(t).takeAll(queue))
	})
}

func TestNoMessageIsLostOrRepeatedWhileTheWindowKeepsMoving(t *testing.T) {
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		const n = 1500
		random, sender := rand.New(rand.NewPCG(1, 2)), newRig(t)
		id := r.subscribe(queue, 3)
		var want, got []string
		var held []jms.Tag
		for i := range n {
			want = append(want, fmt.Sprint(i))
			sender.Submit(sender.text(queue, want[i]), nil)
		}
		for window := 3; len(got) < n; {
			d := r.next()
			got, held = append(got, d.Body.Text), append(held, d.Tag)
			if random.IntN(10) == 0 {
				window = 3 + random.IntN(40)
				r.Submit(&jms.SetWindow{Subscription: id, Size: window}, nil)
			}
			for len(held) >= window {
				i := random.IntN(len(held))
				r.Submit(&jms.Ack{Subscription: id, Tags: []jms.Tag{held[i]}}, nil)
				held = slices.Delete(held, i, i+1)
			}
		}
		r.must(&jms.Unsubscribe{ID: id})
		assert.Equal(t, want, got)
		assert.Len(t, r.takeAll(queue), len(held))
	})
}

func TestAnAutoDeleteQueueSurvivesAWiderWindow(t *testing.T) {
	r, queue := newRig(t), jms.Queue(servers.Unique(t))
	_, err := plainClient(t).QueueDeclare(queue.Name(), true, true, false, false, nil)
	require.NoError(t, err)
	r.fill(queue, 2)
	id := r.subscribe(queue, 1)
	r.expect("0")
	r.must(&jms.SetWindow{Subscription: id, Size: 2})
	r.expect("1")
}

func TestAnAckCoversOnlyItsOwnMessages(t *testing.T) {
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		r.fill(queue, 6)
		id := r.subscribe(queue, 6)
		tags := r.expect("0", "1", "2", "3", "4", "5")
		r.must(&jms.Ack{Subscription: id, Tags: tags[3:5]}, &jms.Ack{Subscription: id, Tags: tags[:2]})
		assert.ErrorIs(t, r.try(&jms.Ack{Subscription: id, Tags: tags[:1]}), jms.ErrNotSent, "twice would close the channel")
		r.must(&jms.Unsubscribe{ID: id})
		r.subscribe(queue, 6)
		for _, text := range []string{"2", "5"} {
			d := r.next()
			assert.Equal(t, text, d.Body.Text)
			assert.Equal(t, 1, d.Redeliveries)
		}
	})
}

func TestAMessageThatKeepsComingBackIsNotDropped(t *testing.T) {
	r := newRig(t)
	queue := r.declare(rabbitmq.DeclareQueue{Quorum: true})
	r.must(&rabbitmq.DeclareQueue{Name: queue.Name(), Quorum: true}, r.text(queue, "x"))
	for range 25 { // RabbitMQ 4's default limit is 20
		id := r.subscribe(queue, 1)
		r.expect("x")
		r.must(&jms.Unsubscribe{ID: id})
	}
}

func TestAQuorumQueueOfAnotherProgramCanBeDeclaredAgain(t *testing.T) {
	name := servers.Unique(t)
	_, err := plainClient(t).QueueDeclare(name, true, false, false, false, amqp091.Table{"x-queue-type": "quorum"})
	require.NoError(t, err)
	newRig(t).must(&rabbitmq.DeclareQueue{Name: name, Quorum: true})
}

func TestAPullTakesOneMessageAndNoMore(t *testing.T) {
	onEachKindOfQueue(t, func(t *testing.T, r *rig, queue jms.Destination) {
		other, id := newRig(t), r.subscribe(queue, 0)
		wait := &jms.Pull{Subscription: id, Wait: true}
		r.must(wait, wait)
		other.fill(queue, 3)
		r.must(&jms.Ack{Subscription: id, Tags: r.expect("0")})
		assert.Equal(t, []string{"1", "2"}, other.takeAll(queue))

		r.must(wait, &jms.Pull{Subscription: id})
		assert.Equal(t, id, testkit.Await(t, r.drained))
		other.fill(queue, 1)
		assert.Equal(t, []string{"0"}, other.takeAll(queue), "the pull that waited was withdrawn")
	})
}

func TestARefusedSubscriptionLeavesTheOthersWorking(t *testing.T) {
	r, queue, locked := newRig(t), jms.Queue(servers.Unique(t)), servers.Unique(t)
	_, err := plainClient(t).QueueDeclare(locked, false, false, true, false, nil)
	require.NoError(t, err)
	r.subscribe(queue, 1)

	assertRefused(t, r.try(&jms.Subscribe{ID: 101, Window: 1, Destination: jms.Queue(locked)}), "RESOURCE_LOCKED")
	assertRefused(t, r.try(&jms.Subscribe{ID: 102, Window: 1, Destination: rabbitmq.Exchange(locked, "")}), "NOT_FOUND")
	assertRefused(t, r.try(&jms.Subscribe{ID: 103, Window: 1, Destination: jms.Queue("amq.mine")}), "ACCESS_REFUSED")
	assertRefused(t, r.try(&rabbitmq.DeclareQueue{Name: queue.Name(), Quorum: true}), "PRECONDITION_FAILED")
	assert.ErrorIs(t, r.try(&rabbitmq.DeclareExchange{Name: locked, Kind: "fan-out"}), jms.ErrNotSent)
	for _, cmd := range []*jms.Subscribe{
		{Destination: queue, Selector: "n > 1"},
		{Destination: queue, Browse: true},
		{Destination: queue, Exclusive: true},
		{Destination: jms.Topic("a"), Retroactive: true},
		{Destination: jms.Topic("a.#")},
		{Destination: jms.Topic("ActiveMQ.Advisory.Queue")},
		{Destination: jms.Queue("a.*")},
		{Destination: jms.Queue("a,b")},
	} {
		assert.ErrorIs(t, r.try(cmd), jms.ErrUnsupported, "%+v", cmd)
	}

	r.must(r.text(jms.Queue(locked), "anyone may send to it"), r.text(queue, "still here"))
	r.expect("still here")
}

func TestTopicWildcardsMeanWhatTheyDoOnActiveMQ(t *testing.T) {
	for pattern, want := range map[string][]string{
		".*":   {".a", ".end"},
		".>":   {"", ".a", ".a.b", ".end"},
		".*.b": {".a.b"},
	} {
		r, root := newRig(t), servers.Unique(t)
		r.subscribe(jms.Topic(root+pattern), 10)
		for _, rest := range []string{"", ".a", ".a.b", ".end"} {
			r.must(r.text(jms.Topic(root+rest), rest))
		}
		for _, rest := range want {
			assert.Equal(t, jms.Topic(root+rest), r.next().Destination, pattern)
		}
	}
}

func TestAQueueCanSubscribeToAVirtualTopic(t *testing.T) {
	r, topic := newRig(t), jms.Topic("VirtualTopic."+servers.Unique(t))
	queue := jms.Queue("Consumer.billing." + topic.Name())
	r.subscribe(queue, 1)
	r.must(r.text(topic, "x"))
	d := r.next()
	assert.Equal(t, queue, d.Destination)
	assert.Equal(t, topic, d.OriginalDestination)
}

func TestADurableSubscriptionKeepsMessagesUntilItsTopicChanges(t *testing.T) {
	clientID, first, second := servers.Unique(t), jms.Topic(servers.Unique(t)), jms.Topic(servers.Unique(t))
	main, err := dialRig(t, transportTo(shared(t)), clientID)
	require.NoError(t, err)
	_, err = dialRig(t, transportTo(shared(t)), clientID)
	assertRefused(t, err, "InvalidClientIDException")
	r, err := dialRig(t, main.Info().Sibling, "")
	require.NoError(t, err)
	durable := func(id uint64, topic jms.Destination) *jms.Subscribe {
		return &jms.Subscribe{ID: id, Destination: topic, Durable: "audit", Window: 10}
	}

	main.must(durable(1, first), &jms.Unsubscribe{ID: 1}, main.text(first, "while away"))
	assertRefused(t, r.try(durable(2, rabbitmq.Exchange("misspelt", ""))), "NOT_FOUND")
	r.must(durable(3, first))
	r.expect("while away")
	assertRefused(t, main.try(durable(4, second)), "RESOURCE_LOCKED")
	assertRefused(t, main.try(&jms.DeleteDurable{Name: "audit"}), "RESOURCE_LOCKED")

	r.must(&jms.Unsubscribe{ID: 3}, durable(5, second), r.text(first, "old topic"), r.text(second, "new topic"))
	r.expect("new topic")
	r.must(&jms.Unsubscribe{ID: 5}, durable(6, first), r.text(second, "old topic"), r.text(first, "back again"))
	r.expect("back again")

	r.must(&jms.Unsubscribe{ID: 6}, &jms.DeleteDurable{Name: "audit"})
	assertRefused(t, r.try(&jms.DeleteDurable{Name: "audit"}), "NOT_FOUND")
	main.close()
	_, err = dialRig(t, transportTo(shared(t)), clientID)
	assert.NoError(t, err)
}

func TestSiblingsCanUseTemporaryDestinationsUntilTheLinkCloses(t *testing.T) {
	main := newRig(t)
	sibling, err := dialRig(t, main.Info().Sibling, "")
	require.NoError(t, err)
	queue, topic := jms.NewDestination(jms.KindTempQueue, main.name+":1"), jms.NewDestination(jms.KindTempTopic, main.name+":2")
	for _, temp := range []jms.Destination{queue, topic} {
		main.must(&jms.CreateTemp{Destination: temp})
		id, send := sibling.subscribe(temp, 1), sibling.text(temp, "x")
		send.ReplyTo = temp
		sibling.must(send)
		d := sibling.next()
		assert.Equal(t, temp, d.Destination)
		assert.Equal(t, temp, d.ReplyTo)
		sibling.must(&jms.Unsubscribe{ID: id})
	}
	main.close()
	assertRefused(t, sibling.try(sibling.text(queue, "too late")), "NO_ROUTE")
}
