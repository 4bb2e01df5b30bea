package openwire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Encoder writes frames. Its zero value is ready for use, by one goroutine at a time.
type Encoder struct {
	Limits Limits
	// Reuse says that the caller puts one message after another into the same struct, which is quicker.
	Reuse bool

	c                  coder
	cache              *cache
	tight, stackTraces bool
	// bitsSize is the room that the booleans took in the last frame of each type. The next gets as much,
	// so that its fields seldom have to be moved.
	bitsSize [TypeIntegerResponse + 1]uint8

	// stencil was cut from the struct at source, when that held model.
	stencil stencil
	source  *Message
	model   Message
}

// Agree sets what was negotiated. With the cache, each later frame must be sent, and in order.
func (e *Encoder) Agree(f WireFormat) {
	e.stencil = stencil{}
	e.stackTraces, e.tight, e.cache = f.StackTraceEnabled, f.TightEncodingEnabled, f.newCache()
}

// Retract must be called when a frame that Append has made is not going to be sent.
func (e *Encoder) Retract() {
	if e.cache != nil {
		*e.cache = cache{size: e.cache.size, changes: e.cache.changes + 1}
	}
}

// Append appends cmd to buf as a frame. It only reads cmd, so that encoders may share a message.
// With an error it returns buf as it was.
func (e *Encoder) Append(buf []byte, cmd Command) ([]byte, error) {
	var err error
	out, fits := buf, false
	out = append(out, 0, 0, 0, 0, byte(cmd.wireType()))
	m, _ := cmd.(*Message)
	if m != nil && m == e.source && e.stencil.valid(e.cache) && m.like(&e.model) {
		out, fits = e.stencil.write(out, e.tight)
	}
	if !fits {
		out, err = e.fields(out[:len(buf)+5], cmd, m)
	}
	return e.seal(buf, out, 0, err)
}

// AppendAround is Append for a message whose content the caller is to put in at the returned offset.
func (e *Encoder) AppendAround(buf []byte, m *Message) (out []byte, at int, err error) {
	hollow := *m
	hollow.Content = []byte{}
	if out, err = e.Append(buf, &hollow); err != nil {
		return buf, 0, err
	}
	at = len(out) - e.c.trailer
	binary.BigEndian.PutUint32(out[at-4:], uint32(len(m.Content)))
	out, err = e.seal(buf, out, len(m.Content), nil)
	return out, at, err
}

// seal puts its length on the frame that follows buf in out, and lacks that many bytes. With an error it returns buf.
func (e *Encoder) seal(buf, out []byte, lacking int, err error) ([]byte, error) {
	size := len(out) - len(buf) - 4 + lacking
	if err == nil && size > e.Limits.frame() {
		err = frameTooLarge(size, e.Limits.frame())
	}
	if err != nil {
		e.Retract()
		return buf, err
	}
	binary.BigEndian.PutUint32(out[len(buf):], uint32(size))
	return out, nil
}

// fields appends the fields of cmd one by one. m is cmd, if that is a message.
func (e *Encoder) fields(buf []byte, cmd Command, m *Message) ([]byte, error) {
	c, t := &e.c, cmd.wireType()
	start, room := len(buf), int(e.bitsSize[t])
	*c = coder{
		buf: append(buf, make([]byte, room)...), stackTraces: e.stackTraces, maxDepth: e.Limits.nesting(),
		cache: e.cache, tight: e.tight, bits: c.bits[:0],
	}
	if m != nil && e.Reuse {
		e.stencil.begin(c)
	}
	if cmd.fields(c); c.tight {
		e.bitsSize[t] = uint8(c.putBits(start, start+room))
	}
	buf, c.buf = c.buf, nil
	if c.stencil != nil && int(e.bitsSize[t]) == room { // or else the holes have moved
		e.stencil.end(c, m, buf[start:], start)
		e.source, e.model = m, *m
		e.model.Content, e.model.Properties = nil, nil
	}
	return buf, c.err
}

// Decode reads one whole frame, length included. The command shares no memory with it.
func Decode(frame []byte, limits Limits) (Command, error) {
	c := coder{buf: frame, decoding: true, maxDepth: limits.nesting()}
	size, t := int(c.get32()), Type(c.get8())
	if size != c.left()+1 || commands[t] == nil {
		return nil, malformed("not one whole frame")
	}
	return c.command(commands[t]())
}

// command decodes the rest of a frame into cmd.
func (c *coder) command(cmd Command) (Command, error) {
	if c.tight {
		c.getBits()
	}
	cmd.fields(c)
	if c.left() > 0 {
		c.fail(malformed("%d bytes are left over", c.left()))
	}
	c.buf, c.bits = nil, nil
	if c.err != nil {
		return nil, fmt.Errorf("frame of %v: %w", cmd.wireType(), c.err)
	}
	return cmd, nil
}

