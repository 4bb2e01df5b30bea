// Package stomp is the codec for STOMP 1.0 to 1.2, which the client and the broker share.
//
// Where ActiveMQ Classic departs from the specification, so does this package: only the values of
// headers are escaped, CONNECT is no exception, and an unknown escape stands for itself. It also
// holds the text forms that Classic gives to destinations, values and maps.
package stomp

import (
	"strconv"
	"strings"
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

// Builder appends frames to Buf: a Command, any headers, then End or EndText.
type Builder struct {
	Buf     []byte
	Version Version
	// Terse leaves out what Classic would only spend time on: the escape of a colon, and the line end
	// after a frame.
	Terse bool
}

// Command starts a frame.
func (b *Builder) Command(command string) *Builder {
	b.Buf = append(append(b.Buf, command...), '\n')
	return b
}

// Header adds a header. The name is written as it is, and so is the value under V10.
func (b *Builder) Header(name, value string) *Builder {
	b.Buf = append(b.appendEscaped(append(append(b.Buf, name...), ':'), value), '\n')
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
func (b *Builder) End(body []byte) { end(b, body) }

// EndText is [Builder.End] for a string.
func (b *Builder) EndText(body string) { end(b, body) }

func end[T string | []byte](b *Builder, body T) {
	if b.Buf = append(append(append(b.Buf, '\n'), body...), 0); !b.Terse {
		b.Buf = append(b.Buf, '\n')
	}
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

func (b *Builder) appendEscaped(buf []byte, value string) []byte {
	copied := 0
	for i := 0; i < len(value) && b.Version != V10; i++ {
		if letter := escapes[value[i]]; letter != 0 && (letter != 'r' || b.Version == V12) && (letter != 'c' || !b.Terse) {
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
