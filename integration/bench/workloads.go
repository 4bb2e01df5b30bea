package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gojms/gojms/jms"
)

// A kind is what a client does in a workload. Every client gives the same guarantees: a send is
// persistent and confirmed, and a message is acknowledged after its handler.
type kind string

const (
	send    kind = "send"    // workers send to the Out queues in turn
	async   kind = "async"   // one sender sends to Out, and a callback counts the answers
	batch   kind = "batch"   // one sender sends to Out in transactions
	drain   kind = "drain"   // workers consume a backlog on In
	forward kind = "forward" // workers move a backlog from In to Out, each message in a transaction
	stream  kind = "stream"  // one sender and one worker on In, neither persistent nor confirmed
	request kind = "request" // workers call a pool of responders on In
)

type workload struct {
	name, title string
	kind        kind
	workers     int
	target      target

	size      int    // of a body; 0 is the -size flag's
	payload   string // "json", "map" or "properties"; otherwise plain bytes
	queues    int    // how many a sender spreads over; 0 is 1
	topic     bool
	transport string // our scheme; "" is the -transport flag's
	delayed   bool   // the link takes linkDelay each way
}

// A target is the least rate and the most CPU, as multiples of the other side's. Zero is no target.
type target struct {
	rate, cpu float64
	p99       bool // must be no worse
}

var headline = []workload{
	{name: "send64", title: "Confirmed persistent send, 64 senders", kind: send, workers: 64, target: target{rate: 7, cpu: 1. / 10}},
	{name: "async", title: "Async with a callback", kind: async, workers: 1, target: target{rate: 6, cpu: 1. / 5}},
	{name: "forward", title: "Transacted receive and forward, 8 workers", kind: forward, workers: 8, target: target{rate: 4, cpu: 1. / 8}},
	{name: "drain", title: "Drain a backlog, 8 workers", kind: drain, workers: 8, target: target{rate: 1.4, cpu: 1. / 4}},
	{name: "batch", title: "Transactions of 100 sends", kind: batch, workers: 1, target: target{rate: 1, cpu: 1. / 2}},
	{name: "stream", title: "Non-persistent, end to end", kind: stream, workers: 1, target: target{rate: 1, cpu: 1. / 3}},
	{name: "send1", title: "Confirmed persistent send, 1 sender", kind: send, workers: 1, target: target{rate: 1, cpu: 1, p99: true}},
	{name: "request1", title: "Request and reply, 1 caller", kind: request, workers: 1, target: target{rate: 2, cpu: 1. / 2}},
	{name: "request64", title: "Request and reply, 64 callers", kind: request, workers: 64, target: target{rate: 2, cpu: 1. / 2}},
}

var wide = []workload{
	{name: "send-16B", title: "16 B, 64 senders", kind: send, workers: 64, size: 16},
	{name: "drain-16B", title: "16 B, drain", kind: drain, workers: 8, size: 16},
	{name: "send-64KiB", title: "64 KiB, 64 senders", kind: send, workers: 64, size: 64 << 10},
	{name: "drain-64KiB", title: "64 KiB, drain", kind: drain, workers: 8, size: 64 << 10},
	{name: "send-10MiB", title: "10 MiB, 4 senders", kind: send, workers: 4, size: 10 << 20},
	{name: "drain-10MiB", title: "10 MiB, drain", kind: drain, workers: 8, size: 10 << 20},
	{name: "json", title: "JSON of 20 order lines, end to end", kind: stream, workers: 1, payload: "json"},
	{name: "map", title: "Map of 20 strings, end to end", kind: stream, workers: 1, payload: "map"},
	{name: "properties", title: "20 properties, end to end", kind: stream, workers: 1, payload: "properties"},
	{name: "topic", title: "Topic, end to end", kind: stream, workers: 1, topic: true},
	{name: "send-tls", title: "TLS, 64 senders", kind: send, workers: 64, transport: "ssl"},
	{name: "drain-tls", title: "TLS, drain", kind: drain, workers: 8, transport: "ssl"},
	{name: "send-stomp", title: "gojms on STOMP, 64 senders", kind: send, workers: 64, transport: "stomp", target: target{rate: 4}},
	{name: "drain-stomp", title: "gojms on STOMP, drain", kind: drain, workers: 8, transport: "stomp"},
	{name: "send-delay", title: "5 ms each way, 64 senders", kind: send, workers: 64, delayed: true},
	{name: "drain-delay", title: "5 ms each way, drain", kind: drain, workers: 8, delayed: true},
	{name: "forward-delay", title: "5 ms each way, transacted forward", kind: forward, workers: 8, delayed: true},
	{name: "queues", title: "1,000 queues, 64 senders", kind: send, workers: 64, queues: 1000},
}

