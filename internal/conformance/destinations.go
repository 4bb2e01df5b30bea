package conformance

import (
	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/jms"
)

func destinations(s suite) {
	temporaries(s)

	s.test("a queue keeps messages, a topic copies them to its present subscribers, and their names are apart", func(r *rig) {
		queue, topic := r.queue("same"), r.topic("same")
		r.send(queue, "queued")
		r.send(topic, "unheard")
		subscribers := append(r.rivals(topic, config{}), r.read(topic))
		r.send(topic, "a", "b")
		for _, k := range subscribers {
			assert.Equal(r, topic, k.expect("a", "b")[0].Destination())
		}
		r.holds(queue, "queued")
	})

	s.test("names may hold spaces, slashes, colons and any script", func(r *rig) {
		for _, dest := range []jms.Destination{r.queue("a b/c:d"), r.queue("Größe.世界"), r.topic("a b/c:d"), r.topic("Größe.世界")} {
			k := r.read(dest)
			r.send(dest, "named")
			assert.Equal(r, dest, k.expect("named")[0].Destination())
		}
	})

	s.test("topic wildcards match one word, or all the rest", func(r *rig) {
		one, rest := r.read(r.topic("*.eu")), r.read(r.topic("prices.>"))
		for _, name := range []string{"prices.eu", "prices.eu.de", "news.eu", "news.world.eu", "prices.us", "prices.eu"} {
			r.send(r.topic(name), name)
		}
		one.expect("prices.eu", "news.eu", "prices.eu")
		for _, msg := range rest.expect("prices.eu", "prices.eu.de", "prices.us", "prices.eu") {
			assert.Equal(r, r.topic(textOf(msg)), msg.Destination())
		}
	})

	s.inModes([]jms.AckMode{jms.AutoAck, jms.ClientAck, jms.Transacted}, "a queue wildcard consumes from old and new queues", func(r *rig, mode jms.AckMode) {
		r.send(r.queue("in.old"), "in.old", "in.old")
		r.send(r.queue("other"), "other")
		k, err := r.tryRead(r.conn, mode, r.queue("in.*"), config{})
		if r.lacks(r.caps.QueueWildcards, err) {
			return
		}
		r.send(r.queue("in.new"), "in.new")
		r.send(r.queue("in.old"), "in.old")
		msgs := k.take(4)
		assert.ElementsMatch(r, []string{"in.old", "in.old", "in.old", "in.new"}, texts(msgs))
		for _, msg := range msgs {
			assert.Equal(r, r.queue(textOf(msg)), msg.Destination())
		}
		k.settle(mode, msgs[3])
		k.close()
		r.holds(r.queue("in.old"))
		r.holds(r.queue("in.new"))
		r.holds(r.queue("other"), "other")
	})

	s.test("a send to a composite reaches each member", func(r *rig) {
		one, two, subscriber := r.queue("one"), r.queue("two"), r.read(r.topic("t"))
		if r.lacks(r.caps.Composites, r.conn.Send(r.ctx, jms.Composite(one, two, subscriber.dest), r.text("all"))) {
			return
		}
		assert.Equal(r, two, r.holds(two, "all")[0].Destination())
		r.holds(one, "all")
		subscriber.expectOnly("all")
	})

	s.test("a consumer of a composite receives from each member, even copies of one message", func(r *rig) {
		one, two := r.queue("one"), r.queue("two")
		k, err := r.tryRead(r.conn, jms.AutoAck, jms.Composite(one, two), config{})
		if r.lacks(r.caps.Composites, err) {
			return
		}
		r.send(one, "one")
		r.send(two, "two")
		r.send(k.dest, "both")
		assert.ElementsMatch(r, []string{"one", "two", "both", "both"}, texts(k.take(4)))
		k.close()
		r.holds(one)
		r.holds(two)
	})

	s.test("a virtual topic feeds each consumer's queue, also while it is away", func(r *rig) {
		topic, queues := r.virtualTopic("A", "B")
		subscriber := r.read(topic)
		r.send(topic, "a", "b")
		subscriber.expect("a", "b")
		for _, queue := range queues {
			msg := r.holds(queue, "a", "b")[0]
			assert.Equal(r, queue, msg.Destination())
			assert.Equal(r, topic, msg.OriginalDestination())
		}
	})
}

// virtualTopic returns a virtual topic, and the queue that it feeds for each consumer.
func (r *rig) virtualTopic(consumers ...string) (topic jms.Destination, queues []jms.Destination) {
	r.Helper()
	topic = jms.Topic("VirtualTopic." + r.id)
	return topic, each(consumers, func(name string) jms.Destination {
		k := r.read(jms.Queue("Consumer." + name + "." + topic.Name()))
		k.close()
		return k.dest
	})
}

func temporaries(s suite) {
	s.test("anyone may send to a temporary destination that a message names", func(r *rig) {
		other := r.connect()
		for _, temp := range []jms.Destination{must(r.conn.TempQueue(r.ctx))(r), must(r.conn.TempTopic(r.ctx))(r)} {
			k, request := r.read(temp), r.text("request")
			request.SetReplyTo(temp)
			r.sendMessage(r.queue("q"), request)
			replyTo := must(other.ReceiveOne(r.ctx, r.queue("q"), config{}, nil))(r).ReplyTo()
			assert.Equal(r, temp.Kind(), replyTo.Kind())
			r.ok(other.Send(r.ctx, replyTo, r.text("reply")))
			assert.Equal(r, temp, k.expectOnly("reply")[0].Destination())
		}
	})

	s.inModes(allModes, "a temporary queue keeps messages for its owner", func(r *rig, mode jms.AckMode) {
		temp := must(r.conn.TempQueue(r.ctx))(r)
		r.send(temp, "a", "b")
		k := r.readWith(r.conn, mode, temp, config{})
		k.settle(mode, k.expect("a")[0])
		k.close()
		r.holds(temp, "b")
	})

	s.test("only its owner may consume from or delete a temporary queue", func(r *rig) {
		temp, other := must(r.conn.TempQueue(r.ctx))(r), r.connect()
		r.send(temp, "private")
		_, err := r.tryRead(other, jms.AutoAck, temp, config{})
		assert.Error(r, err)
		assert.Error(r, other.DeleteTemp(r.ctx, temp))
		r.holds(temp, "private")
	})

	s.test("a temporary queue cannot be deleted while it has a consumer", func(r *rig) {
		k := r.read(must(r.conn.TempQueue(r.ctx))(r))
		assert.Error(r, r.conn.DeleteTemp(r.ctx, k.dest))
		k.expectOnly()
		k.close()
		r.ok(r.conn.DeleteTemp(r.ctx, k.dest))
		assert.ErrorIs(r, r.conn.Send(r.ctx, k.dest, r.text("late")), jms.ErrRefused)
	})

	s.test("a temporary queue ends with its connection", func(r *rig) {
		owner := r.connect()
		request := r.text("request")
		request.SetReplyTo(must(owner.TempQueue(r.ctx))(r))
		r.ok(owner.Send(r.ctx, r.queue("q"), request))
		replyTo := r.holds(r.queue("q"), "request")[0].ReplyTo()
		r.send(replyTo, "in time")
		r.ok(owner.Close(r.ctx))
		assert.ErrorIs(r, r.conn.Send(r.ctx, replyTo, r.text("late")), jms.ErrRefused)
	})
}
