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

	c                  coder
	cache              *cache
	tight, stackTraces bool
	// bitsSize is the room that the booleans took in the last frame of each type. The next gets as much,
	// so that its fields seldom have to be moved.
	bitsSize [TypeIntegerResponse + 1]uint8
}

// Agree sets what was negotiated. With the cache, each later frame must be sent, and in order.
func (e *Encoder) Agree(f WireFormat) {
	e.stackTraces, e.tight, e.cache = f.StackTraceEnabled, f.TightEncodingEnabled, f.newCache()
}

// Retract must be called when a frame that Append has made is not going to be sent.
func (e *Encoder) Retract() {
	if e.cache != nil {
		*e.cache = cache{size: e.cache.size}
	}
}

// Append appends cmd to buf as a frame. It only reads cmd, so that encoders may share a message.
// With an error it returns buf as it was.
func (e *Encoder) Append(buf []byte, cmd Command) ([]byte, error) {
	c, t := &e.c, cmd.wireType()
	*c = coder{
		buf: append(buf, 0, 0, 0, 0, byte(t)), stackTraces: e.stackTraces, maxDepth: e.Limits.nesting(),
		cache: e.cache, tight: e.tight, bits: c.bits[:0],
	}
	start, room := len(c.buf), int(e.bitsSize[t])
	c.buf = append(c.buf, make([]byte, room)...)
	if cmd.fields(c); c.tight {
		e.bitsSize[t] = uint8(c.putBits(start, start+room))
	}
	out := c.buf
	c.buf = nil
	size := len(out) - len(buf) - 4
	if size > e.Limits.frame() {
		c.fail(frameTooLarge(size, e.Limits.frame()))
	}
	if c.err != nil {
		e.Retract()
		return buf, c.err
	}
	binary.BigEndian.PutUint32(out[len(buf):], uint32(size))
	return out, nil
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
	// that it returned. The strings and slices in them stay valid, and the caller's.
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
}

// NewReader returns a Reader of r. If r is a [bufio.Reader] of 64 KiB or more, it adds no buffer.
func NewReader(r io.Reader, limits Limits) *Reader {
	return &Reader{Limits: limits, in: bufio.NewReaderSize(r, readBufferSize)}
}

// Agree sets what was negotiated.
func (r *Reader) Agree(f WireFormat) {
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
	r.c = coder{decoding: true, stackTraces: r.stackTraces, maxDepth: r.Limits.nesting(), names: &r.names, cache: r.cache, tight: r.tight}
	if size--; size <= r.in.Size() {
		r.c.buf, err = r.in.Peek(size)
		_, _ = r.in.Discard(len(r.c.buf)) // the bytes stay in place until the next read
	} else {
		r.c.buf, err = readGrowing(r.in, size)
		r.c.share = true
	}
	if err != nil {
		return nil, midFrame(err)
	}
	return r.c.command(r.blank(t))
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
	case r.Reuse && t == TypeMessageDispatch:
		r.c.spare = &r.message
		return &r.dispatch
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
