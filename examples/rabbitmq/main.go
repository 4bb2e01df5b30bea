// Command rabbitmq routes the same three log lines through a fanout, a direct and a topic exchange.
//
//	go run ./examples/rabbitmq -url amqp://guest:guest@127.0.0.1:5672
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
	"github.com/gojms/gojms/template"
)

func main() {
	url := flag.String("url", "", "a RabbitMQ, such as amqp://guest:guest@127.0.0.1:5672")
	flag.Parse()
	if *url == "" {
		log.Fatal("this example needs a RabbitMQ: give its -url")
	}
	if err := run(*url); err != nil {
		log.Fatal(err)
	}
}

func run(url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := gojms.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	return errors.Join(
		route(ctx, conn, rabbitmq.Fanout, ""),
		route(ctx, conn, rabbitmq.Direct, "billing.error"),
		route(ctx, conn, rabbitmq.Topic, "*.error"))
}

// route binds a queue to a new exchange, sends to the exchange, and prints what reaches the queue.
func route(ctx context.Context, conn *jms.Connection, kind rabbitmq.ExchangeKind, binding string) (err error) {
	exchange, queue := "example.logs."+string(kind), "example.alerts."+string(kind)
	for _, cmd := range []jms.Command{
		&rabbitmq.DeclareExchange{Name: exchange, Kind: kind},
		&rabbitmq.DeclareQueue{Name: queue},
		&rabbitmq.Bind{Queue: queue, Exchange: exchange, Key: binding},
	} {
		if err := conn.Exec(ctx, cmd); err != nil {
			return err
		}
	}
	defer func() {
		err = errors.Join(err,
			conn.Exec(ctx, &rabbitmq.DeleteQueue{Name: queue}),
			conn.Exec(ctx, &rabbitmq.DeleteExchange{Name: exchange}))
	}()

	t := template.New(conn)
	for _, line := range []struct{ key, text string }{
		{"billing.error", "card declined"},
		{"billing.info", "invoice sent"},
		{"shipping.error", "parcel lost"},
	} {
		if err := t.Send(ctx, rabbitmq.Exchange(exchange, line.key), line.text); err != nil {
			return err
		}
	}

	counts := &rabbitmq.InspectQueue{Name: queue}
	if err := conn.Exec(ctx, counts); err != nil {
		return err
	}
	fmt.Printf("%s exchange, binding %q:\n", kind, binding)
	for range counts.Ready {
		text, err := template.Receive[string](ctx, t, jms.Queue(queue))
		if err != nil {
			return err
		}
		fmt.Println("  " + text)
	}
	return nil
}
