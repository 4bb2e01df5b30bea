// Package demo gives the examples a broker: the one that -url names, or else one in this process.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/gojms/gojms/mqtest"
)

// Example is a program that uses the broker at url, and writes what happens to out.
type Example func(ctx context.Context, url string, out io.Writer) error

// Main parses the flags, runs example and exits with status 1 if it fails.
func Main(example Example) {
	url := flag.String("url", "", "the broker, such as tcp://127.0.0.1:61616 (default: an embedded one)")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := Run(ctx, *url, os.Stdout, example)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// Run runs example for a minute at most, on an embedded broker if url is empty.
func Run(ctx context.Context, url string, out io.Writer, example Example) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if url != "" {
		return example(ctx, url, out)
	}
	broker, err := mqtest.New(ctx)
	if err != nil {
		return err
	}
	return errors.Join(example(ctx, broker.URL(), out), broker.Stop())
}

// Collect returns the next n values of ch, unless ctx ends first.
func Collect[T any](ctx context.Context, ch <-chan T, n int) ([]T, error) {
	values := make([]T, 0, n)
	for len(values) < n {
		select {
		case v := <-ch:
			values = append(values, v)
		case <-ctx.Done():
			return nil, fmt.Errorf("got %d of %d results: %w", len(values), n, ctx.Err())
		}
	}
	return values, nil
}
