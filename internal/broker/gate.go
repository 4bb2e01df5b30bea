package broker

import "github.com/gojms/gojms/internal/openwire"

// wrapping is how many levels the broker may put around a client's command: it becomes the subject
// of an advisory, in a dispatch.
const wrapping = 2

// gate refuses what the broker could take in but not pass on or store, so that it costs its sender
// and no consumer. One goroutine uses it at a time.
type gate struct {
	encoder openwire.Encoder
	headers openwire.Message
	buf     []byte
}

// check returns the properties of a command that is a message.
func (g *gate) check(cmd openwire.Command) (properties map[string]any, err error) {
	switch m := cmd.(type) {
	case *openwire.Message:
		if properties, err = openwire.DecodeMap(m.Properties, ownLimits); err != nil {
			return nil, throw(classMessageFormat, "The message's properties cannot be read: %v", err)
		}
		g.headers = *m
		g.headers.Content, g.headers.Properties = nil, nil
		cmd = &g.headers
	case *openwire.ConnectionInfo, *openwire.ConsumerInfo, *openwire.ProducerInfo, *openwire.DestinationInfo:
	default:
		return nil, nil
	}
	g.encoder.Limits.MaxNesting = openwire.DefaultMaxNesting - wrapping
	if g.buf, err = g.encoder.Append(g.buf[:0], cmd); err != nil {
		return nil, throw(classMessageFormat, "The command could not be passed on: %v", err)
	}
	if cap(g.buf) > bufferSize {
		g.buf = nil
	}
	return properties, nil
}
