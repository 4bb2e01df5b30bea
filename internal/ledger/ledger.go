// Package ledger checks that no message is lost, invented or doubled while links and brokers fail.
//
// On each of two connections, plain, asynchronous, batch and transacted senders fill two queues. A
// transacted pool forwards from the first to the second, and a plain pool consumes that. Each forward
// is numbered and commits with its input, so a second copy on the first queue shows as two numbers,
// where a redelivery shows as one number twice.
//
// A run goes in rounds: traffic with faults, then quiet until all that is owed has come. A round's
// records are judged and dropped at the end of the next, so memory is bounded.
package ledger

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/dedupe"
	"github.com/gojms/gojms/internal/proxy"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// patience bounds each wait that ends unless something is wrong.
const patience = 2 * time.Minute

// Config describes a run.
type Config struct {
	// URL has no options. The run needs the broker, or at least its dead-letter queue, to itself.
	URL string
	// Dialer is nil for the network, and Latency is added to each write.
	Dialer  gojms.Dialer
	Latency time.Duration
	// Seed decides the traffic and the faults, but not how goroutines interleave.
	Seed uint64
	// Pace is the mean time between a sender's calls, and Calm that between faults.
	Pace, Calm time.Duration
	// MaxInactivity is the silence after which a link counts as dead. Some stalls outlast it.
	MaxInactivity time.Duration
	// Dedupe puts package dedupe in front of the last handler, which must then see no message twice.
	// Its marks stay in memory for the whole run.
	Dedupe bool
}

// Run is a ledger's clients. Its methods are for the test's goroutine.
type Run struct {
	tb      testing.TB
	cfg     Config
	rng     *rand.Rand
	proxy   *proxy.Proxy
	in, out jms.Destination
	conns   []*jms.Connection
	pools   []*listener.Container
	marks   *dedupe.Memory
	books   books
	history history
	log     *slog.Logger

	busyUntil atomic.Int64 // in Unix nanoseconds
}

// Start connects, and starts the pools. A run that fails logs its seed and its latest events.
func Start(tb testing.TB, cfg Config) *Run {
	name := fmt.Sprintf("ledger.%x.", rand.Uint32())
	r := &Run{
		tb: tb, cfg: cfg, rng: rand.New(rand.NewPCG(cfg.Seed, 0)), proxy: proxy.New(tb, cfg.Dialer, cfg.Latency),
		in: jms.Queue(name + "in"), out: jms.Queue(name + "out"), marks: dedupe.NewMemory(),
		books: books{calls: map[int]*call{}, filtered: cfg.Dedupe},
	}
	r.log = slog.New(slog.NewTextHandler(&r.history, nil))
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("events:\n%s\nrun again with -seed %d", &r.history, cfg.Seed)
		}
	})
	for i := range 2 {
		r.conns = append(r.conns, r.connect(i))
	}
	var err error
	r.books.caps, err = r.conns[0].Capabilities(tb.Context())
	require.NoError(tb, err)
	tb.Cleanup(r.stopPools)
	r.startPools(r.conns, 4)
	return r
}

func (r *Run) connect(client int) *jms.Connection {
	ctx, cancel := context.WithTimeout(r.tb.Context(), patience)
	defer cancel()
	url := fmt.Sprintf("%s?wireFormat.maxInactivityDuration=%d", r.cfg.URL, r.cfg.MaxInactivity.Milliseconds())
	conn, err := gojms.Connect(ctx, url, gojms.WithDialer(r.proxy), gojms.WithLogger(r.log.With("client", client)),
		gojms.WithWatcher(func(e jms.Event) {
			if e.Kind == jms.EventInterrupted {
				r.books.mu.Lock()
				defer r.books.mu.Unlock()
				r.books.report.Interruptions++
			}
		}))
	require.NoError(r.tb, err)
	r.tb.Cleanup(func() { assert.NoError(r.tb, conn.Close(context.Background())) })
	return conn
}

// Pick returns n of faults, at random.
func (r *Run) Pick(n int, faults []Fault) []Fault {
	picked := make([]Fault, n)
	for i := range picked {
		picked[i] = faults[r.rng.IntN(len(faults))]
	}
	return picked
}

// Round sends while the faults strike in turn, then heals the network and waits for what is owed.
// It fails the test if the round before does not balance.
func (r *Run) Round(faults ...Fault) {
	r.tb.Helper()
	r.traffic(faults)
	r.books.mu.Lock()
	r.books.round++
	r.books.report.Faults += len(faults)
	r.books.mu.Unlock()
	r.balance(r.books.round - 2)
}

func (r *Run) traffic(faults []Fault) {
	var running sync.WaitGroup
	stop := make(chan struct{})
	defer running.Wait()
	defer r.proxy.Heal()
	defer close(stop)
	for _, conn := range r.conns {
		for _, k := range senders {
			s := sender{Run: r, conn: conn, tpl: template.New(conn), rng: r.fork()}
			running.Go(func() { s.run(k, stop) })
		}
	}
	for _, f := range faults {
		time.Sleep(upTo(r.rng, 2*r.cfg.Calm))
		r.log.Info("fault: "+f.Name, "round", r.books.round)
		f.Strike(r.fork())
	}
	time.Sleep(r.cfg.Calm)
}

func (r *Run) fork() *rand.Rand { return rand.New(rand.NewPCG(r.rng.Uint64(), 0)) }

// Finish flushes the queues, fails the test unless all rounds balance, and logs and returns the counts.
func (r *Run) Finish() Report {
	r.tb.Helper()
	// With one worker at each stage, the last message passes all three queues behind all others.
	r.stopPools()
	r.startPools(r.conns[:1], 1)
	last := r.books.open(single, poison)[0]
	err := template.New(r.conns[0]).Send(r.tb.Context(), r.in, last)
	r.books.told(last, err)
	require.NoError(r.tb, err)
	r.await()
	r.stopPools()
	r.balance(r.books.round)

	r.books.mu.Lock()
	defer r.books.mu.Unlock()
	r.tb.Log(r.books.report)
	return r.books.report
}

// await reports whether all that is owed comes in time.
func (r *Run) await() bool {
	for deadline := time.Now().Add(patience); !r.books.settled(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// balance judges the rounds up to last, or all of them if something that is owed does not come.
func (r *Run) balance(last int) {
	r.tb.Helper()
	if !r.await() {
		last = r.books.round
	}
	if wrong := r.books.close(last); len(wrong) > 0 {
		r.tb.Fatalf("the ledger does not balance in %d places:\n%s", len(wrong), strings.Join(wrong[:min(len(wrong), 20)], "\n"))
	}
}

// history keeps the latest lines of the log.
type history struct {
	mu    sync.Mutex
	lines []string
}

func (h *history) Write(line []byte) (int, error) {
	if text := string(line); !strings.Contains(text, errOnPurpose.Error()) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.lines = append(h.lines[max(len(h.lines)-150, 0):], text)
	}
	return len(line), nil
}

func (h *history) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.lines, "")
}
