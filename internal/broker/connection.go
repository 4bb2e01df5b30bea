package broker

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gojms/gojms/internal/openwire"
)

// connection is one client. It implements front.Engine. The broker's lock guards it.
type connection struct {
	broker *Broker
	socket *socket
	disk   *disk
	gate   gate // the reading goroutine's, and used without the lock

	outbox  []outgoing
	unread  int       // at most this many in the outbox are answers
	wake    sync.Cond // for the writer
	drained sync.Cond // for a reader that has too many answers waiting
	closed  bool

	probe, linger *time.Timer
	refusal       error     // of its login
	woken         *consumer // to dispatch to, once the current command is answered

	// These are nil unless it is logged in.
	info         *openwire.ConnectionInfo // without the password
	sessions     map[int64]bool
	producers    map[openwire.ProducerID]*producer
	consumers    map[openwire.ConsumerID]*consumer
	transactions map[openwire.TransactionID]*transaction
	temporaries  map[name]bool
}

// Handle implements front.Engine.
func (c *connection) Handle(cmd openwire.Command) {
	properties, err := c.gate.check(cmd)
	c.broker.mu.Lock()
	defer c.broker.unlock()
	for c.unread >= maxUnread && !c.closed {
		c.drained.Wait()
	}
	c.handle(cmd, properties, err)
}

// Ack implements front.Engine.
func (c *connection) Ack(ack *openwire.MessageAck) {
	c.broker.mu.Lock()
	defer c.broker.unlock()
	c.handle(ack, nil, nil)
}

func (c *connection) handle(cmd openwire.Command, properties map[string]any, err error) {
	if c.closed {
		return
	}
	header := *cmd.Head()
	var tx openwire.TransactionID
	switch cmd := cmd.(type) {
	case *openwire.KeepAliveInfo:
		if header.ResponseRequired {
			c.post(&openwire.KeepAliveInfo{})
		}
		return
	case *openwire.Message:
		tx = cmd.TransactionID
	case *openwire.MessageAck:
		tx = cmd.TransactionID
	}
	fault := c.broker.answerFault(cmd)
	if err == nil && (fault == nil || fault.Applied) {
		err = c.act(cmd, properties)
	}
	if fault != nil {
		c.cut()
	}
	c.answer(header, tx, err)
	if con := c.woken; con != nil {
		c.woken = nil
		c.broker.wake(con)
	}
}

// answer reports the result of a command, which may be part of a transaction.
func (c *connection) answer(to openwire.Header, txID openwire.TransactionID, err error) {
	switch {
	case c.closed || errors.Is(err, errSetAside):
	case err == nil && to.ResponseRequired:
		c.post(&openwire.Response{CorrelationID: to.CommandID})
	case err == nil:
	case to.ResponseRequired:
		c.post(&openwire.ExceptionResponse{CorrelationID: to.CommandID, Exception: throwable(err)})
	default:
		if tx := c.transactions[txID]; tx != nil && tx.failure == nil {
			tx.failure = err
		}
		c.post(&openwire.ConnectionError{Exception: throwable(err)})
	}
}

func (c *connection) act(cmd openwire.Command, properties map[string]any) error {
	if c.refusal != nil {
		return c.refusal
	}
	switch cmd := cmd.(type) {
	case *openwire.ConnectionInfo:
		return c.logInOrRefuse(cmd)
	case *openwire.FlushCommand, *openwire.ConnectionControl, *openwire.ControlCommand, *openwire.ShutdownInfo,
		*openwire.WireFormatInfo, *openwire.ConnectionError, *openwire.ProducerAck:
		return nil
	case *openwire.BrokerInfo:
		return lacks("networks of brokers")
	}
	if c.info == nil {
		return throw(classIllegalState, "Cannot lookup a connection that had not been registered")
	}
	switch cmd := cmd.(type) {
	case *openwire.Message:
		return c.send((*message)(cmd), properties)
	case *openwire.MessageAck:
		return c.acknowledge(cmd)
	case *openwire.TransactionInfo:
		return c.transact(cmd)
	case *openwire.MessagePull:
		c.pull(cmd)
	case *openwire.ConsumerControl:
		c.setPrefetch(cmd)
	case *openwire.SessionInfo:
		c.sessions[cmd.SessionID.Value] = true
	case *openwire.ProducerInfo:
		return c.addProducer(cmd)
	case *openwire.ConsumerInfo:
		return c.addConsumer(cmd)
	case *openwire.DestinationInfo:
		return c.changeDestination(cmd)
	case *openwire.RemoveSubscriptionInfo:
		return c.broker.deleteDurable(cmd)
	case *openwire.RemoveInfo:
		return c.remove(cmd)
	default:
		return lacks(fmt.Sprintf("a %T from a client", cmd))
	}
	return nil
}

