package template_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/gojms/gojms/internal/bubble"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

func Example() {
	ctx, conn, done := bubble.Example()
	defer done()

	t := template.New(conn, template.TTL(time.Hour))
	err := t.Send(ctx, jms.Queue("orders"), Order{ID: 1, Item: "tea"}, template.Priority(7))
	if err != nil {
		log.Panic(err)
	}
	order, err := template.Receive[Order](ctx, t, jms.Queue("orders"))
	fmt.Println(order, err)
	// Output: {1 tea} <nil>
}

func ExampleTemplate_SendAsync() {
	ctx, conn, done := bubble.Example()
	defer done()

	t := template.New(conn)
	for n := range 2 {
		err := t.SendAsync(ctx, jms.Queue("numbers"), n, func(err error) { fmt.Println("sent", n, err) })
		if err != nil {
			log.Panic(err)
		}
	}
	fmt.Println("flushed", t.Flush(ctx))
	// Output:
	// sent 0 <nil>
	// sent 1 <nil>
	// flushed <nil>
}

func ExampleTemplate_Browse() {
	ctx, conn, done := bubble.Example()
	defer done()

	t := template.New(conn)
	if err := template.SendBatch(ctx, t, jms.Queue("words"), []string{"one", "two"}); err != nil {
		log.Panic(err)
	}
	for msg, err := range t.Browse(ctx, jms.Queue("words")) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(msg.Text())
	}
	// Output:
	// one <nil>
	// two <nil>
}

func ExampleRequest() {
	ctx, conn, done := bubble.Example()
	defer done()
	c := listener.New(conn)
	listener.HandleRequest(c, jms.Queue("shout"), func(_ context.Context, text string) (string, error) {
		return strings.ToUpper(text), nil
	})
	if err := c.Start(ctx); err != nil {
		log.Panic(err)
	}

	reply, err := template.Request[string](ctx, template.New(conn), jms.Queue("shout"), "hello")
	fmt.Println(reply, err, c.Stop(ctx))
	// Output: HELLO <nil> <nil>
}

func ExampleTemplate_Jobs() {
	ctx, conn, done := bubble.Example()
	defer done()

	t := template.New(conn)
	if err := t.Send(ctx, jms.Queue("chores"), "back up", template.Cron("0 3 * * *")); err != nil {
		log.Panic(err)
	}
	jobs, err := t.Jobs(ctx)
	if err != nil {
		log.Panic(err)
	}
	for _, job := range jobs {
		fmt.Println(job.Destination, job.Schedule.Cron, t.CancelJob(ctx, job.ID))
	}
	// Output: queue://chores 0 3 * * * <nil>
}

func ExampleJSON() {
	_, conn, done := bubble.Example()
	defer done()

	t := template.New(conn, template.WithConverter(template.JSON{
		Types: map[string]any{"com.example.Order": Order{}},
	}))
	msg, err := t.NewMessage(Order{ID: 1, Item: "tea"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(msg.Property("_type"))
	fmt.Println(msg.Text())
	// Output:
	// com.example.Order true
	// {"id":1,"item":"tea"} <nil>
}

func ExampleUse() {
	ctx, conn, done := bubble.Example()
	defer done()

	audit := func(next template.Handler) template.Handler {
		return func(ctx context.Context, call *template.Call) error {
			err := next(ctx, call)
			fmt.Println(len(call.Messages), "to", call.Destination, err)
			return err
		}
	}
	t := template.New(conn, template.Use(audit))
	_ = template.SendBatch(ctx, t, jms.Queue("numbers"), []int{1, 2, 3})
	// Output: 3 to queue://numbers <nil>
}
