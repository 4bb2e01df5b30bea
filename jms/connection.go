package jms

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gojms/gojms/internal/timeout"
)

// Connection is a program's tie to a broker. It is safe for concurrent use, and one is enough for
// a whole service. When its link breaks it dials again, restores its consumers and temporary
// destinations, and sends again whatever was unanswered.
type Connection struct {
	transport Transport
	cfg       Config
	id        string // starts the name of every link, and so the id of every message
	lastID    atomic.Int64
	epoch     time.Time // durations since then cost one reading of the clock, where a time costs two

	life        context.Context // ends the dialling of the main channel
	endLife     context.CancelFunc
	goroutines  sync.WaitGroup
	completions runner[completion]
	notices     runner[notice]
	spareJobs   sync.Pool // not shared, since a job's channel belongs to one synctest bubble

	// mu guards the rest, and all the state of the connection's sessions, consumers and
	// transactions. It is taken before a link's own locks, and never held around user code or I/O.
	mu        sync.Mutex
	state     State
	closing   bool
	closed    chan struct{}
	lastErr   error     // why the broker is out of reach
	failures  int       // dials that have failed
	downSince time.Time // when the wait for a broker began
	changed   signal    // any of the above has changed, or a channel has come up

	main      *channel
	plain     *channel    // of consumers that are neither durable nor transacted; main, if there is no client id
	channels  []*channel  // all of them, main first
	pipelines []*pipeline // sends first
	sends     *pipeline
	outbound  outbound
	vigil     vigil
	sweeper   *time.Timer // nil while there is nothing to watch

	temps    map[Destination]struct{}
	setbacks setbacks
	watchers watchers

	noLocal      bool // there has been a no-local consumer
	publications recent[publication, bool]
}

// NewConnection returns a connection over t that dials when it is first used. Most programs call
// gojms.Connect or gojms.Open instead. After a lost link it calls t.Dial again, and gives up for
// good if that fails; package failover has the transport that keeps trying.
func NewConnection(t Transport, cfg Config) (*Connection, error) {
	cfg, err := cfg.resolved()
	if err != nil {
		return nil, err
	}
	prefix := cfg.IDPrefix
	if prefix == "" {
		prefix, _ = os.Hostname() // only a hint for operators
	}
	c := &Connection{
		transport: t,
		cfg:       cfg,
		id:        "ID:" + strings.TrimPrefix(prefix, "ID:") + "-" + strings.ToLower(rand.Text()[:16]) + ":",
		epoch:     time.Now(),
		closed:    make(chan struct{}),
		temps:     map[Destination]struct{}{},
	}
	c.life, c.endLife = context.WithCancel(context.Background())
	c.completions.log, c.notices.log = cfg.Logger, cfg.Logger
	c.sends = c.newPipeline()
	c.main = c.newSessionChannel()
	if c.plain = c.main; cfg.ClientID != "" {
		c.plain = c.newChannel(c.main.pipe)
	}
	c.sends.streams = []*stream{c.newStream(), c.newStream()}
	return c, nil
}

// NewID returns a message id that is unique in the world, for [Message.SetID].
func (c *Connection) NewID() string {
	return c.id + "0:0:0:" + strconv.FormatInt(c.lastID.Add(1), 10)
}

// ClientID returns the connection's client id, which is empty unless one was given.
func (c *Connection) ClientID() string { return c.cfg.ClientID }

// Logger returns the logger that the connection was given.
func (c *Connection) Logger() *slog.Logger { return c.cfg.Logger }

// Connect dials, unless the connection is up, and waits for a broker. It need not be called: any
// use of the connection dials.
func (c *Connection) Connect(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.await(ctx, c.main)
	return err
}

// Capabilities waits for a broker, and returns what it can do.
func (c *Connection) Capabilities(ctx context.Context) (Capabilities, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	l, err := c.await(ctx, c.main)
	if err != nil {
		return Capabilities{}, err
	}
	return l.info.Capabilities, nil
}

// Ping makes a round trip to the broker. If the connection is down it fails at once, with an error
// that matches [ErrDisconnected] and names the cause. If it has not dialled yet, it does so first.
func (c *Connection) Ping(ctx context.Context) error {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.main.open()
	for c.state == Connecting && c.lastErr == nil {
		if err := c.sleep(ctx, c.changed.next()); err != nil {
			return fmt.Errorf("ping: %w", c.explain(err))
		}
	}
	if c.main.link == nil {
		return fmt.Errorf("ping: %w", c.downErr())
	}
	return c.main.link.call(ctx, &Ping{})
}

