package stomp

import (
	"fmt"
	"math"

	"github.com/gojms/gojms/jms"
)

// subscription is one SUBSCRIBE. A [jms.Subscribe] has one, or one for each member of a composite queue.
type subscription struct {
	id     uint64 // of the jms.Subscribe
	name   string // on the wire
	browse bool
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
	for i, source := range sources {
		base := prefetch(cmd)
		parts[i] = &subscription{
			id: cmd.ID, name: fmt.Sprintf("%d.%d", cmd.ID, i), browse: cmd.Browse,
			plainTopic: source.IsTopic() && cmd.Durable == "", queues: source.IsQueue() && source.IsWildcard(),
			base: base, window: base, unsettled: map[*tag]struct{}{},
		}
		d.subscribeFrame(cmd, parts[i].name, source, base, done)
	}
	if d.outErr != nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.subscriptions[cmd.ID] = parts
	for _, s := range parts {
		d.byName[s.name] = s
	}
}

// trialName is the name of no lasting subscription.
const trialName = "trial"

// trial subscribes without prefetch, and unsubscribes.
func (d *driver) trial(cmd *jms.Subscribe, done func(error)) {
	d.subscribeFrame(cmd, trialName, cmd.Destination, 0, done)
	d.out.Command("UNSUBSCRIBE").Header("id", trialName)
	d.finish(func(error) {})
}

func (d *driver) subscribeFrame(cmd *jms.Subscribe, name string, source jms.Destination, prefetch int, done func(error)) {
	d.out.Command("SUBSCRIBE").Header("id", name).Header("ack", "client-individual").Int("activemq.prefetchSize", int64(prefetch))
	if !d.plain { // without it, a map or an advisory comes with an empty body
		d.out.Header("transformation", "jms-xml")
	}
	d.header("destination", d.address(source))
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

// cancel gives back the messages of subscriptions that have been forgotten, and says that they have ended.
func (d *driver) cancel(parts []*subscription, cause error) {
	if len(parts) > 0 {
		d.link.Submit(step(func() {
			d.unsubscribe(parts, func(error) { d.events.Cancelled(parts[0].id, cause) })
		}), nil)
	}
}

func (d *driver) deleteDurable(name string, done func(error)) {
	d.out.Command("UNSUBSCRIBE").Header("id", trialName)
	d.header("activemq.subscriptionName", name)
	d.finish(done)
}
