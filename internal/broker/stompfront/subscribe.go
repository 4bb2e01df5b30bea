package stompfront

import (
	"container/list"
	"fmt"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/selector"
	"github.com/gojms/gojms/internal/stomp"
)

// The default prefetch sizes.
const (
	queuePrefetch   = 1000
	browserPrefetch = 500
	topicPrefetch   = 32767
	durablePrefetch = 100
)

// The modes in which the client acknowledges. Any other word means auto.
const (
	ackClient     = "client"
	ackIndividual = "client-individual"
)

type subscription struct {
	name           string
	named          bool // need not be under 1.0
	consumer       openwire.ConsumerID
	destination    openwire.Destination
	browser        bool
	ackMode        string
	transformation string
	ended          bool

	unsettled list.List // of *delivery, oldest first
	byMessage map[string]*list.Element
}

func (c *converter) subscribe(f *stomp.Frame) error {
	s := &subscription{ackMode: f.Get("ack"), transformation: f.Get("transformation"), byMessage: map[string]*list.Element{}}
	if s.name, s.named = f.Lookup("id"); !s.named && c.reader.Version != stomp.V10 {
		return refuse("SUBSCRIBE received without a subscription id!")
	}
	info, err := c.consumerInfo(f)
	if err != nil {
		return err
	}
	s.consumer, s.destination, s.browser = info.ConsumerID, info.Destination, info.Browser
	c.byConsumer[s.consumer.Value] = s
	if s.named {
		c.byName[s.name] = s
	}
	c.pass(info, f)
	if prefetch := info.PrefetchSize; info.ResponseRequired && prefetch > 0 { // no message may precede the receipt
		info.PrefetchSize = 0
		c.tell(&openwire.ConsumerControl{ConsumerID: s.consumer, Destination: s.destination, Prefetch: prefetch})
	}
	return nil
}

func (c *converter) consumerInfo(f *stomp.Frame) (*openwire.ConsumerInfo, error) {
	if f.Get("destination") == "" {
		return nil, refuse("Invalid empty or 'null' Destination header")
	}
	destination, err := c.destination(f.Get("destination"), true)
	if err != nil {
		return nil, err
	}
	flag := func(name string) bool { return strings.EqualFold(f.Get("activemq."+name), "true") }
	number := func(name string, bits int, otherwise int64) int64 {
		if n, err := strconv.ParseInt(f.Get("activemq."+name), 10, bits); err == nil {
			return n
		}
		return otherwise
	}
	c.lastConsumer++
	info := &openwire.ConsumerInfo{
		ConsumerID:  openwire.ConsumerID{ConnectionID: c.id, SessionID: session, Value: c.lastConsumer},
		Destination: destination, DispatchAsync: true, Browser: f.Get("browser") == "true",
		SubscriptionName: f.Get("activemq.subscriptionName"), Selector: f.Get("activemq.selector"),
		NoLocal: flag("noLocal"), Exclusive: flag("exclusive"), Retroactive: flag("retroactive"),
		Priority:                   int8(number("priority", 8, 0)),
		MaximumPendingMessageLimit: int32(number("maximumPendingMessageLimit", 32, 0)),
	}
	if text, ok := f.Lookup("selector"); ok && info.Selector == "" {
		info.Selector = selector.ConvertStrings + text
	}
	var prefetch int64
	switch isQueue, durable := destination.JMS().IsQueue(), info.SubscriptionName != ""; {
	case info.Browser && c.reader.Version == stomp.V10:
		return nil, refuse("Queue Browser feature only valid for Stomp v1.1+ clients!")
	case isQueue && durable:
		return nil, refuse("Invalid Subscription: cannot durably subscribe to a Queue destination!")
	case info.Browser:
		prefetch = browserPrefetch
	case isQueue:
		prefetch = queuePrefetch
	case durable:
		prefetch = durablePrefetch
	default:
		prefetch = topicPrefetch
	}
	info.PrefetchSize = int32(number("prefetchSize", 32, prefetch))
	return info, nil
}

func (c *converter) unsubscribe(f *stomp.Frame) error {
	var destination openwire.Destination
	if header, ok := f.Lookup("destination"); ok {
		var err error
		if destination, err = c.destination(header, true); err != nil {
			return err
		}
	}
	name, named := f.Lookup("id")
	switch {
	case !named && c.reader.Version != stomp.V10:
		return refuse("UNSUBSCRIBE received without a subscription id!")
	case !named && destination.Name == "":
		return refuse("Must specify the subscriptionId or the destination you are unsubscribing from")
	}
	if durable, ok := f.Lookup("activemq.subscriptionName"); ok {
		removal := &openwire.RemoveSubscriptionInfo{ConnectionID: c.id, ClientID: c.clientID, SubscriptionName: durable}
		if c.reader.Version == stomp.V10 {
			removal.ClientID = durable
		}
		c.pass(removal, f)
		return nil
	}
	var s *subscription
	if named {
		s = c.byName[name]
		delete(c.byName, name)
	} else {
		s = c.first(func(s *subscription) bool { return s.destination == destination && !s.ended })
	}
	if s == nil {
		return refuse("No subscription matched.")
	}
	s.ended = true
	c.pass(&openwire.RemoveInfo{ObjectID: s.consumer, LastDeliveredSequenceID: openwire.UnknownDelivered}, f)
	return nil
}

// first returns the oldest subscription that passes the test, or nil.
func (c *converter) first(test func(*subscription) bool) *subscription {
	for consumer := range c.lastConsumer {
		if s := c.byConsumer[consumer+1]; s != nil && test(s) {
			return s
		}
	}
	return nil
}

// track records a delivery that the client must acknowledge, and returns its ack id under 1.2.
func (c *converter) track(s *subscription, id openwire.MessageID) (ackID string) {
	d := &delivery{subscription: s, message: id}
	if place := s.byMessage[d.key()]; place != nil { // another destination's copy: only one can be ACKed
		place.Value = d
	} else {
		s.byMessage[d.key()] = s.unsettled.PushBack(d)
	}
	if c.out.Version == stomp.V12 {
		c.lastDelivery++
		d.ackID = fmt.Sprintf("%s-ack:%d", c.id, c.lastDelivery)
		c.byAckID[d.ackID] = d
	}
	return d.ackID
}
