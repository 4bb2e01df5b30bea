package main

import (
	"context"
	"errors"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/gojms/gojms/integration/servers"
)

// amqpWindow is how many confirms or acks the plain program leaves outstanding.
const amqpWindow = 1000

// againstAMQP091 compares gojms on RabbitMQ with a program written straight on the library beneath it.
func againstAMQP091(ctx context.Context, s settings) error {
	ws, err := s.choose(slices.DeleteFunc(retarget(headline, nil, 0.9), func(w workload) bool {
		return w.kind != send && w.kind != async && w.kind != drain
	}))
	if err != nil {
		return err
	}
	broker, err := newReferee(ctx, servers.RabbitMQ{}, "amqp")
	if err != nil {
		return err
	}
	defer broker.Close()
	return compare(ctx, s, ws, [2]side{
		{name: "gojms", client: gojmsClient(broker), referee: broker},
		{name: "amqp091", client: labelled("amqp091", amqpClient), referee: broker},
	})
}

func amqpClient(ctx context.Context, j job) (times, error) {
	conn, err := amqp.Dial(j.URL)
	if err != nil {
		return times{}, err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return times{}, err
	}
	if err := errors.Join(channel.Confirm(false), channel.Qos(amqpWindow, 0, false)); err != nil {
		return times{}, err
	}
	a := amqpTrial{newTrial(j), channel}
	return a.measure(ctx, map[kind]func(context.Context) error{send: a.send, async: a.async, drain: a.drain}[j.Kind])
}

type amqpTrial struct {
	*trial
	channel *amqp.Channel
}

func (a amqpTrial) publish() (*amqp.DeferredConfirmation, error) {
	return a.channel.PublishWithDeferredConfirm("", a.Out[0], true, false, amqp.Publishing{
		DeliveryMode: amqp.Persistent, Body: a.Body,
		Priority: 4, // as in JMS, so that the referee's marker does not overtake
	})
}

func confirmed(ctx context.Context, confirm *amqp.DeferredConfirmation) error {
	ok, err := confirm.WaitContext(ctx)
	if err == nil && !ok {
		return errors.New("the broker refused a message")
	}
	return err
}

func (a amqpTrial) send(ctx context.Context) error {
	return a.inParallel(ctx, func(ctx context.Context, _ int) error {
		confirm, err := a.publish()
		if err != nil {
			return err
		}
		return confirmed(ctx, confirm)
	})
}

func (a amqpTrial) async(ctx context.Context) error {
	window := make(chan *amqp.DeferredConfirmation, amqpWindow)
	defer close(window)
	go func() {
		for confirm := range window {
			a.pending.done(confirmed(ctx, confirm))
		}
	}()
	for range a.Count {
		confirm, err := a.publish()
		if err != nil {
			return err
		}
		window <- confirm
	}
	return a.pending.wait(ctx)
}

func (a amqpTrial) drain(ctx context.Context) error {
	const tag = "bench"
	deliveries, err := a.channel.Consume(a.In, tag, false, false, false, false, nil)
	if err != nil {
		return err
	}
	for range a.Workers {
		go func() {
			for d := range deliveries {
				a.pending.done(errors.Join(sameLength(len(d.Body), len(a.Body)), d.Ack(false)))
			}
		}()
	}
	return errors.Join(a.pending.wait(ctx), a.channel.Cancel(tag, false))
}
