// Package jms is the Java Message Service in Go: messages, destinations, connections, sessions,
// consumers and transactions. It knows no protocol; package gojms makes a [Connection] from a URL.
//
// Most programs send with package template and receive with package listener, and come here for
// [Queue], [Topic], [Message], [RedeliveryPolicy] and the errors. Those that want JMS itself use
// [Connection.Send], [Connection.NewSession] and [Session.NewConsumer].
//
// The defaults lose nothing. A send is persistent and returns once the broker has it, a message is
// acknowledged after its handler, and one that keeps failing becomes a dead letter.
package jms
