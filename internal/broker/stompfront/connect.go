package stompfront

import (
	"cmp"
	"errors"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
)

const (
	// server names the broker whose behaviour this is, since clients choose their dialect by it.
	server = "ActiveMQ/5.17.2"
	// session is the one that holds a connection's producer and consumers.
	session = -1
)

func (c *converter) producer() openwire.ProducerID {
	return openwire.ProducerID{ConnectionID: c.id, SessionID: session, Value: 1}
}

// connect does not wait for the login. If that fails, the engine refuses whatever follows.
func (c *converter) connect(f *stomp.Frame) error {
	if c.connected {
		return refuse("Already connected.")
	}
	accepted := cmp.Or(f.Get("accept-version"), stomp.V10.String())
	version, ok := stomp.Negotiate(accepted)
	if !ok {
		return stomp.FrameError("Invalid Protocol version[" + accepted + "], supported versions are: [1.2, 1.1, 1.0]")
	}
	beats, err := stomp.ParseHeartBeat(cmp.Or(f.Get("heart-beat"), "0,0"))
	if err != nil {
		return err
	}
	c.conn.SetIdleTimeout(min(beats.Send, beats.Expect), beats.Send)
	c.connected, c.reader.Version = true, version
	c.clientID = cmp.Or(f.Get("client-id"), string(c.id))

	r, request := receiptOf(f), cmp.Or(f.Get("request-id"), f.Get("receipt"))
	login := &openwire.ConnectionInfo{
		ConnectionID: c.id, ClientID: c.clientID, ClientIP: f.Get("host"),
		UserName: f.Get("login"), Password: f.Get("passcode"),
	}
	c.ask(login, func(refusal *openwire.Throwable) error {
		if refusal != nil {
			c.writeError(refusal, r)
			return errors.New(refusal.Message)
		}
		c.out.Command("CONNECTED").Header("server", server).
			Header("heart-beat", stomp.HeartBeat{Send: beats.Expect, Expect: beats.Send}.String()).
			Header("session", c.clientID).Header("version", version.String()).
			Optional("response-id", request).Optional("receipt-id", request).End(nil)
		c.out.Version = version
		return nil
	})
	c.tell(&openwire.ProducerInfo{ProducerID: c.producer()})
	if beats.Expect > 0 {
		c.conn.KeepAlive(beats.Expect, []byte(stomp.Beat))
	}
	return nil
}

func (c *converter) disconnect(f *stomp.Frame) error {
	if !c.connected {
		return nil
	}
	c.pass(&openwire.RemoveInfo{ObjectID: c.id, LastDeliveredSequenceID: openwire.UnknownDelivered}, f)
	return errDisconnect
}
