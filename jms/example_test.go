package jms_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// connect starts a broker, and returns a connection to it and a function that ends both.
func connect(ctx context.Context) (*jms.Connection, func()) {
	broker, err := mqtest.New(ctx)
	check(err)
	conn, err := gojms.Connect(ctx, broker.URL())
	check(err)
	return conn, func() { check(errors.Join(conn.Close(ctx), broker.Stop())) }
}

func Example() {
	ctx := context.Background()
	conn, done := connect(ctx)
	defer done()

	msg := jms.NewTextMessage("two pizzas")
	check(msg.SetProperty("region", "eu"))
	check(conn.Send(ctx, jms.Queue("orders"), msg))

	session, err := conn.NewSession(jms.ClientAck)
	check(err)
	consumer, err := session.NewConsumer(ctx, jms.Queue("orders"), jms.ConsumerConfig{Selector: "region = 'eu'"})
	check(err)
	msg, err = consumer.Receive(ctx)
	check(err)
	fmt.Println(msg.Text())
	check(msg.Ack(ctx))
	// Output: two pizzas <nil>
}

func ExampleSession_Rollback() {
	ctx := context.Background()
	conn, done := connect(ctx)
	defer done()
	check(conn.Send(ctx, jms.Queue("orders"), jms.NewTextMessage("two pizzas")))

	session, err := conn.NewSession(jms.Transacted)
	check(err)
	consumer, err := session.NewConsumer(ctx, jms.Queue("orders"), jms.ConsumerConfig{
		Redelivery: jms.RedeliveryPolicy{Delay: jms.NoDelay},
	})
	check(err)
	for _, end := range []func(context.Context) error{session.Rollback, session.Commit} {
		msg, err := consumer.Receive(ctx)
		check(err)
		fmt.Println("delivery", msg.DeliveryCount())
		check(session.Send(ctx, jms.Queue("kitchen"), msg))
		check(end(ctx))
	}

	for msg, err := range conn.Browse(ctx, jms.Queue("kitchen"), "") {
		check(err)
		fmt.Println(msg.Text())
	}
	// Output:
	// delivery 1
	// delivery 2
	// two pizzas <nil>
}

func ExampleConnection_Send() {
	ctx := context.Background()
	conn, done := connect(ctx)
	done()

	switch err := conn.Send(ctx, jms.Queue("orders"), jms.NewTextMessage("two pizzas")); {
	case err == nil:
		fmt.Println("the broker has it")
	case errors.Is(err, jms.ErrOutcomeUnknown):
		fmt.Println("the broker may have it, so sending it again may duplicate it")
	default: // jms.ErrNotSent or jms.ErrRefused
		fmt.Println(err)
	}
	// Output: send to queue://orders: not sent: the connection is closed
}

func ExampleRedeliveryPolicy_DelayAfter() {
	policy := jms.RedeliveryPolicy{Multiplier: 2}
	fmt.Println(policy.DelayAfter(1), policy.DelayAfter(2), policy.DelayAfter(3))
	// Output: 1s 2s 4s
}
