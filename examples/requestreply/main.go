// Requestreply asks a service for quotes, and waits for each answer.
//
//	go run ./examples/requestreply [-url tcp://127.0.0.1:61616]
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// Enquiry is a request.
type Enquiry struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

// Quote is a reply. A refusal is part of it, since a handler's error would mean "try again".
type Quote struct {
	Cents   int    `json:"cents"`
	Refusal string `json:"refusal,omitempty"`
}

var (
	enquiries = jms.Queue("example.enquiries")
	prices    = map[string]int{"tea": 350, "rye": 220}
)

func quote(_ context.Context, e Enquiry) (Quote, error) {
	price, ok := prices[e.Item]
	if !ok {
		return Quote{Refusal: "not sold here"}, nil
	}
	return Quote{Cents: price * e.Quantity}, nil
}

func main() { demo.Main(run) }

func run(ctx context.Context, url string, out io.Writer) error {
	conn, err := gojms.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	c := listener.New(conn)
	listener.HandleRequest(c, enquiries, quote, listener.Concurrency(1, 8))
	defer c.Stop(ctx) //nolint:errcheck // for an early return
	if err := c.Start(ctx); err != nil {
		return err
	}

	t := template.New(conn)
	for _, e := range []Enquiry{{"tea", 2}, {"rye", 5}, {"saffron", 1}} {
		q, err := template.Request[Quote](ctx, t, enquiries, e)
		switch {
		case err != nil:
			return err
		case q.Refusal != "":
			fmt.Fprintf(out, "%d x %s: %s\n", e.Quantity, e.Item, q.Refusal)
		default:
			fmt.Fprintf(out, "%d x %s: %d cents\n", e.Quantity, e.Item, q.Cents)
		}
	}
	return c.Stop(ctx)
}
