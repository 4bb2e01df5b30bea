package jmsfx_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"go.uber.org/fx"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

type Store struct{}

func NewStore(lc fx.Lifecycle) *Store {
	lc.Append(fx.StartStopHook(func() { fmt.Println("store opened") }, func() { fmt.Println("store closed") }))
	return new(Store)
}

func (*Store) Save(_ context.Context, order string) error {
	fmt.Println("saved", order)
	return nil
}

func Example() {
	broker := brokerWith("tea")
	defer func() { _ = broker.Stop() }()
	url := broker.URL()

	app := fx.New(
		jmsfx.Module,
		fx.Supply(config.Config{BrokerURL: url}),
		fx.Provide(NewStore),
		fx.Invoke(func(c *listener.Container, s *Store) {
			listener.Handle(c, jms.Queue("orders"), s.Save)
		}),
		fx.NopLogger,
	)

	runUntilDrained(app, broker)
	// Output:
	// store opened
	// saved tea
	// store closed
}

func ExampleNamed() {
	shop, audit := brokerWith("tea"), brokerWith()
	defer func() { _ = shop.Stop() }()
	defer func() { _ = audit.Stop() }()

	type inputs struct {
		fx.In
		Shop  *listener.Container
		Audit *template.Template `name:"audit"`
	}
	app := fx.New(
		jmsfx.Module,
		jmsfx.Named("audit"),
		fx.Supply(config.Config{BrokerURL: shop.URL()}),
		fx.Supply(fx.Annotated{Name: "audit", Target: config.Config{BrokerURL: audit.URL()}}),
		fx.Invoke(func(in inputs) {
			listener.Handle(in.Shop, jms.Queue("orders"), func(ctx context.Context, order string) error {
				return in.Audit.Send(ctx, jms.Queue("trail"), order)
			})
		}),
		fx.NopLogger,
	)

	runUntilDrained(app, shop)
	fmt.Println(shop.Depth(jms.Queue("trail")), audit.Depth(jms.Queue("trail")))
	// Output: 0 1
}

func brokerWith(waiting ...string) *mqtest.Broker {
	broker, err := mqtest.New(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, order := range waiting {
		if err := broker.Publish(orders, jms.NewTextMessage(order)); err != nil {
			log.Panic(err)
		}
	}
	return broker
}

// runUntilDrained stands in for app.Run, which waits for a signal.
func runUntilDrained(app *fx.App, broker *mqtest.Broker) {
	ctx := context.Background()
	if err := app.Start(ctx); err != nil {
		log.Panic(err)
	}
	if err := errors.Join(broker.WaitDepth(ctx, orders, 0), app.Stop(ctx)); err != nil {
		log.Panic(err)
	}
}