// Exec runs a command that belongs to one kind of broker, such as those of package rabbitmq, and
// waits for the result. Other brokers answer [ErrUnsupported].
func (c *Connection) Exec(ctx context.Context, cmd Command) error {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exec(ctx, cmd)
}

func (c *Connection) exec(ctx context.Context, cmd Command) error {
	l, err := c.await(ctx, c.main)
	if err != nil {
		return fmt.Errorf("%s: %w", cmd.Op(), err)
	}
	return l.call(ctx, cmd)
}

// Close waits for the sends and commits that are under way, passes on the acknowledgements that are
// due, gives all other messages back to the broker and disconnects. When ctx ends it stops waiting,
// fails what is left and returns an error. It may be called again, and concurrently.
func (c *Connection) Close(ctx context.Context) error {
	ctx, cancel := timeout.Default(ctx, c.cfg.CloseTimeout)
	defer cancel()
	c.mu.Lock()
	if c.closing {
		defer c.mu.Unlock()
		return c.sleep(ctx, c.closed)
	}
	c.closing = true
	c.changed.broadcast()
	c.wakeSenders()
	for _, ch := range c.channels {
		for k := range ch.consumers {
			k.stopIntake()
		}
	}
	err := c.drain(ctx)

	var links []*link
	for _, ch := range c.channels {
		for k := range ch.consumers {
			k.shut(errConnectionClosed)
		}
		if l := ch.detach(ErrClosed); l != nil {
			links = append(links, l)
		}
	}
	c.end(Closed, ErrClosed)
	err = errors.Join(err, c.outbound.takeUnreported())
	c.mu.Unlock()

	for _, l := range links {
		c.goroutines.Go(func() { _ = l.raw.Close(ctx) }) // a goodbye that fails loses nothing
	}
	c.goroutines.Wait()
	close(c.closed)
	if err != nil {
		return fmt.Errorf("close: %w", err)
	}
	return nil
}

// end puts the connection in a final state, and fails all that is waiting.
func (c *Connection) end(state State, cause error) {
	c.state, c.lastErr = state, cause
	c.endLife()
	for _, ch := range c.channels {
		for k := range ch.consumers {
			k.shut(c.downErr())
		}
	}
	c.failJobs(c.downErr())
	c.reviewVigil(nil)
	if c.sweeper != nil {
		c.sweeper.Stop()
	}
	c.changed.broadcast()
	c.wakeSenders()
}

// unusable returns why the connection takes no new work, or nil.
func (c *Connection) unusable() error {
	switch {
	case c.closing:
		return errConnectionClosed
	case c.state == GivenUp:
		return c.downErr()
	}
	return nil
}

var errConnectionClosed = fmt.Errorf("the connection is %w", ErrClosed)

// downErr says why there is no link.
func (c *Connection) downErr() error {
	switch {
	case c.state == Closed:
		return errConnectionClosed
	case c.lastErr == nil:
		return ErrDisconnected
	}
	return fmt.Errorf("%w: %w", ErrDisconnected, c.lastErr)
}

// explain adds to the error that ended a wait what the wait was for.
func (c *Connection) explain(err error) error {
	switch {
	case c.main.link == nil || c.lastErr != nil:
		return fmt.Errorf("%w: %w", err, c.downErr())
	case c.watchers.blocked:
		return fmt.Errorf("%w: %w", err, ErrBlocked)
	}
	return err
}

// now returns the time since the epoch.
func (c *Connection) now() time.Duration { return time.Since(c.epoch) }

// bounded gives ctx the send timeout if it has no deadline.
func (c *Connection) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return timeout.Default(ctx, c.cfg.SendTimeout)
}

// sleep lets go of the lock until wake fires, or ctx ends and it returns why.
func (c *Connection) sleep(ctx context.Context, wake <-chan struct{}) error {
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-wake:
		return nil
	case <-ctx.Done():
		return contextErr(ctx)
	}
}

// after runs fn with the lock held, once d has passed.
func (c *Connection) after(d time.Duration, fn func()) *time.Timer {
	return time.AfterFunc(d, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		fn()
	})
}

// reset is after, for a timer that is used again with the same fn.
func (c *Connection) reset(t **time.Timer, d time.Duration, fn func()) {
	if *t == nil {
		*t = c.after(d, fn)
	} else {
		(*t).Reset(d)
	}
}
