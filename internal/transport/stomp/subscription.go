package stomp

import (
	"fmt"
	"math"
	"time"

	"github.com/gojms/gojms/jms"
)

// subscription is one SUBSCRIBE. A [jms.Subscribe] has one, or one for each member of a composite queue.
type subscription struct {
	id     uint64 // of the jms.Subscribe
	name   string // on the wire
	source source
	// started is when it was written, and bare says that it does without the transformation that others have.
	started      time.Time
	bare, browse bool
	// plainTopic marks a topic subscription that is not durable, and queues one to a wildcard of queues.
	plainTopic, queues bool
	// base is the prefetch that the broker was given.
	base int

	// These are guarded by driver.mu.
	window    int
	extension int // what the broker adds to base, or less
	unsettled map[*tag]struct{}
	hungry    bool // the writer has been asked for credit
	drained   bool
}

// parts returns the subscriptions of a [jms.Subscribe], or nil if it has ended.
func (d *driver) parts(id uint64) []*subscription {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.subscriptions[id]
}

// forget ends a [jms.Subscribe] on this side, and returns its parts if it was live.
func (d *driver) forget(id uint64) []*subscription {
	d.mu.Lock()
	defer d.mu.Unlock()
	parts := d.subscriptions[id]
	delete(d.subscriptions, id)
	for _, s := range parts {
		delete(d.byName, s.name)
	}
	return parts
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
	if !cmd.Destination.IsWildcard() && !cmd.Destination.IsComposite() {
		d.start(cmd, func(err error) {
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
		d.start(cmd, nil)
		d.barrier(done)
	}))
}

// start subscribes to each member of a composite queue apart. Their copies of a message share its
// id, by which Classic keeps a subscription's deliveries, so on one it would lose track of all but one.
func (d *driver) start(cmd *jms.Subscribe, done func(error)) {
	sources := []jms.Destination{cmd.Destination}
	if cmd.Destination.IsQueue() {
		sources = cmd.Destination.Members()
	}
	parts := make([]*subscription, len(sources))
	for i, dest := range sources {
		base, from := prefetch(cmd), source{dest, cmd.Durable}
		parts[i] = &subscription{
			id: cmd.ID, name: fmt.Sprintf("%d.%d", cmd.ID, i), browse: cmd.Browse,
			source: from, bare: d.mustGoBare(from, cmd.Selector), started: time.Now(),
			plainTopic: dest.IsTopic() && cmd.Durable == "", queues: dest.IsQueue() && dest.IsWildcard(),
			base: base, window: base, unsettled: map[*tag]struct{}{},
		}
		d.subscribeFrame(cmd, parts[i], done)
	}
	if d.outErr != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.subscriptions[cmd.ID] = parts
	for _, s := range parts {
		d.byName[s.name] = s
		d.limitBare(s)
	}
}

// trialName is the name of no lasting subscription.
const trialName = "trial"

// trial subscribes without prefetch, and unsubscribes.
func (d *driver) trial(cmd *jms.Subscribe, done func(error)) {
	d.subscribeFrame(cmd, &subscription{name: trialName, source: source{destination: cmd.Destination}}, done)
	d.out.Command("UNSUBSCRIBE").Header("id", trialName)
	d.finish(func(error) {})
}

// transformation has the broker show maps and advisories as XML. Without it they have no body.
const transformation = "jms-xml"

func (d *driver) subscribeFrame(cmd *jms.Subscribe, s *subscription, done func(error)) {
	d.out.Command("SUBSCRIBE").Header("id", s.name).Header("ack", "client-individual").Int("activemq.prefetchSize", int64(s.base))
	if !d.plain && !s.bare {
		d.out.Header("transformation", transformation)
	}
	d.header("destination", d.address(s.source.destination))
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

func (d *driver) unsubscribe(parts []*subscription, done func(error)) {
	if len(parts) == 0 {
		d.barrier(done)
	}
	for i, s := range parts {
		d.withdrawCredit(s) // or the broker would hold on to the messages that were lent
		if d.out.Command("UNSUBSCRIBE").Header("id", s.name); i == len(parts)-1 {
			d.ask(done)
		}
		d.out.End(nil)
	}
}

// restart gives back the messages of a [jms.Subscribe] and says that it has ended, so that its consumer
// subscribes again. It may be called from any goroutine.
func (d *driver) restart(id uint64, cause error) {
	d.link.Submit(step(func() {
		if parts := d.forget(id); parts != nil {
			d.link.Submit(step(func() {
				d.unsubscribe(parts, func(error) { d.events.Cancelled(id, cause) })
			}), nil)
		}
	}), nil)
}

func (d *driver) deleteDurable(name string, done func(error)) {
	d.out.Command("UNSUBSCRIBE").Header("id", trialName)
	d.header("activemq.subscriptionName", name)
	d.finish(done)
}
