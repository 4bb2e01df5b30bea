package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/console"
	"github.com/gojms/gojms/mqtest"
)

func newBrokerCommand() *cobra.Command {
	var f brokerFlags
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run a broker for tests and development",
		Long: `Run a broker that behaves as ActiveMQ Classic does, until it is interrupted. It serves OpenWire and
STOMP on one port, with the scheduler on, and prints its URL once clients can connect.

It is for tests and development. Use a real broker in production.`,
		Example: `  gojms broker
  gojms broker --listen 127.0.0.1:0 --console 127.0.0.1:8161
  gojms broker --data ./queues --prioritized 'urgent.>'
  GOJMS_PASSWORD=secret gojms broker --login admin --tls-cert server.pem --tls-key server.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := f.settings()
			if err != nil {
				return codedError{exitUsage, err}
			}
			ctx := cmd.Context()
			s.console.Logger = newLogger(cmd)
			err = runBroker(ctx, s, cmd.OutOrStdout())
			if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
				return nil
			}
			return err
		},
	}
	f.register(cmd)
	return cmd
}

// runBroker serves until ctx ends or something fails.
func runBroker(ctx context.Context, s brokerSettings, out io.Writer) error {
	b, err := mqtest.New(ctx, append(s.options, mqtest.WithLogger(s.console.Logger))...)
	if err != nil {
		return err
	}
	err = serveBroker(ctx, b, s.console, out)
	if stopErr := b.Stop(); stopErr != nil {
		return stopErr
	}
	return err
}

func serveBroker(ctx context.Context, b *mqtest.Broker, config console.Config, out io.Writer) error {
	report := "Listening on " + b.URL() + " for OpenWire and STOMP\n"
	if config.Address != "" {
		page, err := console.Start(ctx, b, config)
		if err != nil {
			return err
		}
		defer page.Close()
		report += "Console on " + page.URL() + "\n"
	}
	if _, err := fmt.Fprint(out, report); err != nil {
		return err
	}
	return b.Wait(ctx)
}
