// Package stomp is the codec for STOMP 1.0 to 1.2, which the client and the broker share.
//
// Where ActiveMQ Classic departs from the specification, so does this package: only the values of
// headers are escaped, CONNECT is no exception, and an unknown escape stands for itself. It also
// holds the text forms that Classic gives to destinations, values and maps.
package stomp

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Version is a version of the protocol. A connection speaks V10 until it has agreed on another.
type Version uint8

// The versions.
const (
	V10 Version = iota
	V11
	V12
)

func (v Version) String() string { return "1." + strconv.Itoa(int(v)) }

// Accept returns the accept-version header that lists a range of versions.
func Accept(oldest, newest Version) string {
	if oldest >= newest {
		return newest.String()
	}
	return oldest.String() + "," + Accept(oldest+1, newest)
}

// Negotiate picks the highest version that an accept-version header lists.
func Negotiate(accepted string) (best Version, ok bool) {
	for name := range strings.SplitSeq(strings.TrimSpace(accepted), ",") {
		for v := best; v <= V12; v++ {
			if name == v.String() {
				best, ok = v, true
			}
		}
	}
	return best, ok
}

// Header is one line of a frame's head, without escapes.
type Header struct{ Name, Value string }

// Frame is a frame that has been read.
type Frame struct {
	Command string
	// Headers are in the order of the wire. Of those that share a name, the first counts.
	Headers []Header
	Body    []byte
	// Size is about how many bytes the frame took.
	Size int
}

// Lookup returns the value of a header, and whether the frame has it.
func (f *Frame) Lookup(name string) (string, bool) {
	for i := range f.Headers {
		if f.Headers[i].Name == name {
			return f.Headers[i].Value, true
		}
	}
	return "", false
}

// Get returns the value of a header, or "".
func (f *Frame) Get(name string) string {
	value, _ := f.Lookup(name)
	return value
}

// Beat is a heart-beat on the wire.
const Beat = "\n"

// HeartBeat is what one side says of heart-beats. A duration of zero means none.
type HeartBeat struct {
	// Send is the longest silence that this side promises, and Expect the longest that it asks for.
	Send, Expect time.Duration
}

// ParseHeartBeat reads a heart-beat header.
func ParseHeartBeat(s string) (HeartBeat, error) {
	var durations [2]time.Duration
	send, expect, _ := strings.Cut(strings.TrimSpace(s), ",")
	for i, field := range [...]string{send, expect} {
		ms, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return HeartBeat{}, FrameError("Invalid heart-beat header:" + s)
		}
		durations[i] = time.Duration(min(max(ms, 0), math.MaxInt32)) * time.Millisecond
	}
	return HeartBeat{durations[0], durations[1]}, nil
}

// String returns the value of the heart-beat header.
func (h HeartBeat) String() string {
	return fmt.Sprintf("%d,%d", h.Send.Milliseconds(), h.Expect.Milliseconds())
}

// Agree returns what holds for this side once the peer has had its say.
func (h HeartBeat) Agree(peer HeartBeat) HeartBeat {
	slower := func(a, b time.Duration) time.Duration {
		if a == 0 || b == 0 {
			return 0
		}
		return max(a, b)
	}
	return HeartBeat{slower(h.Send, peer.Expect), slower(h.Expect, peer.Send)}
}

// Builder appends frames to Buf: a Command, any headers, then End or EndText.
type Builder struct {
	Buf     []byte
	Version Version
}

// Command starts a frame.
func (b *Builder) Command(command string) *Builder {
	b.Buf = append(append(b.Buf, command...), '\n')
	return b
}

// Header adds a header. The name is written as it is, and so is the value under V10.
func (b *Builder) Header(name, value string) *Builder {
	buf := append(append(b.Buf, name...), ':')
	b.Buf = append(AppendEscaped(buf, value, b.Version), '\n')
	return b
}

// Optional adds a header unless its value is empty.
func (b *Builder) Optional(name, value string) *Builder {
	if value == "" {
		return b
	}
	return b.Header(name, value)
}

// Int adds a header whose value is a number.
func (b *Builder) Int(name string, value int64) *Builder {
	buf := append(append(b.Buf, name...), ':')
	b.Buf = append(strconv.AppendInt(buf, value, 10), '\n')
	return b
}

// End finishes the frame. A body that holds a zero byte needs a content-length header.
func (b *Builder) End(body []byte) { b.Buf = appendBody(b.Buf, body) }

// EndText is [Builder.End] for a string.
func (b *Builder) EndText(body string) { b.Buf = appendBody(b.Buf, body) }

func appendBody[T string | []byte](buf []byte, body T) []byte {
	return append(append(append(buf, '\n'), body...), 0, '\n')
}

// escapes gives, for each byte that needs one, the letter that follows the backslash.
var escapes = [256]byte{'\\': '\\', '\n': 'n', ':': 'c', '\r': 'r'}

// EscapedLen returns the most bytes that the value of a header can take on the wire.
func EscapedLen(value string) int {
	n := len(value)
	for i := range len(value) {
		if escapes[value[i]] != 0 {
			n++
		}
	}
	return n
}

// AppendEscaped appends the value of a header as the version writes it.
func AppendEscaped(buf []byte, value string, v Version) []byte {
	copied := 0
	for i := 0; i < len(value) && v != V10; i++ {
		if letter := escapes[value[i]]; letter != 0 && (letter != 'r' || v == V12) {
			buf = append(append(buf, value[copied:i]...), '\\', letter)
			copied = i + 1
		}
	}
	return append(buf, value[copied:]...)
}

// unescape rewrites value in place, and returns what is left of it.
func unescape(value []byte, v Version) []byte {
	out := value[:0]
	for i := 0; i < len(value); i++ {
		c := value[i]
		if c == '\\' && i+1 < len(value) {
			switch i++; {
			case value[i] == 'n':
				c = '\n'
			case value[i] == 'c':
				c = ':'
			case value[i] == 'r' && v == V12:
				c = '\r'
			case value[i] != '\\':
				i--
			}
		}
		out = append(out, c)
	}
	return out
}
