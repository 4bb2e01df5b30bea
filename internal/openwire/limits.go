package openwire

import (
	"cmp"
	"errors"
	"fmt"
)

// The limits that hold unless others are set.
const (
	DefaultMaxFrameSize = 100 << 20
	DefaultMaxNesting   = 100
)

// Limits bound what a peer can make this process do. A zero field means its default.
type Limits struct {
	// MaxFrameSize is the most bytes in a frame, not counting its length prefix.
	MaxFrameSize int
	// MaxNesting is how deep objects, maps and lists may lie inside one another.
	MaxNesting int
	// MaxInflatedSize is the most bytes that a compressed body may inflate to. The default is MaxFrameSize.
	MaxInflatedSize int
}

func (l Limits) frame() int    { return cmp.Or(l.MaxFrameSize, DefaultMaxFrameSize) }
func (l Limits) nesting() int  { return cmp.Or(l.MaxNesting, DefaultMaxNesting) }
func (l Limits) inflated() int { return cmp.Or(l.MaxInflatedSize, l.frame()) }

var (
	// ErrMalformed is matched by errors about bytes that are not OpenWire.
	ErrMalformed = errors.New("malformed OpenWire data")
	// ErrLimit is matched by errors about data that is too large or too deep.
	ErrLimit = errors.New("over the limit")
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

func frameTooLarge(size, limit int) error {
	return fmt.Errorf("a frame of %d bytes is %w of %d bytes (maxFrameSize)", size, ErrLimit, limit)
}