// readBufferSize is the least buffer that a [Reader] uses.
const readBufferSize = 64 << 10

// DispatchAllowance is how far a dispatch may pass the frame limit. A broker adds ids to a message,
// and one that could be sent must not then end the link of each consumer that it is given to.
const DispatchAllowance = 1 << 10

// Reader reads frames from a stream. Its fields may be changed between calls to Read.
type Reader struct {
	Limits Limits
	// Reuse lets Read overwrite the last MessageDispatch (with its Message), MessageAck and Response
	// that it returned. The strings and slices in them stay valid, and the caller's. It must leave the
	// fields of a dispatch as they are, but may set Content and Properties to nil.
	Reuse bool

	in                 *bufio.Reader
	size               int
	c                  coder
	names              [256]string
	cache              *cache
	tight, stackTraces bool

	dispatch MessageDispatch
	message  Message
	ack      MessageAck
	response Response
	stencil  stencil // of dispatch
}

// NewReader returns a Reader of r. If r is a [bufio.Reader] of 64 KiB or more, it adds no buffer.
func NewReader(r io.Reader, limits Limits) *Reader {
	return &Reader{Limits: limits, in: bufio.NewReaderSize(r, readBufferSize)}
}

// Agree sets what was negotiated.
func (r *Reader) Agree(f WireFormat) {
	r.stencil = stencil{}
	r.stackTraces, r.tight, r.cache = f.StackTraceEnabled, f.TightEncodingEnabled, f.newCache()
}

// Size returns how many bytes the last frame took.
func (r *Reader) Size() int { return r.size }

// Buffered returns how many bytes have arrived and not yet been decoded.
func (r *Reader) Buffered() int { return r.in.Buffered() }

// Read returns the next command, which owns all its memory. The error is [io.EOF] if the stream ends
// between frames. After any error the stream is of no further use.
func (r *Reader) Read() (Command, error) {
	size, t, err := r.next()
	if err != nil {
		return nil, err
	}
	r.size = 4 + size
	var frame []byte
	size--
	large := size > r.in.Size()
	if large {
		frame, err = readGrowing(r.in, size)
	} else {
		frame, err = r.in.Peek(size)
		_, _ = r.in.Discard(len(frame)) // the bytes stay in place until the next read
	}
	if err != nil {
		return nil, midFrame(err)
	}
	again := r.Reuse && t == TypeMessageDispatch
	if again && !large && r.stencil.valid(r.cache) && r.stencil.read(frame) {
		return &r.dispatch, nil
	}
	r.c = coder{
		buf: frame, decoding: true, share: large, stackTraces: r.stackTraces, maxDepth: r.Limits.nesting(),
		names: &r.names, cache: r.cache, tight: r.tight,
	}
	if !again {
		return r.c.command(r.blank(t))
	}
	r.c.spare = &r.message
	r.stencil.begin(&r.c)
	cmd, err := r.c.command(&r.dispatch)
	r.stencil.end(&r.c, r.dispatch.Message, frame, 0)
	return cmd, err
}

// next reads the length and type of the next frame that is not null.
func (r *Reader) next() (size int, t Type, err error) {
	for t == 0 {
		head, err := r.in.Peek(5)
		if err != nil {
			if len(head) > 0 {
				err = midFrame(err)
			}
			return 0, 0, err
		}
		size, t = int(int32(binary.BigEndian.Uint32(head))), Type(head[4])
		switch {
		case size < 1 || commands[t] == nil && (t != 0 || size != 1):
			return 0, 0, malformed("a frame claims %v and a length of %d", t, size)
		case size > r.Limits.frame() && (t != TypeMessageDispatch || size-DispatchAllowance > r.Limits.frame()):
			return 0, 0, frameTooLarge(size, r.Limits.frame())
		}
		_, _ = r.in.Discard(len(head))
	}
	return size, t, nil
}

func (r *Reader) blank(t Type) Command {
	switch {
	case r.Reuse && t == TypeMessageAck:
		return &r.ack
	case r.Reuse && t == TypeResponse:
		return &r.response
	default:
		return commands[t]()
	}
}

// readGrowing reads exactly size bytes, and takes memory only in step with what has arrived.
func readGrowing(r io.Reader, size int) ([]byte, error) {
	var buf []byte
	for len(buf) < size {
		grown := make([]byte, min(size, max(64*len(buf), 4*readBufferSize)))
		if _, err := io.ReadFull(r, grown[copy(grown, buf):]); err != nil {
			return nil, err
		}
		buf = grown
	}
	return buf, nil
}

func midFrame(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
