package stomp

import (
	"math"
	"strconv"

	"github.com/gojms/gojms/jms"
)

type subscription struct {
	id     uint64
	browse bool
	// plainTopic marks a topic subscription that is not durable.
	plainTopic bool
	// base is the prefetch that the broker was given.
	base int

	// These are guarded by driver.mu.
	window    int
	extension int // what the broker adds to base, or less
	unsettled map[*tag]struct{}
	hungry    bool // the writer has been asked for credit
}

// subscription returns a live subscription, or nil.
func (d *driver) subscription(id uint64) *subscription {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.subscriptions[id]
}

// forget ends a subscription on this side, and reports whether it was live.
func (d *driver) forget(id uint64) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, live := d.subscriptions[id]
	delete(d.subscriptions, id)
	return live
}

// prefetch returns the prefetch to ask for. A broker's policy replaces one that looks like Java's
// default without saying so, and the window could then not be widened in time.
func prefetch(cmd *jms.Subscribe) int {
	javaDefault := 1000
	switch {
	case cmd.Browse:
		javaDefault = 500
	case cmd.Durable != "":
		javaDefault = 100
	case cmd.Destination.IsTopic():
		javaDefault = math.MaxInt16
	}
	if cmd.Window == javaDefault {
		return javaDefault - 1
	}
	return min(cmd.Window, math.MaxInt32)
}

func (d *driver) subscribe(cmd *jms.Subscribe, done func(error)) {
	if cmd.Window <= 0 {
		d.refuse(unsupported("a pull, so the prefetch must be at least 1"))
		return
	}
	s := &subscription{
		id: cmd.ID, browse: cmd.Browse, plainTopic: cmd.Destination.IsTopic() && cmd.Durable == "",
		base: prefetch(cmd), unsettled: map[*tag]struct{}{},
	}
	s.window = s.base
	start := func(done func(error)) {
		if d.subscribeFrame(cmd, int64(cmd.ID), s.base, done); d.outErr == nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.subscriptions[cmd.ID] = s
		}
	}
	if !cmd.Destination.IsWildcard() && !cmd.Destination.IsComposite() {
		start(func(err error) {
			if err != nil {
				d.forget(cmd.ID)
			}
			d.complete(done, err)
		})
		return
	}
	// To give a receipt, Classic subscribes with no prefetch and then raises it. That creates a
	// destination of the pattern's name and wakes none of the real ones. So a trial gets the verdict.
	d.trial(cmd, d.pause(func(err error) {
		if err != nil {
			d.complete(done, err)
			return
		}
		start(nil)
		d.barrier(done)
	}))
}

// trialID is no subscription's id.
const trialID = -1

// trial subscribes without prefetch, and unsubscribes.
func (d *driver) trial(cmd *jms.Subscribe, done func(error)) {
	d.subscribeFrame(cmd, trialID, 0, done)
	d.out.Command("UNSUBSCRIBE").Int("id", trialID)
	d.finish(func(error) {})
}

func (d *driver) subscribeFrame(cmd *jms.Subscribe, id int64, prefetch int, done func(error)) {
	// Without a transformation, a map or an advisory comes with an empty body.
	d.out.Command("SUBSCRIBE").Int("id", id).Header("ack", "client-individual").
		Header("transformation", "jms-xml").Int("activemq.prefetchSize", int64(prefetch))
	d.header("destination", d.address(cmd.Destination))
	d.header("selector", cmd.Selector)
	d.header("activemq.subscriptionName", cmd.Durable)
	flag := func(name string, set bool) {
		if set {
			d.out.Header(name, "true")
		}
	}
	flag("browser", cmd.Browse)
	flag("activemq.exclusive", cmd.Exclusive)
	flag("activemq.retroactive", cmd.Retroactive)
	if cmd.Priority != 0 {
		d.out.Int("activemq.priority", int64(cmd.Priority))
	}
	if cmd.PendingLimit > 0 {
		d.out.Int("activemq.maximumPendingMessageLimit", int64(min(cmd.PendingLimit, math.MaxInt32)))
	}
	d.finish(done)
}

func (d *driver) unsubscribe(id uint64, done func(error)) {
	if d.forget(id) {
		d.unsubscribeFrame(id, done)
	} else {
		d.barrier(done)
	}
}

func (d *driver) unsubscribeFrame(id uint64, done func(error)) {
	d.withdrawCredit(id) // or the broker would hold on to the messages that it was given for
	d.out.Command("UNSUBSCRIBE").Header("id", strconv.FormatUint(id, 10))
	d.finish(done)
}

// cancel gives back the messages of a subscription that has been forgotten, and says that it has ended.
func (d *driver) cancel(id uint64, cause error) {
	d.link.Submit(step(func() {
		d.unsubscribeFrame(id, func(error) { d.events.Cancelled(id, cause) })
	}), nil)
}

func (d *driver) deleteDurable(name string, done func(error)) {
	d.out.Command("UNSUBSCRIBE").Int("id", trialID)
	d.header("activemq.subscriptionName", name)
	d.finish(done)
}
