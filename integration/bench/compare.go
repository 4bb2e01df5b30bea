package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/gojms/gojms/jms"
)

// A side is one of the two things compared: a client on a broker.
type side struct {
	name   string
	client client
	// route, if not nil, points a job elsewhere than at the referee's URL.
	route func(context.Context, workload, *job) error
	// referee fills and counts the queues of this side's broker, outside the measured time.
	referee referee
	// jvm marks a side whose client or broker runs on one, and so needs the whole warm-up.
	jvm bool
}

// A sample is the result of one round.
type sample struct {
	times
	count int
}

func (s sample) rate() float64 { return float64(s.count) / s.Wall.Seconds() }

func (s sample) cpuPerMessage() float64 { return micros(s.CPU) / float64(s.count) }

func (s sample) p99() float64 { return micros(s.P99) }

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// compare warms both sides on every workload, then measures and prints each in turn.
func compare(ctx context.Context, s settings, ws []workload, sides [2]side) error {
	counts := make([][2]int, len(ws))
	for i, w := range ws {
		log.Print("warming up: ", w.title)
		for j, sd := range sides {
			var err error
			if counts[i][j], err = sd.warmUp(ctx, s, w); err != nil {
				return err
			}
		}
	}

	printHeading(s, sides[0].name, sides[1].name)
	results := make([]result, len(ws))
	for i, w := range ws {
		var samples [2][]sample
		for round := range s.rounds {
			for _, j := range []int{round % 2, 1 - round%2} { // neither side is always first
				got, err := sides[j].round(ctx, s, w, counts[i][j])
				if err != nil {
					return err
				}
				samples[j], counts[i][j] = append(samples[j], got), s.countAt(w, got.rate()) // the broker has warmed up since
			}
		}
		results[i] = summarise(w, samples)
		results[i].print()
	}
	if s.svg == "" {
		return nil
	}
	return writeChart(s.svg, results, [2]string{sides[0].name, sides[1].name})
}

// countAt returns how many messages fill a round at that rate. At 0 it returns the least.
func (s settings) countAt(w workload, rate float64) int {
	const leastBytes, mostBytes = 1 << 20, 512 << 20
	return max(w.workers, min(200, leastBytes/w.size), min(mostBytes/w.size, int(rate*s.duration.Seconds())))
}

// warmUp runs a workload until the side is warm, and returns the number of messages for a round.
// A JVM goes on for up to twice the time while compiling takes over a tenth of its CPU.
func (sd side) warmUp(ctx context.Context, s settings, w workload) (count int, err error) {
	enough := s.warmup
	if !sd.jvm {
		enough /= 4
	}
	count = s.countAt(w, 0)
	for spent := time.Duration(0); ; {
		got, err := sd.round(ctx, s, w, count)
		if err != nil {
			return 0, err
		}
		count = s.countAt(w, got.rate())
		if spent += got.Wall; spent >= 2*enough || spent >= enough && got.JIT <= got.CPU/10 {
			return count, nil
		}
	}
}

// round runs a workload once, and leaves its queues empty.
func (sd side) round(ctx context.Context, s settings, w workload, count int) (_ sample, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s, %s: %w", w.name, sd.name, err)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute+10*s.duration)
	defer cancel()

	j := w.job(count)
	if j.URL = sd.referee.url; sd.route != nil {
		if err := sd.route(ctx, w, &j); err != nil {
			return sample{}, err
		}
	}
	if w.needsBacklog() {
		if err := sd.referee.fill(ctx, jms.Queue(j.In), j.Body, count); err != nil {
			return sample{}, err
		}
	}

	runtime.GC()
	t, err := sd.client(ctx, j)
	if err != nil {
		return sample{}, err
	}

	got := sample{t, count}
	if s.verbose {
		log.Printf("%-10s %-9s %7d messages in %.2f s: %7.0f/s, %6.1f µs CPU each, p99 %.0f µs, JIT %s",
			w.name, sd.name, count, t.Wall.Seconds(), got.rate(), got.cpuPerMessage(), got.p99(), t.JIT)
	}
	if w.fillsOut() {
		if err := sd.referee.expect(ctx, queues(j.Out...), count); err != nil {
			return sample{}, err
		}
	}
	return got, sd.referee.expect(ctx, queues(j.In), 0)
}
