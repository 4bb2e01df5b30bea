package openwire

import (
	"fmt"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// outgoing converts a message. The result is valid until the next call.
func (d *driver) outgoing(e *jms.Envelope, tx wire.TransactionID) *wire.Message {
	m := &d.message
	m.SetHeaders(e)
	m.ProducerID, m.MessageID.ProducerID, m.TransactionID = d.producer, d.producer, tx
	if m.Destination = d.destination(e.Destination); !e.ReplyTo.IsZero() {
		m.ReplyTo = d.destination(e.ReplyTo)
	}

	properties := stomp.StampOutgoing(wire.Scheduled(e.Properties, e.Schedule), m.MessageID, e)
	var err error
	if d.props, err = wire.AppendMap(recycle(d.props), properties, d.limits); err != nil {
		d.refuse(fmt.Errorf("property %w", err))
	} else if len(d.props) > 0 {
		m.Properties = d.props
	}
	if d.lasting = e.Body.Kind == jms.BytesBody && len(e.Body.Bytes) > 0 && !d.options.Compress; d.lasting { // it needs no encoding, and so no copy
		m.Kind, m.Content = wire.TypeBytesMessage, e.Body.Bytes
		return m
	}
	d.refuse(m.SetBody(&e.Body, d.options.Compress, d.content, d.limits))
	if m.Content != nil {
		d.content = recycle(m.Content)
	}
	return m
}

// recycle empties a buffer for its next use, or drops it if it is too large to keep.
func recycle(buf []byte) []byte {
	if cap(buf) > socket.MaxIdleBuffer {
		return nil
	}
	return buf[:0]
}
