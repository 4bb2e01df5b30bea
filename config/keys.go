package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/jms"
)

// setting is one of Spring Boot's properties.
type setting struct {
	name string
	// formerly is its name in earlier versions of Boot, if it had another.
	formerly string
	// set applies a value that is not empty. It is nil if the setting has no meaning here.
	set func(c *Config, value string) error
}

const (
	activeMQ     = "spring.activemq."
	springJMS    = "spring.jms."
	listenerKeys = springJMS + "listener."
	templateKeys = springJMS + "template."

	urlKey      = activeMQ + "broker-url"
	passwordKey = activeMQ + "password"
)

// settings are applied in this order, so that one can be checked against those before it.
var settings = slices.Concat([]setting{
	{name: urlKey, set: func(c *Config, v string) error {
		c.BrokerURL = v
		_, err := brokerurl.Parse(v)
		return err
	}},
	{name: activeMQ + "user", set: func(c *Config, v string) error { c.User = v; return nil }},
	{name: passwordKey, set: func(c *Config, v string) error {
		if encrypted.MatchString(v) {
			return errors.New("the value is encrypted: give the password itself, in SPRING_ACTIVEMQ_PASSWORD")
		}
		c.Password = v
		return nil
	}},
	{name: activeMQ + "send-timeout", set: func(c *Config, v string) error { return parseDuration(v, &c.SendTimeout) }},
	{name: activeMQ + "close-timeout", set: func(c *Config, v string) error { return parseDuration(v, &c.CloseTimeout) }},
	{name: activeMQ + "non-blocking-redelivery", set: flag(func(c *Config, on bool) error { c.NonBlockingRedelivery = on; return nil })},
	{name: activeMQ + "embedded.enabled", formerly: activeMQ + "in-memory", set: flag(func(c *Config, on bool) error {
		return refuse(on && c.BrokerURL == "", "no broker is embedded: set broker-url, to one from package mqtest if need be")
	})},

	{name: springJMS + "client-id", set: func(c *Config, v string) error { c.ClientID = v; return nil }},
	{name: springJMS + "pub-sub-domain", set: flag(func(c *Config, on bool) error { c.PubSubDomain = on; return nil })},
	{name: springJMS + "subscription-durable", set: flag(func(_ *Config, on bool) error {
		return refuse(on, "a durable subscription needs a name of its own: give each listener listener.Durable(name), and set this to false")
	})},
	{name: springJMS + "jndi-name", set: func(*Config, string) error { return errors.New("there is no JNDI: set spring.activemq.broker-url") }},

	{name: listenerKeys + "auto-startup", set: flag(func(c *Config, on bool) error { c.Listener.ManualStart = !on; return nil })},
	{name: listenerKeys + "min-concurrency", formerly: listenerKeys + "concurrency", set: func(c *Config, v string) error {
		return parseInt(v, 1, maxWorkers, &c.Listener.MinConcurrency)
	}},
	{name: listenerKeys + "max-concurrency", set: func(c *Config, v string) error {
		return parseInt(v, max(c.Listener.MinConcurrency, 1), maxWorkers, &c.Listener.MaxConcurrency)
	}},
	{name: listenerKeys + "session.acknowledge-mode", formerly: listenerKeys + "acknowledge-mode", set: func(c *Config, v string) error {
		return parseChoice(v, "auto, client, dups-ok or individual", ackModes, &c.Listener.AckMode)
	}},
	{name: listenerKeys + "session.transacted", set: flag(func(c *Config, on bool) error {
		if on { // as in JMS, the acknowledgement mode then plays no part
			c.Listener.AckMode = jms.Transacted
		}
		return nil
	})},

	{name: templateKeys + "default-destination", set: func(c *Config, v string) error {
		c.Template.DefaultDestination = v
		_, err := jms.ParseDestination(v)
		return err
	}},
	{name: templateKeys + "delivery-mode", set: func(c *Config, v string) error {
		return parseChoice(v, "persistent or non-persistent", nonPersistent, &c.Template.NonPersistent)
	}},
	{name: templateKeys + "priority", set: func(c *Config, v string) error {
		c.Template.Priority = new(int)
		return parseInt(v, 0, 9, c.Template.Priority)
	}},
	{name: templateKeys + "time-to-live", set: func(c *Config, v string) error { return parseDuration(v, &c.Template.TTL) }},
	{name: templateKeys + "qos-enabled", set: flag(func(c *Config, on bool) error {
		t := c.Template
		return refuse(!on && (t.NonPersistent || t.Priority != nil || t.TTL > 0),
			"false contradicts delivery-mode, priority or time-to-live: remove it, or them")
	})},
	{name: templateKeys + "delivery-delay", set: func(c *Config, v string) error { return parseDuration(v, &c.Template.Delay) }},
	{name: templateKeys + "receive-timeout", set: func(c *Config, v string) error { return parseDuration(v, &c.Template.ReceiveTimeout) }},
},
	meaningless(activeMQ+"packages.", "trust-all trusted"),
	meaningless(activeMQ+"pool.", `enabled max-connections max-sessions-per-connection idle-timeout block-if-full block-if-full-timeout
		time-between-expiration-check use-anonymous-producers create-connection-on-startup expiry-timeout
		maximum-active-session-per-connection reconnect-on-exception`),
	meaningless(springJMS+"cache.", "enabled session-cache-size producers consumers"),
	meaningless(listenerKeys, "receive-timeout max-messages-per-task"),
	meaningless(templateKeys+"session.", "acknowledge-mode transacted"),
)

const maxWorkers = 1 << 20

// encrypted matches the values of Spring Cloud Config and Jasypt.
var encrypted = regexp.MustCompile(`^(\{cipher\}|ENC\(.*\)$)`)

// ackModes has Spring's names and the numbers of JMS. In client mode Spring's container acknowledges
// after the listener has returned, which is what AutoAck does here.
var ackModes = map[string]jms.AckMode{
	"auto": jms.AutoAck, "1": jms.AutoAck,
	"client": jms.AutoAck, "2": jms.AutoAck,
	"dupsok": jms.DupsOKAck, "3": jms.DupsOKAck,
	"individual": jms.IndividualAck, "4": jms.IndividualAck,
}

var nonPersistent = map[string]bool{"persistent": false, "nonpersistent": true}

func meaningless(prefix, names string) (list []setting) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, setting{name: prefix + name})
	}
	return list
}

func flag(set func(c *Config, on bool) error) func(*Config, string) error {
	return func(c *Config, value string) error {
		var on bool
		if err := parseChoice(value, "true or false", booleans, &on); err != nil {
			return err
		}
		return set(c, on)
	}
}

func refuse(when bool, why string) error {
	if when {
		return errors.New(why)
	}
	return nil
}
