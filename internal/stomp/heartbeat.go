package stomp

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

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
