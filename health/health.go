// Package health reports over HTTP whether a service can reach its brokers, and whether its
// listeners work.
//
//	http.Handle("GET /health", health.New(conn, container))
//
// The answer is a [Report] as JSON, with status 200 if all is up and 503 if not. It holds no password,
// but it does name brokers, destinations and errors, so serve it where only operators can read it.
package health

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
)

// DefaultName is the name that [New] gives its broker.
const DefaultName = "default"

const defaultTimeout = 2 * time.Second

// Handler checks brokers and their listeners. The zero value has none, and is ready for
// [Handler.Add]. It is safe for concurrent use.
type Handler struct {
	// Timeout is how long a broker that seems connected has to answer. The default is 2 s.
	// Set it before the first check.
	Timeout time.Duration

	mu      sync.Mutex
	targets []target
}

type target struct {
	name       string
	conn       *jms.Connection
	containers []*listener.Container
}

// New returns a handler for one connection, and for the listeners in containers.
func New(conn *jms.Connection, containers ...*listener.Container) *Handler {
	h := new(Handler)
	h.Add(DefaultName, conn, containers...)
	return h
}

// Add has h check a connection and the listeners in containers, in place of any of that name.
func (h *Handler) Add(name string, conn *jms.Connection, containers ...*listener.Container) {
	h.mu.Lock()
	defer h.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(h.targets), func(t target) bool { return t.name == name })
	h.targets = slices.Concat(others, []target{{name, conn, slices.Clone(containers)}})
}

// Check pings all the brokers at once, and returns within the Timeout. It does not wait for one that
// is known to be down. A connection that has not dialled yet does so.
func (h *Handler) Check(ctx context.Context) Report {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(h.Timeout, defaultTimeout))
	defer cancel()
	h.mu.Lock()
	targets := h.targets
	h.mu.Unlock()

	report := Report{Status: Up, Brokers: make([]Broker, len(targets))}
	var checks sync.WaitGroup
	for i, t := range targets {
		checks.Go(func() { report.Brokers[i] = t.check(ctx) })
	}
	checks.Wait()
	if slices.ContainsFunc(report.Brokers, func(b Broker) bool { return b.Status == Down }) {
		report.Status = Down
	}
	return report
}

// ServeHTTP answers with the result of [Handler.Check].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	report := h.Check(r.Context())
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if report.Status == Down {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(report) // fails only if the client has gone
}

func (t target) check(ctx context.Context) Broker {
	err := t.conn.Ping(ctx)
	status := t.conn.Status()
	b := Broker{Name: t.name, Status: Up, State: status.State.String(), Address: status.Address, Blocked: status.Blocked}
	if err != nil {
		b.Status, b.Error = Down, err.Error()
	}
	for _, c := range t.containers {
		for _, l := range c.Listeners() {
			report := describe(l)
			if report.Status == Down {
				b.Status = Down
			}
			b.Listeners = append(b.Listeners, report)
		}
	}
	return b
}

func describe(l *listener.Listener) Listener {
	stats := l.Stats()
	report := Listener{
		Name: l.Name(), Status: Up, State: stats.State.String(), Workers: stats.Workers,
		Consumed: stats.Consumed, Failed: stats.Failed, DeadLettered: stats.DeadLettered,
	}
	switch {
	case stats.Err != nil:
		report.Status, report.Error = Down, stats.Err.Error()
	case stats.State == listener.Running && !stats.Subscribed:
		report.Status, report.Error = Down, "not subscribed"
	}
	return report
}
