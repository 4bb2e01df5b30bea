// Workqueue shares a queue of tasks between two consumers, as two processes would. The tasks of one
// group are done in order; groups are done side by side.
//
//	go run ./examples/workqueue [-url tcp://127.0.0.1:61616]
package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// Task is one step of the work on a document.
type Task struct {
	Document string `json:"document"`
	Step     string `json:"step"`
}

var queue = jms.Queue("example.tasks")

func main() { demo.Main(run) }

func run(ctx context.Context, url string, out io.Writer) error {
	conn, err := gojms.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	caps, err := conn.Capabilities(ctx)
	if err != nil {
		return err
	}

	documents, steps := []string{"a.pdf", "b.pdf", "c.pdf"}, []string{"fetch", "scan", "index"}
	done := make(chan Task, len(documents)*len(steps))
	work := func(_ context.Context, task Task) error {
		done <- task
		return nil
	}
	c := listener.New(conn)
	if caps.Groups {
		listener.Handle(c, queue, work, listener.Concurrency(1, 4))
		listener.Handle(c, queue, work, listener.Concurrency(1, 4))
	} else { // without groups, only a lone worker keeps order
		listener.Handle(c, queue, work)
	}
	defer c.Stop(ctx) //nolint:errcheck // for an early return
	if err := c.Start(ctx); err != nil {
		return err
	}

	t := template.New(conn)
	for _, step := range steps {
		for _, document := range documents {
			var opts []template.SendOption
			if caps.Groups {
				opts = append(opts, template.Group(document))
			}
			if err := t.SendAsync(ctx, queue, Task{document, step}, nil, opts...); err != nil {
				return err
			}
		}
	}
	if err := t.Flush(ctx); err != nil { // reports any of them that failed
		return err
	}

	tasks, err := demo.Collect(ctx, done, cap(done))
	if err != nil {
		return err
	}
	history := map[string][]string{}
	for _, task := range tasks {
		history[task.Document] = append(history[task.Document], task.Step)
	}
	for _, document := range slices.Sorted(maps.Keys(history)) {
		fmt.Fprintln(out, document, history[document])
	}
	return c.Stop(ctx)
}
