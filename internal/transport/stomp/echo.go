package stomp

import (
	"cmp"
	"strings"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// The broker reports on frames that asked for no receipt from another thread, so a receipt can
// overtake their errors. That thread also writes the messages, in order. So a link learns that no
// error is coming from an echo: a message that it sends to a temporary topic of its own.

const (
	echoTopic = "/temp-topic/echo"
	echoName  = "echo"
)

type echoState uint8

const (
	echoUntried echoState = iota
	echoWorks
	echoRefused
)

// openEcho subscribes to the topic and sends to it.
func (d *driver) openEcho(subscribed, sent func(error)) {
	d.temps = append(d.temps, jms.Destination{})
	d.out.Command("SUBSCRIBE").Header("id", echoName).Header("destination", echoTopic)
	d.finish(subscribed)
	d.sendEcho("", sent)
}

func (d *driver) sendEcho(text string, done func(error)) {
	d.sends++
	d.out.Command("SEND").Header("destination", echoTopic)
	d.ask(done)
	d.out.EndText(text)
}

// tryEcho finds out whether the login may use a temporary topic, and then runs next.
func (d *driver) tryEcho(next func()) {
	var refusal error
	d.setOpen(new(transaction)) // takes the errors
	proceed := func(error) {
		d.setOpen(nil)
		next()
	}
	d.openEcho(func(err error) { refusal = err }, d.pause(func(err error) {
		if cmp.Or(refusal, err) == nil {
			d.echo = echoWorks
			proceed(nil)
			return
		}
		d.echo = echoRefused
		resume := d.pause(proceed)
		d.sendMarker(func() { resume(nil) })
	}))
}

// learnConnectionID is for a login with a client id, which CONNECTED shows in its place. The id of
// an echo starts with it. If the echo is refused, so are temporary destinations.
func (d *driver) learnConnectionID(c *socket.Conn) error {
	d.openEcho(nil, nil)
	f, err := d.exchange(c)
	if err != nil {
		return err
	}
	if f.Command != "ERROR" {
		d.echo = echoWorks
		d.connectionID, _, _ = strings.Cut(f.Get("message-id"), wire.ProducerPart)
		return nil
	}
	d.echo, d.tempErr = echoRefused, failure(exception(f))
	for d.deleteDurable(marker, nil); err == nil && !strings.HasSuffix(f.Get("message"), marker); {
		f, err = d.exchange(c)
	}
	return err
}

// marker is the name of a durable subscription that does not exist. The error that its deletion
// draws serves as an echo that cannot be refused, but leaves a warning in the broker's log.
const marker = "gojms-end-of-errors"

// sendMarker calls fn once the broker has reported all that it refuses of the frames so far.
func (d *driver) sendMarker(fn func()) {
	d.mu.Lock()
	d.markers = append(d.markers, fn)
	d.mu.Unlock()
	d.deleteDurable(marker, nil)
}

func (d *driver) passMarker() {
	fn := func() {}
	d.mu.Lock()
	if len(d.markers) > 0 {
		fn, d.markers = d.markers[0], d.markers[1:]
	}
	d.mu.Unlock()
	fn()
}
