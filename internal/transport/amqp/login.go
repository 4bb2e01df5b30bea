package amqp

import (
	"errors"
	"fmt"
	"strings"
	"time"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

const protocolHeader = "AMQP\x00\x00\x09\x01"

func (t transport) login(c *socket.Conn, name string) (*wire, error) {
	if err := checkName("virtual host", t.VirtualHost); err != nil {
		return nil, fmt.Errorf("%w: %w", jms.ErrAuthentication, err)
	}
	if err := greet(c); err != nil {
		return nil, err
	}
	properties := amqp091.Table{"product": "gojms", "platform": "Go", "connection_name": name}
	config := amqp091.Config{
		SASL:       []amqp091.Authentication{plainLogin{&amqp091.PlainAuth{Username: t.User, Password: t.Password}, properties}},
		Vhost:      t.VirtualHost,
		Properties: properties,
		Locale:     "en_US",
	}
	if silence := c.Options.MaxInactivity; silence > 0 {
		config.Heartbeat = min(max(silence/2, time.Second), time.Hour)
	}
	w := &wire{conn: c}
	var err error
	if w.client, err = amqp091.Open(w, config); err != nil {
		return nil, loginError(err)
	}
	return w, nil
}

// greet sends the protocol header. A peer that does not accept it answers with its own.
func greet(c *socket.Conn) error {
	if err := c.Greet([]byte(protocolHeader)); err != nil {
		return err
	}
	answer, err := c.In.Peek(len(protocolHeader))
	switch {
	case err != nil:
		return fmt.Errorf("no greeting: %w", err)
	case string(answer[:4]) != "AMQP":
		return nil
	case string(answer[5:]) == "\x01\x00\x00":
		return fmt.Errorf("%w: the port speaks AMQP 1.0, and amqp:// is AMQP 0-9-1, for RabbitMQ: "+
			"for ActiveMQ or Artemis use tcp:// and the broker's OpenWire port", jms.ErrIncompatible)
	default:
		return fmt.Errorf("%w: the port speaks another version of AMQP than 0-9-1: its header is %q", jms.ErrIncompatible, answer)
	}
}

// plainLogin is a PLAIN login that also asks the broker to say when it refuses one. Otherwise
// RabbitMQ just hangs up, as a broker that is killed does. The library overwrites the capabilities
// that it is given, and Response is the only call that it makes between that and sending them.
type plainLogin struct {
	amqp091.Authentication
	properties amqp091.Table
}

func (p plainLogin) Response() string {
	if capabilities, ok := p.properties["capabilities"].(amqp091.Table); ok {
		capabilities["authentication_failure_close"] = true
	}
	return p.Authentication.Response()
}

// loginError keeps [jms.ErrAuthentication] for what the broker has said, since it ends reconnecting.
func loginError(err error) error {
	e, ok := errors.AsType[*amqp091.Error](err)
	switch {
	case !ok:
		return err
	case e == amqp091.ErrSASL:
		return fmt.Errorf("%w: the broker does not take a user name and password (SASL PLAIN)", jms.ErrAuthentication)
	case e == amqp091.ErrCredentials, e == amqp091.ErrVhost: // the library's guesses at why the socket closed
		return errors.New("the broker closed the connection during the login")
	case !e.Server:
		return errors.New(e.Reason)
	case e.Code == amqp091.AccessRefused, e.Code == amqp091.NotAllowed && !strings.Contains(e.Reason, "connection limit"):
		return fmt.Errorf("%w: %w", jms.ErrAuthentication, refusal(e))
	default:
		return refusal(e)
	}
}

// claimClientID holds an exclusive queue for as long as the connection lasts, so that no other
// connection can use the id.
func claimClientID(client *amqp091.Connection, id string) error {
	ch, err := openChannel(client)
	if err != nil {
		return err
	}
	_, err = ch.QueueDeclare(ownName("client", id), false, false, true, false, nil)
	if err = ch.explain(err); refusedAs(err, resourceLocked) {
		return &jms.BrokerError{Class: "InvalidClientIDException", Text: fmt.Sprintf("client id %q is already connected", id)}
	} else if err != nil {
		return fmt.Errorf("claim client id %q: %w", id, err)
	}
	return ch.Close()
}