func (c *connection) logInOrRefuse(info *openwire.ConnectionInfo) error {
	if c.info != nil {
		return lacks("a second connection on one socket")
	}
	if c.refusal = c.logIn(*info); c.refusal != nil {
		c.linger = time.AfterFunc(lingerTimeout, c.socket.link.cut)
	}
	return c.refusal
}

func (c *connection) logIn(info openwire.ConnectionInfo) error {
	b := c.broker
	if logins := b.config.Logins; logins != nil {
		password, known := logins[info.UserName]
		if subtle.ConstantTimeCompare([]byte(password), []byte(info.Password)) != 1 || !known {
			return throw(classSecurity, "User name [%s] or password is invalid.", info.UserName)
		}
	}
	if old := b.byID[info.ConnectionID]; old != nil {
		old.cut()
	}
	if info.ClientID == "" {
		return throw(classInvalidClientID, "No clientID specified for connection request")
	}
	if old := b.byClientID[info.ClientID]; old != nil {
		return throw(classInvalidClientID, "Broker: %s - Client: %s already connected from tcp://%s",
			brokerName, info.ClientID, old.socket.link.RemoteAddr())
	}
	info.Password = ""
	c.info = &info
	c.sessions = map[int64]bool{-1: true} // the connection's own, for advisories
	c.producers = map[openwire.ProducerID]*producer{}
	c.consumers = map[openwire.ConsumerID]*consumer{}
	c.transactions = map[openwire.TransactionID]*transaction{}
	c.temporaries = map[name]bool{}
	b.byID[info.ConnectionID], b.byClientID[info.ClientID] = c, c
	if info.Manageable {
		c.post(&openwire.ConnectionControl{ConnectedBrokers: b.cluster})
	}
	b.advise("Connection", c.info, nil, nil)
	return nil
}

// logOut undoes everything that the client has set up.
func (c *connection) logOut(lastDelivered int64) {
	if c.info == nil {
		return
	}
	b := c.broker
	for session := range c.sessions {
		c.closeSession(session, lastDelivered)
	}
	for _, tx := range c.transactions {
		b.end(tx, false)
	}
	for n := range c.temporaries {
		_ = b.deleteDestination(n, false) // as on ActiveMQ, one that another connection consumes from stays
	}
	delete(b.byID, c.info.ConnectionID)
	delete(b.byClientID, c.info.ClientID)
	b.advise("Connection", &openwire.RemoveInfo{ObjectID: c.info.ConnectionID}, nil, nil)
	c.info, c.transactions, c.temporaries = nil, nil, nil
}

func (c *connection) hasSession(id openwire.ConnectionID, session int64) bool {
	return id == c.info.ConnectionID && c.sessions[session]
}

func (c *connection) closeSession(session, lastDelivered int64) {
	for id, con := range c.consumers {
		if id.SessionID == session {
			c.broker.closeConsumer(con, lastDelivered)
		}
	}
	for id, p := range c.producers {
		if id.SessionID == session {
			c.closeProducer(p)
		}
	}
	delete(c.sessions, session)
}

func (c *connection) remove(info *openwire.RemoveInfo) error {
	const unknown = "Cannot remove a %s that had not been registered: %v"
	switch id := info.ObjectID.(type) {
	case openwire.ConnectionID:
		if id != c.info.ConnectionID {
			return throw(classIllegalState, unknown, "connection", id)
		}
		c.logOut(info.LastDeliveredSequenceID)
	case openwire.SessionID:
		if !c.hasSession(id.ConnectionID, id.Value) {
			return throw(classIllegalState, unknown, "session", id)
		}
		c.closeSession(id.Value, info.LastDeliveredSequenceID)
	case openwire.ConsumerID:
		if c.consumers[id] == nil {
			return throw(classIllegalState, unknown, "consumer", id)
		}
		c.broker.closeConsumer(c.consumers[id], info.LastDeliveredSequenceID)
	case openwire.ProducerID:
		if c.producers[id] == nil {
			return throw(classIllegalState, unknown, "producer", id)
		}
		c.closeProducer(c.producers[id])
	default:
		return throw(classJMS, "Unknown remove command type: %T", id)
	}
	return nil
}

// adopt makes a temporary destination end with this connection.
func (c *connection) adopt(n name) {
	if isTemporary(n) {
		c.temporaries[n] = true
	}
}

func (c *connection) changeDestination(info *openwire.DestinationInfo) error {
	names, err := members(info.Destination)
	if err != nil {
		return err
	}
	for _, n := range names {
		if info.Operation == openwire.DestinationAdd {
			c.broker.destination(n, c)
			c.adopt(n)
			continue
		}
		if err := c.broker.deleteDestination(n, info.Timeout != 0); err != nil {
			return err
		}
		delete(c.temporaries, n)
	}
	return nil
}
