package jms

// pacedLimit bounds the paced commands that are unanswered. A burst of requests, such as a thousand
// listeners starting, can overrun ActiveMQ's small receive buffer while it is busy delivering. Linux
// 6.18 then ignores this side's TCP acknowledgements, and the socket never moves again.
const pacedLimit = 16

// pace is submit for commands that come in bursts. They keep their order among themselves.
func (l *link) pace(cmd Command, done func(error)) {
	send := func() {
		l.submit(cmd, func(err error) {
			if l.held.Len() > 0 {
				l.held.PopFront()()
			} else {
				l.paced--
			}
			done(err)
		})
	}
	if l.paced == pacedLimit {
		l.held.PushBack(send)
		return
	}
	l.paced++
	send()
}
