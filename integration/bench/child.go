package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/gojms/gojms/integration/peers"
)

// startChild runs this program again, for work whose CPU or memory must not count as this process's.
func startChild() (*peers.Peer, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return peers.Command(self, childArgument)
}

const childArgument = "child"

type childArgs struct {
	Address string // a broker's host:port, or its URL
	Queue   string
	Count   int
	Work    time.Duration // how long a handler takes
}

// serveParent speaks the protocol of package peers until its input ends, even in mid-call.
func serveParent(ctx context.Context) {
	requests, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r struct {
			Op   string
			Args childArgs
		}
		if requests.Decode(&r) != nil {
			return
		}
		go func() {
			var answer struct {
				Result any
				Error  string
			}
			var err error
			switch r.Op {
			case "relay":
				answer.Result, err = startRelay(r.Args.Address)
			case "consume":
				answer.Result, err = consume(ctx, r.Args)
			default:
				err = fmt.Errorf("no operation %q", r.Op)
			}
			if err != nil {
				answer.Error = err.Error()
			}
			_ = answers.Encode(answer) // it fails only if the parent has gone
		}()
	}
}
