package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const (
	// gatherWait is the most that gathering delays a byte, and briefWait the most in a spell that starts
	// while an answer is due.
	gatherWait, briefWait = 5 * time.Millisecond, 2 * time.Millisecond
	// gatherBytes is what it collects. Reads of an eighth of that are large enough without it.
	gatherBytes = 128 << 10
	// From a backlog of large messages it collects gatherFrames, up to mostBytes.
	gatherFrames, mostBytes = 16, 1 << 20
	// A flood is floodReads small reads within half of gatherWait.
	floodReads = 16
	// A spell in a flood that ends before it has brought this much, in marks, was a mistake.
	worthwhile = 4
	// A read that returns within atOnce found its bytes waiting.
	atOnce = 200 * time.Microsecond
)

// Haste says how soon a frame was wanted.
type Haste uint8

// The degrees of haste.
const (
	// Backlog is a message that has long waited at the broker, for a consumer with a wide window.
	Backlog Haste = iota + 1
	// BacklogBeforeAnswer is such a message on a link that also waits for an answer.
	BacklogBeforeAnswer
	// Prompt is any other frame.
	Prompt
)

// Saw tells the socket of a frame that has been read. A driver that calls it does so for every frame.
func (c *Conn) Saw(h Haste, size int) {
	if g := c.gatherer; g != nil {
		g.haste, g.frame = max(g.haste, h), size
	}
}

// gatherer is a socket that takes many messages in few large reads. ActiveMQ flushes each message by
// itself, and to wake for it costs more than all the rest of its handling. So for a spell the socket's
// low-water mark lets the kernel collect them. A flood or a backlog starts one, and a lull ends it.
type gatherer struct {
	*net.TCPConn
	data   io.ReadWriter
	writes atomic.Int32

	// The present spell. Its mark is 0 if there is none.
	mark     int
	wait     time.Duration
	flooding bool

	reads, bytes int
	since        time.Time // of the first of those reads

	haste   Haste // the greatest among the frames of the last read
	frame   int   // the size of the last of them
	last    int   // the size of that read
	held    bool  // a spell for a backlog delayed it
	backlog int   // reads in a row that brought nothing else

	rest      time.Duration // after the last mistake
	restUntil time.Time
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.writes.Add(1)
	return g.data.Write(p)
}

func (g *gatherer) Read(p []byte) (n int, err error) {
	if err := g.review(); err != nil {
		return 0, err
	}
	if g.held = g.mark > 0 && !g.flooding; g.mark > 0 {
		_ = g.SetReadDeadline(time.Now().Add(g.wait)) // the read reports a closed socket
		n, err = g.data.Read(p)
		if g.bytes += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			g.last = n
			return n, err
		}
		if err := g.relax(); err != nil {
			return 0, err
		}
	}
	n, err = g.data.Read(p)
	g.held = g.held && time.Since(g.since) < atOnce
	g.count(n)
	return n, err
}

// review starts or ends a spell for a backlog, by what the last read turned out to hold.
func (g *gatherer) review() error {
	haste := g.haste
	switch g.haste = 0; {
	case haste == 0 || g.flooding:
	case haste == Prompt:
		if g.backlog = 0; g.held {
			g.judge(true)
		}
		if g.mark > 0 {
			return g.relax()
		}
	case g.mark > 0:
	case haste == Backlog:
		if g.backlog++; g.backlog >= 2 {
			g.start(min(max(gatherFrames*g.frame, gatherBytes), mostBytes), gatherWait, false)
		}
	case g.held: // the answer may be next
		g.judge(false)
	default:
		if g.backlog++; g.backlog >= 2 && g.last < gatherBytes/8 {
			g.backlog = 0
			g.start(gatherBytes, briefWait, false)
		}
	}
	return nil
}

// count starts a spell at a flood. Reads that take turns with writes are a conversation, which it would stall.
func (g *gatherer) count(n int) {
	g.last, g.bytes = n, g.bytes+n
	if g.reads++; g.reads < floodReads {
		return
	}
	now, writes := time.Now(), g.writes.Swap(0)
	took := max(now.Sub(g.since), time.Microsecond)
	if took < gatherWait/2 && writes < floodReads/2 && g.bytes < floodReads*gatherBytes/8 {
		g.start(min(int(float64(g.bytes)*gatherWait.Seconds()/2/took.Seconds()), gatherBytes), gatherWait, true)
	}
	g.reads, g.bytes, g.since = 0, 0, now
}

func (g *gatherer) start(mark int, wait time.Duration, flooding bool) {
	if time.Now().After(g.restUntil) && setLowWater(g.TCPConn, mark) == nil {
		g.mark, g.wait, g.flooding = mark, wait, flooding
	}
}

func (g *gatherer) relax() error {
	if g.flooding {
		g.judge(g.bytes < worthwhile*g.mark)
	}
	g.mark, g.flooding, g.reads, g.bytes, g.since = 0, false, 0, 0, time.Now()
	g.writes.Store(0)
	return errors.Join(setLowWater(g.TCPConn, 1), g.SetReadDeadline(time.Time{}))
}

// judge makes the rest before the next spell longer with each mistake in a row.
func (g *gatherer) judge(mistake bool) {
	if mistake {
		g.rest = min(2*g.rest+gatherWait, time.Second)
	} else {
		g.rest = 0
	}
	g.restUntil = time.Now().Add(g.rest)
}
