package stomp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The limits of ActiveMQ Classic, which closes a connection that breaks one.
const (
	MaxHeaderLine = 10 << 10
	MaxHeaders    = 1000
	MaxBody       = 100 << 20

	maxCommand = 1024
)

// Limits bound what a peer can make this process hold. All must be set.
type Limits struct {
	// HeaderLine is the most bytes in one header as it is on the wire, and Headers the most lines.
	HeaderLine, Headers int
	// Frame is the most bytes in a frame's command, headers and body together.
	Frame int
}

// FrameError says, in Classic's words, why bytes cannot be taken as a frame.
type FrameError string

func (e FrameError) Error() string { return string(e) }

// The errors of frames that are too large.
const (
	ErrCommandLength FrameError = "The maximum command length was exceeded"
	ErrHeaderLength  FrameError = "The maximum header length was exceeded"
	ErrHeaderCount   FrameError = "The maximum number of headers was exceeded"
	ErrFrameSize     FrameError = "The maximum frame size was exceeded"
	// ErrBodyLength is what Classic says of a body over its limit. A [Reader] has none but the frame's.
	ErrBodyLength FrameError = "The maximum data length was exceeded"
)

// Reader reads frames from a stream.
type Reader struct {
	// Version may be changed between frames.
	Version Version
	// FromClassic says that a line end follows each MESSAGE. Classic can leave a zero byte in a text
	// whose length it does not state, and the frame then goes on.
	FromClassic bool

	in     *bufio.Reader
	limits Limits
	frame  Frame
	head   []byte // the command, names and values, back to back
	ends   []int  // where each of them ends in head
}

// NewReader returns a Reader of r. If r is a [bufio.Reader], it adds no buffer.
func NewReader(r io.Reader, limits Limits) *Reader {
	return &Reader{in: bufio.NewReader(r), limits: limits}
}

// Read skips heart-beats and returns the next frame. The next call reuses the Frame and its slice of
// headers, but the strings and the body are the caller's.
//
// The error is [io.EOF] if the stream ends between frames. After any error it is of no further use.
func (r *Reader) Read() (*Frame, error) {
	if cap(r.head) > chunk {
		r.head, r.ends, r.frame.Headers = nil, nil, nil
	}
	r.frame = Frame{Headers: r.frame.Headers[:0]}
	if err := r.readCommand(); err != nil {
		return nil, err
	}
	err := r.readHeaders()
	if err == nil {
		err = r.readBody()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	return &r.frame, nil
}

// until appends to buf what comes before delimiter, or fails with tooLong after more than limit bytes.
func (r *Reader) until(buf []byte, delimiter byte, limit int, tooLong FrameError) ([]byte, error) {
	for {
		if _, err := r.in.Peek(1); err != nil {
			return buf, err
		}
		arrived, _ := r.in.Peek(r.in.Buffered())
		part, rest, found := bytes.Cut(arrived, []byte{delimiter})
		if limit -= len(part); limit < 0 {
			return buf, tooLong
		}
		buf = append(buf, part...)
		if _, _ = r.in.Discard(len(arrived) - len(rest)); found {
			return buf, nil
		}
	}
}

// trim is Java's String.trim, in place.
func trim(b []byte) []byte {
	return b[:copy(b, bytes.TrimFunc(b, func(r rune) bool { return r <= ' ' }))]
}

func (r *Reader) readCommand() (err error) {
	for r.head = r.head[:0]; len(r.head) == 0 && err == nil; r.head = trim(r.head) {
		r.head, err = r.until(r.head, '\n', maxCommand, ErrCommandLength)
	}
	if errors.Is(err, io.EOF) && len(r.head) > 0 {
		return io.ErrUnexpectedEOF
	}
	r.ends, r.frame.Size = append(r.ends[:0], len(r.head)), len(r.head)
	return err
}

func (r *Reader) readHeaders() (err error) {
	for {
		start := len(r.head)
		if r.head, err = r.until(r.head, '\n', r.limits.HeaderLine, ErrHeaderLength); err != nil {
			return err
		}
		line := r.head[start:]
		if r.Version != V11 {
			line = bytes.TrimSuffix(line, []byte{'\r'})
		}
		if len(line) <= 1 { // as in Classic, which thereby lets a carriage return pass under 1.1
			break
		}
		if r.frame.Size += len(line); r.frame.Size > r.limits.Frame {
			return ErrFrameSize
		}
		if len(r.ends)/2 == r.limits.Headers {
			return ErrHeaderCount
		}
		name, value, _ := bytes.Cut(line, []byte{':'})
		if bytes.IndexByte(value, '\\') >= 0 {
			value = unescape(value, r.Version)
		}
		if r.Version == V10 {
			value = trim(value)
		}
		r.head = append(r.head[:start+len(name)], value...)
		r.ends = append(r.ends, start+len(name), len(r.head))
	}
	head, ends := string(r.head), r.ends
	r.frame.Command = head[:ends[0]]
	for ; len(ends) > 1; ends = ends[2:] {
		r.frame.Headers = append(r.frame.Headers, Header{head[ends[0]:ends[1]], head[ends[1]:ends[2]]})
	}
	return nil
}

// chunk is how much memory a peer's word alone can claim.
const chunk = 1 << 20

func (r *Reader) readBody() (err error) {
	f := &r.frame
	room := r.limits.Frame - f.Size
	if header, ok := f.Lookup("content-length"); ok && (f.Command == "SEND" || f.Command == "MESSAGE") {
		f.Body, err = r.readCounted(header, room)
	} else {
		f.Body, err = r.readUncounted(room)
	}
	f.Size += len(f.Body)
	return err
}

func (r *Reader) readUncounted(room int) (body []byte, err error) {
	for ; ; body = append(body, 0) {
		body, err = r.until(body, 0, room-len(body), ErrFrameSize)
		if err != nil || !r.FromClassic || r.frame.Command != "MESSAGE" {
			return body, err
		}
		if next, err := r.in.Peek(1); err != nil || next[0] == '\n' {
			return body, err
		}
	}
}

func (r *Reader) readCounted(header string, room int) ([]byte, error) {
	length, err := strconv.Atoi(strings.TrimSpace(header))
	if err != nil || length < 0 {
		return nil, FrameError("Specified content-length is not a valid integer")
	}
	if length > room {
		return nil, ErrFrameSize
	}
	var body []byte
	for len(body) < length {
		have := len(body)
		more := min(length-have, max(chunk, 3*have))
		body = slices.Grow(body, more)[:have+more]
		if _, err := io.ReadFull(r.in, body[have:]); err != nil {
			return nil, err
		}
	}
	if end, err := r.in.ReadByte(); err != nil {
		return nil, err
	} else if end != 0 {
		return nil, FrameError("content-length bytes were read and there was no trailing null byte")
	}
	return body, nil
}
