package jmsfx

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"go.uber.org/fx"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/health"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
	"github.com/gojms/gojms/txmanager"
)

type sharedInputs struct {
	fx.In

	Shutdowner fx.Shutdowner
	Health     *health.Handler
	Logger     *slog.Logger `optional:"true"`
	Telemetry  Telemetry    `optional:"true"`
	Open       Opener       `optional:"true"`
}

// shared is what all the brokers of an application have in common.
type shared struct {
	in        sharedInputs
	lifecycle *lifecycle
}

func newShared(lc fx.Lifecycle, in sharedInputs) (*shared, error) {
	own, ok := lc.(*lifecycle)
	if !ok {
		return nil, errors.New("jmsfx: fx.Lifecycle is not the one that jmsfx.Module made")
	}
	if in.Open == nil {
		in.Open = func(_ string, cfg config.Config, opts ...gojms.Option) (*jms.Connection, error) {
			return cfg.Open(opts...)
		}
	}
	return &shared{in: in, lifecycle: own}, nil
}

// broker is one connection, and what has been built on it.
type broker struct {
	*shared
	name      string
	cfg       config.Config
	conn      *jms.Connection
	container *listener.Container // nil unless something has asked for it
}

func newBroker(s *shared, name string, cfg config.Config, opts []gojms.Option) (*broker, error) {
	b := &broker{shared: s, name: cmp.Or(name, health.DefaultName), cfg: cfg}
	log := cmp.Or(s.in.Logger, slog.Default())
	if name != "" {
		log = log.With("name", name)
	}
	conn, err := s.in.Open(name, cfg, slices.Concat([]gojms.Option{gojms.WithLogger(log)}, opts)...)
	if err != nil {
		return nil, b.blame(err)
	}
	b.conn = conn
	if len(cfg.Ignored) > 0 {
		conn.Logger().Warn("gojms: these settings have no effect here", "keys", cfg.Ignored)
	}
	conn.Watch(func(e jms.Event) {
		if e.Kind == jms.EventGivenUp { // the connection has logged why
			_ = s.in.Shutdowner.Shutdown(fx.ExitCode(1)) // fails only if a shutdown is under way
		}
	})
	s.in.Health.Add(b.name, conn)
	s.lifecycle.add(b)
	return b, nil
}

func (b *broker) connection() *jms.Connection { return b.conn }

func (b *broker) newTemplate(opts []template.Option) (*template.Template, error) {
	return b.templateWith(slices.Concat(b.cfg.TemplateOptions(), opts))
}

func (b *broker) templateWith(opts []template.Option) (*template.Template, error) {
	if b.in.Telemetry != nil {
		opts = slices.Concat([]template.Option{b.in.Telemetry.Template(b.conn)}, opts)
	}
	t := template.New(b.conn, opts...)
	return t, b.blame(t.Err())
}

func (b *broker) newContainer(templateOpts []template.Option, opts []listener.Option) (*listener.Container, error) {
	// Listeners share the template's converter and middleware. As in Spring, the configured delay,
	// time to live and so on are not for replies.
	replies, err := b.templateWith(templateOpts)
	if err != nil {
		return nil, err
	}
	defaults := []listener.Option{listener.Template(replies), listener.Use(b.lifecycle.noticeListener)}
	if b.in.Telemetry != nil {
		defaults = append(defaults, b.in.Telemetry.Listener())
	}
	b.container = listener.New(b.conn, slices.Concat(defaults, b.cfg.ListenerOptions(), opts)...)
	b.in.Health.Add(b.name, b.conn, b.container)
	return b.container, nil
}

func (b *broker) newManager(db *sql.DB, opts []txmanager.Option) *txmanager.Manager {
	if db != nil {
		opts = slices.Concat([]txmanager.Option{txmanager.WithDB(db)}, opts)
	}
	return txmanager.New(b.conn, opts...)
}

func (b *broker) connect(ctx context.Context) error {
	wait, cancel := sparing(ctx)
	defer cancel()
	if err := b.conn.Connect(wait); err != nil {
		_ = b.conn.Close(ctx) // fx runs no stop hook for a start hook that failed
		return b.blame(fmt.Errorf("connect: %w", err))
	}
	return nil
}

// observe lasts until the function that it returns is called.
func (b *broker) observe() (stop func()) {
	switch {
	case b.in.Telemetry == nil:
		return func() {}
	case b.container == nil:
		return b.in.Telemetry.Observe(b.name, b.conn)
	}
	return b.in.Telemetry.Observe(b.name, b.conn, b.container)
}

func (b *broker) close(ctx context.Context) error { return b.blame(b.conn.Close(ctx)) }

func (b *broker) listen(ctx context.Context) error {
	if b.container == nil || b.cfg.Listener.ManualStart {
		return nil
	}
	return b.blame(b.container.Start(ctx))
}

func (b *broker) drain(ctx context.Context) error {
	if b.container == nil {
		return nil
	}
	return b.blame(b.container.Stop(ctx))
}

func (b *broker) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("broker %q: %w", b.name, err)
}
