// Package gojms connects Go programs to ActiveMQ and RabbitMQ, from the URLs that Java programs use.
//
//	conn, err := gojms.Connect(ctx, "failover:(tcp://a:61616,tcp://b:61616)?timeout=5000")
//	if err != nil {
//		return err
//	}
//	defer conn.Close(ctx)
//
// One connection is enough for a whole service. Package template sends through it, package listener
// runs handlers on it, and package jms has the sessions and consumers beneath both.
//
// The scheme picks the protocol: tcp:// and ssl:// are OpenWire, stomp:// and stomp+ssl:// are
// STOMP, and amqp:// and amqps:// are RabbitMQ's AMQP 0-9-1. Every URL reconnects when its link is
// lost. The schemes and options are listed in docs/urls.md.
package gojms

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/jms"
)

// Connect is [Open], followed by a wait for the broker. A plain URL is dialled once. A failover: URL
// is tried until ctx ends, its timeout or attempts run out, or a broker refuses in a way that
// waiting cannot cure, such as [jms.ErrAuthentication]. ctx bounds only this call, not the connection.
func Connect(ctx context.Context, url string, opts ...Option) (*jms.Connection, error) {
	conn, err := Open(url, opts...)
	if err != nil {
		return nil, err
	}
	if err := conn.Connect(ctx); err != nil {
		_ = conn.Close(ctx) // nothing has been sent, so nothing can be lost
		return nil, fmt.Errorf("connect: %w", err)
	}
	return conn, nil
}

// Open checks url and opts, and returns a connection that dials when it is first used.
// Where an option and the URL set the same thing, the option wins.
func Open(url string, opts ...Option) (*jms.Connection, error) {
	u, err := brokerurl.Parse(url)
	if err != nil {
		return nil, err
	}
	s := settings{URL: u}
	for _, opt := range opts {
		opt(&s)
	}
	if s.tls != nil && !slices.ContainsFunc(s.Members, func(m brokerurl.Member) bool { return m.Secure }) {
		return nil, errors.New("TLS settings are given, but the URL is plain text: use ssl://, stomp+ssl:// or amqps://")
	}
	if s.err != nil {
		return nil, s.err
	}

	members := make([]failover.Member, len(s.Members))
	for i, m := range s.Members {
		members[i] = s.member(m)
	}
	transport, err := failover.New(members, s.Failover)
	if err != nil {
		return nil, err
	}
	conn, err := jms.NewConnection(transport, s.Client)
	if err != nil {
		return nil, err
	}
	for _, watch := range s.watchers {
		conn.Watch(watch)
	}
	return conn, nil
}
