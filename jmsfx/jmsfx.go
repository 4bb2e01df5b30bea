// Package jmsfx wires gojms into an fx application.
//
//	fx.New(
//		jmsfx.Module,
//		fx.Supply(config.Config{BrokerURL: url}),
//		fx.Invoke(func(c *listener.Container, s *Store) { listener.Handle(c, orders, s.Save) }),
//	).Run()
//
// The start fails if a broker cannot be reached or a listener cannot subscribe. Listeners start after
// every other start hook, and drain before any other stop hook. A connection closes after whatever
// depends on it has stopped. If one gives up reconnecting, the application shuts down with exit code 1.
//
// Package jmsfxtest puts a test broker in the place of each real one.
package jmsfx

import (
	"errors"
	"fmt"

	"go.uber.org/fx"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/health"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// Module takes a [config.Config], and provides a *jms.Connection, a *template.Template, a
// *listener.Container and a *txmanager.Manager, each made only if something asks for it. It also
// provides a *health.Handler, which covers every broker in use.
//
// It uses these too, if the application provides them:
//
//   - []gojms.Option, []template.Option, []listener.Option and []txmanager.Option, which win over the Config
//   - a *sql.DB, for the manager
//   - a *slog.Logger and a [Telemetry], for all brokers
//
// To keep the listeners last, Module decorates fx.Lifecycle, and fx confines that to the enclosing
// fx.Module. So give it to fx.New, directly or through fx.Options. From inside an fx.Module, listeners
// are only sure to start after that module's hooks and those of their handlers' dependencies.
var Module = fx.Options(
	fx.Decorate(newLifecycle),
	fx.Module("jmsfx",
		fx.Provide(newShared, func() *health.Handler { return new(health.Handler) }),
		provideBroker(""),
	),
)

// Named adds a broker to an application that has [Module]. It takes and provides what Module does,
// under the tag `name:"..."`, but shares the logger, the telemetry and the health handler.
// An application whose brokers all have names needs no Config without one.
func Named(name string) fx.Option {
	if name == "" || name == health.DefaultName {
		return fx.Error(fmt.Errorf("jmsfx.Named: %q stands for the broker of jmsfx.Module: choose another name", name))
	}
	return fx.Module("jmsfx."+name, provideBroker(name), fx.Invoke(func(in struct {
		fx.In
		Shared *shared `optional:"true"`
	},
	) error {
		if in.Shared == nil {
			return errors.New("jmsfx.Named needs jmsfx.Module as well")
		}
		return nil
	}))
}

func provideBroker(name string) fx.Option {
	own := fmt.Sprintf("name:%q", name)
	optional := own + ` optional:"true"`
	provide := func(constructor any, params ...string) any {
		return fx.Annotate(constructor, fx.ParamTags(params...), fx.ResultTags(own))
	}
	return fx.Provide(
		provide(func(s *shared, cfg config.Config, opts []gojms.Option) (*broker, error) {
			return newBroker(s, name, cfg, opts)
		}, "", own, optional),
		provide((*broker).connection, own),
		provide((*broker).newTemplate, own, optional),
		provide((*broker).newContainer, own, optional, optional),
		provide((*broker).newManager, own, optional, optional),
	)
}

// Telemetry watches every broker of an application. A *jmsotel.Telemetry is one.
type Telemetry interface {
	// Template and Listener return options that come before the application's own.
	Template(conn *jms.Connection) template.Option
	Listener() listener.Option
	// Observe is called as the application starts, and stop once the connection has closed.
	Observe(name string, conn *jms.Connection, containers ...*listener.Container) (stop func())
}

// WithTelemetry provides t. For one that has dependencies, provide a constructor that returns a
// [Telemetry].
func WithTelemetry(t Telemetry) fx.Option {
	return fx.Provide(func() Telemetry { return t })
}

// Opener makes each connection in place of [config.Config.Open], if the application provides one.
// The name is empty for the broker of [Module]. It is how package jmsfxtest swaps brokers.
type Opener func(name string, cfg config.Config, opts ...gojms.Option) (*jms.Connection, error)
