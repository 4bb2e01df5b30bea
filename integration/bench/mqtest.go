package main

import (
	"context"

	"github.com/gojms/gojms/integration/servers"
)

func mqtestInMemory(ctx context.Context, s settings) error {
	return againstActiveMQ(ctx, s, servers.MQTest{}, retarget(headline, nil, 2))
}

func mqtestOnDisk(ctx context.Context, s settings) error {
	return againstActiveMQ(ctx, s, servers.MQTest{Disk: true}, retarget(headline, map[string]float64{"send64": 1}, 0))
}

// againstActiveMQ runs gojms on mqtest and on ActiveMQ with KahaDB, each in its own process.
func againstActiveMQ(ctx context.Context, s settings, spec servers.MQTest, offered []workload) error {
	ws, err := s.choose(offered)
	if err != nil {
		return err
	}
	ours, err := newReferee(ctx, spec, "tcp")
	if err != nil {
		return err
	}
	defer ours.Close()
	theirs, err := newReferee(ctx, servers.ActiveMQ{FullJIT: true}, "tcp")
	if err != nil {
		return err
	}
	defer theirs.Close()
	return compare(ctx, s, ws, [2]side{
		{name: "mqtest", client: gojmsClient(ours), referee: ours},
		{name: "ActiveMQ", client: gojmsClient(theirs), referee: theirs, jvm: true},
	})
}
