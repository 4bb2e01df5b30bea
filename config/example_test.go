package config_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/mqtest"
	"github.com/gojms/gojms/template"
)

func ExampleLoad() {
	cfg, err := config.Load("testdata/application.yml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cfg.ClientID, cfg.SendTimeout, cfg.DefaultDestination())
	fmt.Println("no meaning here:", cfg.Ignored)
	// Output:
	// orders-1 5s queue://commandes.reçues
	// no meaning here: [spring.activemq.pool.enabled]
}

func ExampleLoader() {
	_, err := config.Loader{Environ: []string{"SPRING_ACTIVEMQ_BROKER_URI=tcp://mq:61616"}}.Load()
	fmt.Println(err)
	// Output:
	// config: environment: SPRING_ACTIVEMQ_BROKER_URI: unknown key; did you mean spring.activemq.broker-url?
}

func ExampleConfig_Connect() {
	ctx := context.Background()
	broker, err := mqtest.New(ctx)
	if err != nil {
		panic(err)
	}
	defer broker.Stop() //nolint:errcheck // it has no data folder

	cfg := config.Config{BrokerURL: broker.URL(), Template: config.Template{Priority: new(7)}}
	conn, err := cfg.Connect(ctx)
	if err != nil {
		panic(err)
	}
	defer conn.Close(ctx)

	orders := cfg.Destination("orders")
	if err := template.New(conn, cfg.TemplateOptions()...).Send(ctx, orders, "hello"); err != nil {
		panic(err)
	}
	fmt.Println("priority", broker.Peek(orders, 1)[0].Priority())
	// Output: priority 7
}