func (w workload) needsBacklog() bool { return w.kind == drain || w.kind == forward }

func (w workload) fillsOut() bool {
	return slices.Contains([]kind{send, async, batch, forward}, w.kind)
}

// timesCalls reports whether the time of a single call means anything.
func (w workload) timesCalls() bool { return w.workers == 1 && (w.kind == send || w.kind == request) }

// choose returns the workloads that the flags ask for, out of those that a mode offers.
func (s settings) choose(offered []workload) ([]workload, error) {
	var names []string
	for _, w := range offered {
		names = append(names, w.name)
	}
	var chosen []workload
	for name := range strings.SplitSeq(cmp.Or(s.workloads, strings.Join(names, ",")), ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("this mode has no workload %q, only %s", name, strings.Join(names, ","))
		}
		w := offered[i]
		w.size, w.transport = cmp.Or(w.size, s.size), cmp.Or(w.transport, s.transport)
		chosen = append(chosen, w)
	}
	return chosen, nil
}

// retarget returns ws with targets for the rate alone. A workload that has none in rates gets rest.
func retarget(ws []workload, rates map[string]float64, rest float64) []workload {
	ws = slices.Clone(ws)
	for i, w := range ws {
		ws[i].target = target{rate: cmp.Or(rates[w.name], rest)}
	}
	return ws
}

// A job is one round of a workload, as a client is told it.
type job struct {
	URL   string `json:"url"`
	Certs string `json:"certs"` // the folder of Java's key stores, if URL needs TLS

	Kind       kind     `json:"kind"`
	In         string   `json:"in"`
	Topic      bool     `json:"topic"` // In is one
	Out        []string `json:"out"`
	Count      int      `json:"count"`
	Workers    int      `json:"workers"`
	Batch      int      `json:"batch"`
	Responders int      `json:"responders"`

	// A message holds Order as JSON, or Map, or else Body.
	Order      *order            `json:"order,omitempty"`
	Map        map[string]any    `json:"map,omitempty"`
	Body       []byte            `json:"body"`
	Properties map[string]string `json:"properties,omitempty"`
}

type order struct {
	ID    string `json:"id"`
	Lines []line `json:"lines"`
}

type line struct {
	Item     string  `json:"item"`
	Quantity int     `json:"quantity"`
	Price    float64 `json:"price"`
}

func (w workload) job(count int) job {
	j := job{
		Kind: w.kind, In: "bench." + w.name + ".in", Topic: w.topic,
		Count: count, Workers: w.workers, Batch: 100, Responders: 8, Body: make([]byte, w.size),
	}
	rand.Read(j.Body)
	for i := range max(1, w.queues) {
		j.Out = append(j.Out, fmt.Sprint("bench.", w.name, ".out.", i))
	}
	o, entries, properties := &order{ID: rand.Text()}, map[string]any{}, map[string]string{}
	for i := range 20 {
		key, text := fmt.Sprint("field", i), rand.Text()
		o.Lines, entries[key], properties[key] = append(o.Lines, line{text, i, 9.95}), text, text
	}
	switch w.payload {
	case "json":
		j.Order = o
	case "map":
		j.Map = entries
	case "properties":
		j.Properties = properties
	}
	return j
}

func queues(names ...string) (list []jms.Destination) {
	for _, name := range names {
		list = append(list, jms.Queue(name))
	}
	return list
}

// times is what a client measures of a job, from its first call until the broker has dealt with
// its last. Connecting is left out.
type times struct {
	Wall time.Duration
	CPU  time.Duration // of the client's whole process
	JIT  time.Duration // how long a JVM's compilers worked
	P99  time.Duration // of single calls
}

type client func(context.Context, job) (times, error)
