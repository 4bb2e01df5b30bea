package openwire

import (
	"strings"

	wire "github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// The properties that stand in for the body of a blob message, which is kept outside the broker.
const (
	blobURL      = "blobUrl"
	blobMIMEType = "blobMimeType"
)

// Read implements [socket.Driver].
func (d *driver) Read() (err error) {
	cmd := d.early
	if d.early = nil; cmd == nil {
		cmd, err = d.reader.Read()
	}
	if md, ok := cmd.(*wire.MessageDispatch); ok {
		d.dispatch(md)
		return nil
	}
	d.conn.Saw(socket.Prompt, d.reader.Size())
	switch cmd := cmd.(type) {
	case *wire.Response:
		d.answer(cmd.CorrelationID, nil)
	case *wire.ExceptionResponse:
		if GoingDown(cmd.Exception) {
			return d.failure(cmd.Exception)
		}
		d.answer(cmd.CorrelationID, d.refusal(cmd.Exception))
	case *wire.ConnectionError:
		if GoingDown(cmd.Exception) {
			return d.failure(cmd.Exception)
		}
		if refusal := d.refusal(cmd.Exception); !d.blame(refusal) {
			d.events.Fault(refusal)
		}
	case *wire.KeepAliveInfo:
		if cmd.ResponseRequired {
			d.link.Submit(keepAliveReply{}, nil)
		}
	case *wire.ConsumerControl:
		d.control(cmd)
	case *wire.ConnectionControl:
		if cmd.Close || cmd.Exit {
			return errShutdown
		}
		d.cluster(cmd)
	case *wire.ShutdownInfo:
		return errShutdown
	}
	return err
}

func (d *driver) answer(commandID int32, err error) {
	d.mu.Lock()
	done := d.pending[commandID]
	delete(d.pending, commandID)
	d.mu.Unlock()
	if done != nil {
		done(err)
	}
}

func (d *driver) cluster(c *wire.ConnectionControl) {
	update := jms.ClusterUpdate{Rebalance: c.RebalanceConnection, MoveTo: strings.TrimSpace(c.ReconnectTo)}
	for url := range strings.SplitSeq(c.ConnectedBrokers, ",") {
		if url = strings.TrimSpace(url); url != "" {
			update.Brokers = append(update.Brokers, url)
		}
	}
	if len(update.Brokers) > 0 || update.MoveTo != "" {
		d.events.Cluster(update)
	}
}

func (d *driver) dispatch(md *wire.MessageDispatch) {
	id, m := uint64(md.ConsumerID.Value), md.Message
	var t *tag
	if m != nil {
		t = d.tagger.tagOf(md)
	}
	resized := false
	d.mu.Lock()
	s := d.subscriptions[id]
	if s != nil && s.plural && m != nil {
		resized = s.deferred || s.repeat
		s.member, s.latest, s.deferred, s.repeat = t.source, t, false, false
	}
	d.conn.Saw(d.haste(s, m), d.reader.Size())
	d.mu.Unlock()
	if resized {
		d.link.Submit(resize{id}, nil)
	}
	switch {
	case s == nil: // it was on its way when the consumer closed, and the broker has it back
	case m == nil:
		d.events.Drained(id)
	default:
		d.incoming(m, int(md.RedeliveryCounter), t)
		if stomp.Stamped(m) {
			restore(&d.delivery, t)
		}
		d.events.Deliver(id, &d.delivery)
		d.delivery, m.Content, m.Properties = jms.Delivery{}, nil, nil // an idle link holds no body
	}
}

// A message is part of a backlog once it has waited backlogMillis at the broker. A window of
// backlogWindow messages, or backlogBytes, lets the broker go on sending while the socket gathers.
const backlogMillis, backlogWindow, backlogBytes = 100, 500, 4 << 20

// haste needs d.mu.
func (d *driver) haste(s *subscription, m *wire.Message) socket.Haste {
	switch {
	case s == nil || m == nil || m.BrokerOutTime-m.BrokerInTime < backlogMillis,
		s.window < backlogWindow && (s.window-1)*d.reader.Size() < backlogBytes:
		return socket.Prompt
	case len(d.pending) > 0:
		return socket.BacklogBeforeAnswer
	}
	return socket.Backlog
}

// incoming fills d.delivery from m, which the next read overwrites.
func (d *driver) incoming(m *wire.Message, redeliveries int, t *tag) {
	out, limits := &d.delivery, &d.limits
	m.CopyHeaders(&out.Envelope)
	out.ID, out.NumberedID = t.messageID()
	out.Destination, out.Redeliveries = t.destination, redeliveries
	out.Tag, out.Size, out.More = t, d.reader.Size(), true
	if raw, blob := m.Properties, m.Blob; len(raw) > 0 || blob != nil {
		out.DecodeProperties = func() (map[string]any, error) { return decodeProperties(raw, blob, *limits) }
	}

	if about := m.DataStructure; about != nil && out.Body.Kind == jms.NoBody {
		out.Body.Kind = jms.MapBody
		out.DecodeBody = func() (jms.Body, error) { return jms.Body{Kind: jms.MapBody, Map: Advisory(about)}, nil }
		return
	}
	if !m.Compressed && out.Body.Kind != jms.MapBody && out.Body.Kind != jms.StreamBody {
		if body, err := m.Body(*limits); err == nil {
			out.Body = body
			return
		}
	}
	kind, content, compressed := m.Kind, m.Content, m.Compressed
	out.DecodeBody = func() (jms.Body, error) {
		body, err := (&wire.Message{Kind: kind, Content: content, Compressed: compressed}).Body(*limits)
		if err != nil {
			body = jms.Body{Kind: jms.BytesBody, Bytes: content}
		}
		return body, err
	}
}

// restore undoes what a sender did to get a message to or through STOMP. Properties that cannot be decoded
// are left to fail on first use.
func restore(d *jms.Delivery, t *tag) {
	if d.DecodeProperties == nil {
		return
	}
	if properties, err := d.DecodeProperties(); err == nil {
		d.Properties, d.DecodeProperties = properties, nil
		d.ID, d.NumberedID = t.id().String(), false
		stomp.Restore(&d.Envelope)
	}
}

func decodeProperties(raw []byte, blob *wire.Blob, limits wire.Limits) (map[string]any, error) {
	properties, err := wire.DecodeMap(raw, limits)
	if err != nil || blob == nil {
		return properties, err
	}
	if properties == nil {
		properties = make(map[string]any)
	}
	properties[blobURL], properties[blobMIMEType] = blob.URL, blob.MIMEType
	return properties, nil
}
