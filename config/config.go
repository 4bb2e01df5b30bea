// Package config reads a Spring Boot service's messaging settings, spring.activemq.* and
// spring.jms.*, from application.yml, application.properties and the environment.
//
//	cfg, err := config.Load("application.yml")
//	if err != nil {
//		return err
//	}
//	conn, err := cfg.Connect(ctx)
//	if err != nil {
//		return err
//	}
//	t := template.New(conn, cfg.TemplateOptions()...)
//	c := listener.New(conn, cfg.ListenerOptions()...)
//
// Keys of other subsystems are ignored. Each key of these two takes effect, is reported in
// [Config.Ignored], or is refused by name. They are listed in docs/configuration.md.
package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/jms"
)

// DefaultBrokerURL is where Spring Boot looks for a broker when no URL is set.
const DefaultBrokerURL = "tcp://localhost:61616"

// Config holds a service's messaging settings. It comes from [Load] or is written by hand. A zero
// field leaves the URL's value, or else the default.
type Config struct {
	// BrokerURL is any URL that package gojms takes. The default is [DefaultBrokerURL].
	BrokerURL string
	// User and Password replace those in the URL.
	User, Password string
	// ClientID names the connection to the broker. Durable subscriptions need it.
	ClientID string
	// SendTimeout and CloseTimeout bound a send and a close whose context has no deadline.
	SendTimeout, CloseTimeout time.Duration
	// NonBlockingRedelivery lets other messages pass while a failed one waits.
	NonBlockingRedelivery bool
	// PubSubDomain makes [Config.Destination] take a bare name for a topic.
	PubSubDomain bool

	Listener Listener
	Template Template

	// Ignored names the keys that [Load] found set, and that have no meaning here.
	Ignored []string
}

// Listener holds the defaults of every listener.
type Listener struct {
	// MinConcurrency and MaxConcurrency bound each pool. The minimum alone fixes its size, and
	// with the maximum alone it starts at 1.
	MinConcurrency, MaxConcurrency int
	// AckMode says when a message is acknowledged. By default that is after its handler succeeds.
	AckMode jms.AckMode
	// ManualStart tells whatever owns the container, such as package jmsfx, not to start it.
	ManualStart bool
}

// Template holds the defaults of every send and receive.
type Template struct {
	// DefaultDestination is the name behind [Config.DefaultDestination].
	DefaultDestination string
	// Priority is from 0 to 9. Nil is [jms.DefaultPriority].
	Priority *int
	// NonPersistent lets the broker lose messages when it restarts.
	NonPersistent bool
	// TTL is how long a message lives, and Delay how long it waits for its delivery.
	TTL, Delay time.Duration
	// ReceiveTimeout bounds a receive whose context has no deadline.
	ReceiveTimeout time.Duration
}

func (c Config) url() string { return cmp.Or(c.BrokerURL, DefaultBrokerURL) }

// Destination returns what a name means to Spring: a queue, or under PubSubDomain a topic, unless
// it starts with queue:// or topic://.
func (c Config) Destination(name string) jms.Destination {
	if strings.Contains(name, "://") {
		if dest, err := jms.ParseDestination(name); err == nil {
			return dest
		}
	}
	if c.PubSubDomain {
		return jms.Topic(name)
	}
	return jms.Queue(name)
}

// DefaultDestination returns the template's default destination, for passing to its calls.
// It is zero if none is set.
func (c Config) DefaultDestination() jms.Destination {
	if c.Template.DefaultDestination == "" {
		return jms.Destination{}
	}
	return c.Destination(c.Template.DefaultDestination)
}

// String describes the settings. It shows no password, and only the addresses of the URL.
func (c Config) String() string {
	addresses := []string{"(invalid)"}
	if u, err := brokerurl.Parse(c.url()); err == nil {
		addresses = nil
		for _, m := range u.Members {
			addresses = append(addresses, m.Address)
		}
	}
	c.BrokerURL = strings.Join(addresses, ",")
	if c.Password != "" {
		c.Password = "***"
	}
	type fields Config // without this method
	return fmt.Sprintf("%+v", fields(c))
}

// GoString is [Config.String], so that %#v shows no password either.
func (c Config) GoString() string { return "config.Config" + c.String() }

// LogValue is [Config.String], for package slog.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// String describes the settings.
func (t Template) String() string {
	return fmt.Sprintf("{DefaultDestination:%s Priority:%d NonPersistent:%t TTL:%v Delay:%v ReceiveTimeout:%v}",
		t.DefaultDestination, *cmp.Or(t.Priority, new(jms.DefaultPriority)), t.NonPersistent, t.TTL, t.Delay, t.ReceiveTimeout)
}
