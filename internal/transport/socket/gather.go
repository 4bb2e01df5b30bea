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
	// gatherWait is the most that gathering delays a byte. It collects what comes in half that time,
	// up to gatherBytes.
	gatherWait  = 5 * time.Millisecond
	gatherBytes = 128 << 10
	// A flood is floodReads small reads within that half.
	floodReads = 16
	// A spell of gathering that ends before it has brought this much, in marks, was a mistake.
	worthwhile = 4
)

// gatherer is a socket that takes a flood in few large reads. ActiveMQ flushes each message by itself,
// and to wake for it costs more than all the rest of its handling. So during a flood the socket's
// low-water mark lets the kernel collect many. The first lull ends that.
type gatherer struct {
	*net.TCPConn
	data   io.ReadWriter
	writes atomic.Int32

	mark         int // 0 unless it is gathering
	reads, bytes int
	since        time.Time     // of the first of those reads
	rest         time.Duration // after the last mistake
	restUntil    time.Time
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.writes.Add(1)
	return g.data.Write(p)
}

func (g *gatherer) Read(p []byte) (int, error) {
	if g.mark > 0 {
		_ = g.SetReadDeadline(time.Now().Add(gatherWait)) // the read reports a closed socket
		n, err := g.data.Read(p)
		if g.bytes += n; !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if err := g.relax(); err != nil {
			return 0, err
		}
	}
	n, err := g.data.Read(p)
	g.count(n)
	return n, err
}

// count starts gathering at a flood. Reads that take turns with writes are a conversation, which it would stall.
func (g *gatherer) count(n int) {
	g.bytes += n
	if g.reads++; g.reads < floodReads {
		return
	}
	now, writes := time.Now(), g.writes.Swap(0)
	took := max(now.Sub(g.since), time.Microsecond)
	flood := took < gatherWait/2 && writes < floodReads/2 && g.bytes < floodReads*gatherBytes/8
	if mark := min(int(float64(g.bytes)*gatherWait.Seconds()/2/took.Seconds()), gatherBytes); flood && now.After(g.restUntil) && setLowWater(g.TCPConn, mark) == nil {
		g.mark = mark
	}
	g.reads, g.bytes, g.since = 0, 0, now
}

func (g *gatherer) relax() error {
	now := time.Now()
	if g.bytes < worthwhile*g.mark {
		g.rest = min(2*g.rest+gatherWait, time.Second)
	} else {
		g.rest = 0
	}
	g.mark, g.bytes, g.since, g.restUntil = 0, 0, now, now.Add(g.rest)
	g.writes.Store(0)
	return errors.Join(setLowWater(g.TCPConn, 1), g.SetReadDeadline(time.Time{}))
}
