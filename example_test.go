package gojms_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func startBroker(opts ...mqtest.Option) *mqtest.Broker {
	broker, err := mqtest.New(context.Background(), opts...)
	if err != nil {
		log.Fatal(err)
	}
	return broker
}

func ExampleConnect() {
	broker := startBroker()
	defer broker.Stop() //nolint:errcheck // only a data folder can fail

	ctx := context.Background()
	conn, err := gojms.Connect(ctx, "failover:("+broker.URL()+")?timeout=5000")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer conn.Close(ctx)

	err = conn.Send(ctx, jms.Queue("orders"), jms.NewTextMessage("2 apples"))
	fmt.Println(conn.Status().State, err)
	// Output: connected <nil>
}

func ExampleOpen() {
	_, err := gojms.Open("tcp://localhost:61616?jms.prefetchPolicy.queuePrefech=1")
	fmt.Println(err)
	// Output: broker URL: unknown option "jms.prefetchPolicy.queuePrefech"; did you mean "jms.prefetchPolicy.queuePrefetch"?
}

func ExampleWithCredentials() {
	broker := startBroker(mqtest.WithLogin("shop", "s3cret"))
	defer broker.Stop() //nolint:errcheck // only a data folder can fail

	_, err := gojms.Connect(context.Background(), broker.URL(), gojms.WithCredentials("shop", "guess"))
	fmt.Println(errors.Is(err, jms.ErrAuthentication))
	// Output: true
}

func ExampleWithWatcher() {
	broker := startBroker()
	defer broker.Stop() //nolint:errcheck // only a data folder can fail

	ctx := context.Background()
	events := make(chan jms.EventKind, 10)
	conn, err := gojms.Connect(ctx, broker.URL(),
		gojms.WithWatcher(func(e jms.Event) { events <- e.Kind }),
		gojms.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer conn.Close(ctx)

	broker.CutLinks()
	fmt.Println(<-events, <-events, <-events)
	// Output: connected interrupted resumed
}
