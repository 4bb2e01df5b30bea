// Package openwire is the transport for ActiveMQ's own protocol.
package openwire

import "github.com/gojms/gojms/internal/transport/socket"

// Options say how to reach one broker over OpenWire. The embedded MaxInactivity, GreetingTimeout and
// MaxFrameSize are the wire format's maxInactivityDuration, its initial delay, and maxFrameSize.
type Options struct {
	socket.Options

	// Compress deflates the bodies that are sent. Those received are inflated in any case.
	Compress bool
	// SyncDispatch makes the broker write deliveries from the thread that routes them, which is
	// dispatchAsync=false. A slow consumer then holds up its producers.
	SyncDispatch bool
	// StackTraces adds the chain of Java causes to the text of the broker's errors.
	StackTraces bool
	// Loose turns tight encoding off.
	Loose bool
	// NoCache turns the marshal cache off, so that each frame can be read by itself.
	NoCache bool
	// NoKeepAlive sends no keep-alives, although the broker's are still expected.
	NoKeepAlive bool
	// KeepAliveResponseRequired asks the broker to answer each keep-alive.
	KeepAliveResponseRequired bool
	// Host is the host name given in the greeting. The default is that of HostPort.
	Host string
}
