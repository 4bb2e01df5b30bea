package jmsfxtest_test

import (
	"context"
	"fmt"
	"log"

	"go.uber.org/fx"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx"
	"github.com/gojms/gojms/jmsfx/jmsfxtest"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func Example() {
	t := new(test)
	defer func() { t.end() }()
	service := fx.Options(
		jmsfx.Module,
		fx.Supply(config.Config{BrokerURL: "failover:(ssl://mq1.invalid:61617,ssl://mq2.invalid:61617)"}),
		fx.Invoke(func(lc fx.Lifecycle, tpl *template.Template) {
			lc.Append(fx.StartHook(func(ctx context.Context) error { return tpl.Send(ctx, jms.Queue("events"), "started") }))
		}),
	)

	var broker *mqtest.Broker
	app := fx.New(service, jmsfxtest.Module(t), fx.Populate(&broker), fx.NopLogger)
	if err := app.Start(t.Context()); err != nil {
		t.Fatalf("%v", err)
	}
	defer func() { _ = app.Stop(t.Context()) }()
	fmt.Println(broker.Peek(jms.Queue("events"), 1)[0].Text())
	// Output: started <nil>
}

// test stands in for the *testing.T that an example lacks.
type test struct{ end func() }

func (t *test) Cleanup(f func())                { t.end = f }
func (*test) Helper()                           {}
func (*test) Context() context.Context          { return context.Background() }
func (*test) Errorf(format string, args ...any) { log.Panicf(format, args...) }
func (*test) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
