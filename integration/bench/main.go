// Bench measures gojms against another client, or mqtest against ActiveMQ, in alternating rounds,
// and prints the medians. It starts its own brokers, and checks after each round that exactly the
// messages sent have arrived.
//
//	go run ./bench                      every workload against Spring JMS
//	go run ./bench -quick               the same, with less precision
//	go run ./bench -svg chart.svg       the same, with a chart
//	go run ./bench -mode wide           other sizes, values, destinations and links, against Spring
//	go run ./bench -mode prefetch       a consumer's peak memory, and four processes on one backlog
//	go run ./bench -transport stomp     gojms over STOMP against Spring over OpenWire
//	go run ./bench -mode amqp           against a program straight on amqp091-go, on RabbitMQ
//	go run ./bench -mode mqtest         mqtest in memory against ActiveMQ, with the same client
//	go run ./bench -mode mqtest-disk    the same with a data folder
//	go run ./bench -mode mqtest-scale   mqtest's start, and its cost with more messages and connections
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"time"
)

type settings struct {
	mode        string
	transport   string
	workloads   string
	rounds      int
	duration    time.Duration
	warmup      time.Duration
	size        int
	depth       int
	connections int
	svg         string
	cpuProfile  string
	verbose     bool
}

var modes = map[string]func(context.Context, settings) error{
	"spring":       springHeadline,
	"wide":         springWide,
	"prefetch":     prefetch,
	"amqp":         againstAMQP091,
	"mqtest":       mqtestInMemory,
	"mqtest-disk":  mqtestOnDisk,
	"mqtest-scale": mqtestScale,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		serveParent(context.Background())
		return
	}
	if err := run(parseFlags()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() (s settings) {
	flag.StringVar(&s.mode, "mode", "spring", "spring, wide, prefetch, amqp, mqtest, mqtest-disk or mqtest-scale")
	flag.StringVar(&s.transport, "transport", "tcp", "the scheme that gojms uses against Spring: tcp, nio, ssl, stomp or stomp+ssl")
	flag.StringVar(&s.workloads, "workloads", "", "the `names` of some workloads, such as send64,drain (default all that the mode has)")
	flag.IntVar(&s.rounds, "rounds", 5, "rounds for each side of each workload")
	flag.DurationVar(&s.duration, "duration", 1500*time.Millisecond, "about how long a round lasts")
	flag.DurationVar(&s.warmup, "warmup", 4*time.Second, "the least that a JVM runs each workload before it is measured")
	flag.IntVar(&s.size, "size", 1024, "bytes in a body")
	flag.IntVar(&s.depth, "depth", 1_000_000, "messages in the longest queue of prefetch and mqtest-scale")
	flag.IntVar(&s.connections, "connections", 1000, "the larger number of connections in mqtest-scale")
	flag.StringVar(&s.svg, "svg", "", "write the table as a bar chart to `file`")
	flag.StringVar(&s.cpuProfile, "cpuprofile", "", "write a CPU profile to `file`; pprof -tagfocus measured=gojms shows the timed parts")
	flag.BoolVar(&s.verbose, "v", false, "print every round")
	flag.BoolFunc("quick", "stands for -rounds 3 -duration 400ms -warmup 1s", func(string) error {
		s.rounds, s.duration, s.warmup = 3, 400*time.Millisecond, time.Second
		return nil
	})
	flag.Parse()
	return s
}

func run(s settings) error {
	mode, ok := modes[s.mode]
	switch {
	case !ok:
		return fmt.Errorf("there is no mode %q; -h lists them", s.mode)
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case s.rounds < 1 || s.size < 1 || s.depth < 10 || s.connections < 10:
		return errors.New("-rounds and -size must be at least 1, and -depth and -connections at least 10")
	case s.transport != "tcp" && s.mode != "spring" && (s.mode != "prefetch" || s.transport != "stomp"):
		return errors.New("-transport applies only to -mode spring, and as stomp to -mode prefetch")
	case (s.svg != "" || s.workloads != "") && (s.mode == "prefetch" || s.mode == "mqtest-scale"):
		return fmt.Errorf("-svg and -workloads do not apply to -mode %s", s.mode)
	}

	if s.cpuProfile != "" {
		file, err := os.Create(s.cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return mode(ctx, s)
}
