package amqp

import (
	"cmp"
	"runtime"

	"github.com/gojms/gojms/jms"
)

// runs gathers messages that were submitted together for one queue, and makes only the first and the
// last of such a run mandatory. RabbitMQ 3 spends a twentieth of its time on that flag.
//
// A queue that was there for both ends was there for the inner messages. Or else it was deleted and made
// anew while all were on their way, which would have taken them with it anyway. If one end comes back
// the inner ones fail too, so none is completed before the last.
type runs struct {
	unwritten []outgoing
	// waiting holds the inner messages that have their confirms, and opening is the refusal of their run's first.
	waiting []flight
	opening error
}

const maxRun = 32

type outgoing struct {
	envelope *jms.Envelope
	done     func(error)
	publication
}

// join adds a message to the present run, or starts the next with it.
func (p *publisher) join(m *outgoing) {
	if len(p.unwritten) > 0 && p.unwritten[0].address != m.address {
		p.flush()
	}
	p.unwritten = append(p.unwritten, *m)
	switch {
	case m.queue == 0 || m.delay > 0:
		p.flush()
	case len(p.unwritten) == maxRun:
		p.flush()
		runtime.Gosched() // for the socket's writer, so that the broker need not wait for a whole batch
	}
}

// flush writes the present run.
func (p *publisher) flush() {
	run := p.unwritten
	if len(run) == 0 {
		return
	}
	p.unwritten = run[:0] // what is sent again travels alone, and leaves this be
	defer clear(run)
	sparing := isVersion3(p.link.client)
	for i := range run {
		if p.write(&run[i], sparing && i > 0 && i < len(run)-1) != nil { // another message has closed the channel
			p.salvage()
			for _, m := range run[i:] {
				p.publish(m.envelope, m.done, true)
			}
			return
		}
	}
	p.poll()
}

// land takes a message that the broker has answered.
func (p *publisher) land(f flight) {
	if f.inner {
		p.waiting = append(p.waiting, f)
		return
	}
	p.returns.collect() // a return comes before its confirm
	returned := p.returns.take(f.mark)
	for _, inner := range p.waiting {
		if (p.opening == nil) == (returned == nil) {
			p.conclude(inner, returned)
		} else {
			p.conclude(inner, partial("the queue came or went while the message was on its way", cmp.Or(returned, p.opening)))
		}
	}
	clear(p.waiting)
	p.waiting, p.opening = p.waiting[:0], returned
	p.conclude(f, returned)
}
