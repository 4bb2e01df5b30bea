package stomp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// session is what a login leaves behind.
type session struct {
	reader  *wire.Reader
	version wire.Version
	pulse   socket.Pulse
	// connectionID is the broker's name for the socket, or empty if that is not known.
	connectionID string
	// recodes is set if the broker converts text between UTF-8 and Java's own form of it.
	recodes bool
}

// beatsPerLimit is how many heart-beats fit in the silence that ends a link. Classic allows no slack,
// and can itself let two intervals pass.
const beatsPerLimit = 3

func (s *session) login(c *socket.Conn, o *Options, newest wire.Version, clientID string) error {
	limit := max(o.MaxInactivity, 0).Truncate(time.Millisecond)
	offer := wire.HeartBeat{Send: limit, Expect: limit / beatsPerLimit}
	greeting := wire.Builder{Version: wire.V11}
	greeting.Command("CONNECT").Header("accept-version", wire.Accept(wire.V11, newest)).
		Header("host", cmp.Or(o.Host, o.Options.Host())).Header("heart-beat", offer.String())
	for _, h := range []wire.Header{{Name: "login", Value: o.User}, {Name: "passcode", Value: o.Password}, {Name: "client-id", Value: clientID}} {
		if strings.TrimFunc(h.Value, func(r rune) bool { return r <= ' ' }) != h.Value {
			return fmt.Errorf("%w: over STOMP, ActiveMQ drops the white space at the ends of the %s: use tcp://", jms.ErrIncompatible, h.Name)
		}
		greeting.Optional(h.Name, h.Value)
	}
	greeting.End(nil)
	if err := c.Greet(greeting.Buf); err != nil {
		return err
	}

	s.reader = wire.NewReader(c.In, wire.Limits{HeaderLine: o.MaxFrameSize, Headers: maxHeadersIn, Frame: o.MaxFrameSize})
	f, err := s.reader.Read()
	if err != nil {
		return fmt.Errorf("read the greeting: %w", err)
	}
	if err := checkWelcome(f, o.TLS != nil); err != nil {
		return err
	}
	s.version, _ = wire.Negotiate(f.Get("version"))
	theirs, err := wire.ParseHeartBeat(cmp.Or(f.Get("heart-beat"), "0,0"))
	if err != nil || s.version == wire.V10 {
		return fmt.Errorf("%w: the broker does not speak STOMP 1.1 or 1.2: use tcp://", jms.ErrIncompatible)
	}
	agreed := offer.Agree(theirs)
	s.pulse = socket.Pulse{Send: agreed.Send / beatsPerLimit, Expect: agreed.Expect * beatsPerLimit}
	s.reader.Version, s.recodes = s.version, recodes(f.Get("server"))
	if clientID == "" {
		s.connectionID = f.Get("session")
	}
	return nil
}

// maxHeadersIn is far above what a STOMP sender may use, since other senders' properties have no limit.
const maxHeadersIn = 1 << 16

// artemisRefusal matches the words in which Artemis turns down a CONNECT.
var artemisRefusal = regexp.MustCompile(`^(AMQ\d{6}|Security Error occurred)`)

// checkWelcome lets only ActiveMQ Classic's CONNECTED pass. An ERROR names no server, so it is told
// by its words.
func checkWelcome(f *wire.Frame, secure bool) error {
	amqp, openWire := "amqp://", "tcp://"
	if secure {
		amqp, openWire = "amqps://", "ssl://"
	}
	switch server, message := f.Get("server"), f.Get("message"); {
	case strings.HasPrefix(server, "RabbitMQ"), message == "Bad CONNECT":
		return fmt.Errorf("%w: this is RabbitMQ, whose STOMP can lose messages: use %s and its AMQP port", jms.ErrIncompatible, amqp)
	case strings.Contains(server, "Artemis"), artemisRefusal.MatchString(message):
		return fmt.Errorf("%w: this is ActiveMQ Artemis, whose STOMP can lose messages: use %s for OpenWire", jms.ErrIncompatible, openWire)
	case f.Command == "ERROR":
		err := failure(exception(f))
		if hasClass(err, "SecurityException") {
			return fmt.Errorf("%w: %w", jms.ErrAuthentication, err)
		}
		return fmt.Errorf("log in: %w", err)
	case !strings.HasPrefix(server, "ActiveMQ/"):
		return fmt.Errorf("%w: STOMP is supported on ActiveMQ Classic only, and this server calls itself %.80q", jms.ErrIncompatible, server)
	}
	return nil
}

// recodes reports whether a server header names 5.18.6, 6.1.4 or a later release of either line.
func recodes(server string) bool {
	v := make([]int, 3)
	_, _ = fmt.Sscanf(server, "ActiveMQ/%d.%d.%d", &v[0], &v[1], &v[2]) // what is missing counts as 0
	first := []int{6, 1, 4}
	if v[0] == 5 {
		first = []int{5, 18, 6}
	}
	return slices.Compare(v, first) >= 0
}

var errUnexpectedFrame = errors.New("the broker sent a frame that STOMP does not have")
