package failover_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/jms"
)

// unreachable is a transport whose broker is down.
type unreachable struct{}

func (unreachable) Dial(context.Context, jms.Hello) (jms.Link, error) {
	return nil, errors.New("no route")
}

func ExampleNew() {
	transport, err := failover.New([]failover.Member{
		{Address: "east", Transport: unreachable{}},
		{Address: "west", Transport: unreachable{}},
	}, failover.Config{InitialDelay: time.Millisecond, StartupAttempts: 3})
	if err != nil {
		fmt.Println(err)
		return
	}
	conn, err := jms.NewConnection(transport, jms.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	ctx := context.Background()
	defer conn.Close(ctx)

	fmt.Println(conn.Connect(ctx))
	// Output: not connected to the broker: gave up after 3 attempts: east: no route; west: no route
}
