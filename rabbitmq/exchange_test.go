package rabbitmq_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

func ExampleExchange() {
	fmt.Println(rabbitmq.Exchange("logs", "billing.error"))
	fmt.Println(rabbitmq.Route{Exchange: "jobs", Key: "resize", Mandatory: true}.Destination())
	// Output:
	// exchange://logs/billing.error
	// exchange://jobs?mandatory/resize
}

func ExampleRouteOf() {
	d, _ := jms.ParseDestination("exchange://logs/billing.error")
	route, ok := rabbitmq.RouteOf(d)
	fmt.Println(route.Exchange, route.Key, ok)
	_, ok = rabbitmq.RouteOf(jms.Queue("orders"))
	fmt.Println(ok)
	// Output:
	// logs billing.error true
	// false
}

func FuzzARouteSurvivesBeingADestination(f *testing.F) {
	f.Add("", "", false)
	f.Add("a/b%2F?mandatory", "c/d?e,*", false)
	f.Add("%", "?mandatory", true)
	f.Fuzz(func(t *testing.T, exchange, key string, mandatory bool) {
		want := rabbitmq.Route{Exchange: exchange, Key: key, Mandatory: mandatory}
		got, ok := rabbitmq.RouteOf(want.Destination())
		require.True(t, ok)
		require.Equal(t, want, got)
	})
}
