// Scheduled has the broker deliver a message late, another three times and a third every night,
// and then cancels that one. ActiveMQ needs schedulerSupport="true", and RabbitMQ can only delay.
//
//	go run ./examples/scheduled [-url tcp://127.0.0.1:61616]
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

var reminders = jms.Queue("example.reminders")

func main() { demo.Main(run) }

func run(ctx context.Context, url string, out io.Writer) error {
	conn, err := gojms.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	t := template.New(conn)
	show := func(n int) error {
		for range n {
			text, err := template.Receive[string](ctx, t, reminders)
			if err != nil {
				return err
			}
			fmt.Fprintln(out, "received:", text)
		}
		return nil
	}

	if err := t.Send(ctx, reminders, "sent first, with a delay", template.Delay(time.Second)); err != nil {
		return err
	}
	if err := t.Send(ctx, reminders, "sent second"); err != nil {
		return err
	}
	if err := show(2); err != nil {
		return err
	}

	err = t.Send(ctx, reminders, "tick", template.Period(100*time.Millisecond), template.Repeat(2))
	if errors.Is(err, jms.ErrUnsupported) {
		fmt.Fprintln(out, "this broker cannot repeat a message")
		return nil
	} else if err != nil {
		return err
	}
	if err := show(3); err != nil {
		return err
	}

	if err := t.Send(ctx, reminders, "back up", template.Cron("0 3 * * *")); err != nil {
		return err
	}
	jobs, err := t.Jobs(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if job.Destination != reminders || job.Schedule.Cron == "" {
			continue // the list is of the whole broker
		}
		if err := t.CancelJob(ctx, job.ID); err != nil {
			return err
		}
		fmt.Fprintf(out, "cancelled the job that was to run at %q\n", job.Schedule.Cron)
	}
	return nil
}
