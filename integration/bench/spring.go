package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gojms/gojms/integration/peers"
	"github.com/gojms/gojms/integration/servers"
)

// springSchemes gives the scheme that Spring uses against each of ours. It has no STOMP client for JMS.
var springSchemes = map[string]string{"tcp": "tcp", "nio": "nio", "ssl": "ssl", "stomp": "tcp", "stomp+ssl": "ssl"}

func springHeadline(ctx context.Context, s settings) error {
	if strings.HasPrefix(s.transport, "stomp") {
		return againstSpring(ctx, s, retarget(headline, map[string]float64{"send64": 4}, 0))
	}
	return againstSpring(ctx, s, headline)
}

func springWide(ctx context.Context, s settings) error { return againstSpring(ctx, s, wide) }

// againstSpring compares gojms with Spring JMS, in one long-lived JVM, on one ActiveMQ.
func againstSpring(ctx context.Context, s settings, offered []workload) error {
	if springSchemes[s.transport] == "" {
		return fmt.Errorf("there is no transport %q; -h lists them", s.transport)
	}
	ws, err := s.choose(offered)
	if err != nil {
		return err
	}
	secure := func(w workload) bool { return springSchemes[w.transport] == "ssl" }
	broker, err := newReferee(ctx, servers.ActiveMQ{FullJIT: true, TLS: slices.ContainsFunc(ws, secure)}, "tcp")
	if err != nil {
		return err
	}
	defer broker.Close()
	relay, err := startChild()
	if err != nil {
		return err
	}
	defer relay.Close()
	jvm, err := peers.Java("-Xms1g", "-Xmx4g")
	if err != nil {
		return err
	}
	defer jvm.Close()

	spring := func(ctx context.Context, j job) (t times, err error) {
		err = jvm.Call(ctx, "bench", j, &t)
		return t, err
	}
	route := func(ctx context.Context, w workload, scheme string, j *job) (err error) {
		addr := broker.Addr(scheme)
		if w.delayed {
			err = relay.Call(ctx, "relay", childArgs{Address: addr}, &addr)
		}
		if j.URL = scheme + "://" + addr; secure(w) {
			j.Certs = broker.Certificates().Dir
		}
		return err
	}
	return compare(ctx, s, ws, [2]side{
		{name: "gojms", client: gojmsClient(broker), referee: broker, jvm: true, route: func(ctx context.Context, w workload, j *job) error {
			return route(ctx, w, w.transport, j)
		}},
		{name: "Spring", client: spring, referee: broker, jvm: true, route: func(ctx context.Context, w workload, j *job) error {
			return route(ctx, w, springSchemes[w.transport], j)
		}},
	})
}
