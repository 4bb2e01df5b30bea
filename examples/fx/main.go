// Fx is a whole service: it takes orders over HTTP, queues them, ships them in a listener and reports
// its health. It reads application.yml, and starts a broker of its own unless that file or
// SPRING_ACTIVEMQ_BROKER_URL names one.
//
//	go run ./examples/fx
//	curl -d '{"id":"a1","item":"tea"}' http://127.0.0.1:8080/orders
//	curl http://127.0.0.1:8080/shipments/a1
//	curl http://127.0.0.1:8080/health
package main

import (
	"context"
	"embed"
	"flag"
	"log/slog"
	"os"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/mqtest"
)

//go:embed application.yml
var files embed.FS

func main() {
	address := flag.String("http", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()
	fx.New(
		service(*address, os.Environ()),
		fx.Decorate(orEmbeddedBroker),
		fx.WithLogger(errorsOnly),
	).Run()
}

// service is all that the program and its test have in common.
func service(address string, environ []string) fx.Option {
	return fx.Options(
		jmsfx.Module,
		fx.Provide(func() (config.Config, error) {
			return config.Loader{FS: files, Environ: environ}.Load("application.yml")
		}),
		shipping,
		web(address),
	)
}

// orEmbeddedBroker lets the example run with nothing installed. A real service leaves it out.
func orEmbeddedBroker(lc fx.Lifecycle, cfg config.Config) (config.Config, error) {
	if cfg.BrokerURL != "" {
		return cfg, nil
	}
	broker, err := mqtest.New(context.Background())
	if err != nil {
		return cfg, err
	}
	lc.Append(fx.StopHook(broker.Stop))
	cfg.BrokerURL = broker.URL()
	slog.Info("no broker is configured, so one is embedded", "url", cfg.BrokerURL)
	return cfg, nil
}

func errorsOnly() fxevent.Logger {
	logger := &fxevent.SlogLogger{Logger: slog.Default()}
	logger.UseLogLevel(slog.LevelDebug)
	return logger
}
