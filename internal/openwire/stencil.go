package openwire

import (
	"bytes"
	"encoding/binary"
)

// stencil is the frame of an earlier message, with holes for its command id, longs, content and
// properties. One message mostly differs from the last in those alone, and to fill ten holes is several
// times quicker than to move fifty fields. The coder cuts the holes as it goes through a frame in full,
// so a stencil knows no layout. They point into that frame's struct, and serve only for the same one.
type stencil struct {
	holes []hole
	rest  []byte // after the last hole
	fixed []byte // backs rest, and what comes before each hole

	usable  bool
	changes int // of the cache, when it was cut
	// skip is how many frames go by before the next is cut, since the last one fitted none.
	skip int
}

// restFrames keeps the cost of cutting small where no two messages are alike.
const restFrames = 15

// maxFixed bounds what a stencil keeps of a frame.
const maxFixed = 1 << 10

// hole is one field. Exactly one of its pointers is set.
type hole struct {
	before   []byte
	at, size int // in the frame that it was cut from; 0 bytes if the field was zero or null
	int      *int32
	long     *int64
	bytes    *[]byte
}

// cutOut makes a hole of the field that has just been moved, from start on.
func (c *coder) cutOut(start int, h hole) {
	h.at, h.size = start, c.offset()-start
	c.stencil.holes = append(c.stencil.holes, h)
}

func (c *coder) offset() int {
	if c.decoding {
		return c.pos
	}
	return len(c.buf)
}

// begin has c cut s anew from the frame that it is about to move, unless it is too soon for that.
func (s *stencil) begin(c *coder) {
	if s.usable = false; s.skip > 0 {
		s.skip--
		return
	}
	s.holes, s.changes, c.stencil = s.holes[:0], c.cache.changed(), s
}

// end finishes s, if c was cutting it. frame holds m, and its first byte was at that offset to c.
func (s *stencil) end(c *coder, m *Message, frame []byte, offset int) {
	if c.stencil == nil || c.err != nil || m == nil || s.changes != c.cache.changed() {
		return
	}
	s.skip = restFrames
	if !m.flat() || len(frame)-len(m.Content)-len(m.Properties) > maxFixed {
		return
	}
	if s.fixed == nil {
		s.fixed = make([]byte, maxFixed)
	}
	room, from := s.fixed, 0
	keep := func(to int) (kept []byte) {
		n := copy(room, frame[from:to])
		kept, room = room[:n], room[n:]
		return kept
	}
	for i := range s.holes {
		h := &s.holes[i]
		h.before = keep(h.at - offset)
		from = h.at - offset + h.size
	}
	s.rest, s.usable = keep(len(frame)), true
}

// valid reports whether the numbers of cached objects still mean what they did.
func (s *stencil) valid(k *cache) bool { return s.usable && s.changes == k.changed() }

// read fills the holes from frame, and reports false if that does not fit.
func (s *stencil) read(frame []byte) bool {
	for i := range s.holes {
		h := &s.holes[i]
		if len(h.before) > 0 && !bytes.HasPrefix(frame, h.before) {
			return false
		}
		frame = frame[len(h.before):]
		size := h.size
		switch {
		case size == 0:
		case h.bytes != nil:
			if len(frame) < 4 || int64(binary.BigEndian.Uint32(frame)) > int64(len(frame)-4) {
				return false
			}
			size = 4 + int(binary.BigEndian.Uint32(frame))
			*h.bytes = owned(frame[4:size])
		case len(frame) < size:
			return false
		case h.int != nil:
			*h.int = int32(binary.BigEndian.Uint32(frame))
		case size == 2:
			*h.long = int64(binary.BigEndian.Uint16(frame))
		case size == 4:
			*h.long = int64(binary.BigEndian.Uint32(frame))
		default:
			*h.long = int64(binary.BigEndian.Uint64(frame))
		}
		frame = frame[size:]
	}
	if !bytes.Equal(frame, s.rest) {
		return false
	}
	s.skip = 0
	return true
}

// write appends a frame with the holes filled, and reports false if a value does not fit its own.
func (s *stencil) write(buf []byte, tight bool) ([]byte, bool) {
	for i := range s.holes {
		h := &s.holes[i]
		if len(h.before) > 0 {
			buf = append(buf, h.before...)
		}
		switch {
		case h.int != nil:
			buf = binary.BigEndian.AppendUint32(buf, uint32(*h.int))
		case h.bytes != nil:
			if (*h.bytes != nil) != (h.size > 0) {
				return buf, false
			} else if h.size > 0 {
				buf = appendBytes(buf, *h.bytes)
			}
		case tight && tightSize(*h.long) != h.size:
			return buf, false
		case h.size > 0:
			buf = appendLong(buf, *h.long, h.size)
		}
	}
	s.skip = 0
	return append(buf, s.rest...), true
}

// flat reports whether x has an id, and holds nothing outside the struct but content and properties.
func (x *Message) flat() bool {
	return x.MessageID.ProducerID.ConnectionID != "" && x.DataStructure == nil && x.BrokerPath == nil && x.Cluster == nil &&
		x.Kind != TypeBlobMessage && !x.TransactionID.XA && !x.OriginalTransactionID.XA
}

// like reports whether x is flat, and differs from y in nothing but what a stencil has holes for.
func (x *Message) like(y *Message) bool {
	return x.Kind == y.Kind && x.ResponseRequired == y.ResponseRequired && x.flat() &&
		x.Destination == y.Destination && x.CorrelationID == y.CorrelationID && x.TransactionID == y.TransactionID &&
		x.ProducerID == y.ProducerID && x.MessageID.ProducerID == y.MessageID.ProducerID && x.MessageID.TextView == y.MessageID.TextView &&
		x.OriginalDestination == y.OriginalDestination && x.OriginalTransactionID == y.OriginalTransactionID &&
		x.GroupID == y.GroupID && x.GroupSequence == y.GroupSequence && x.GroupFirstForConsumer == y.GroupFirstForConsumer &&
		x.Persistent == y.Persistent && x.Priority == y.Priority && x.ReplyTo == y.ReplyTo && x.JMSType == y.JMSType &&
		x.TargetConsumerID == y.TargetConsumerID && x.Compressed == y.Compressed && x.RedeliveryCounter == y.RedeliveryCounter &&
		x.UserID == y.UserID && x.ReceivedByDFBridge == y.ReceivedByDFBridge && x.Droppable == y.Droppable
}
