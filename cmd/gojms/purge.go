package main

import (
	"github.com/spf13/cobra"

	"github.com/gojms/gojms/jms"
)

func newPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge QUEUE",
		Short: "Delete the messages on a queue",
		Long:  "Delete the messages that are on a queue now, apart from those that its consumers hold.",
		Example: `  gojms purge orders
  gojms purge orders --selector "region = 'test'" --yes`,
		Args: arguments(1, 1),
	}
	o := newOperation(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if o.dest, err = parseQueue(args[0]); err != nil {
			return err
		}
		return o.run(cmd, func(which string) string { return "Delete " + which + "?" }, "purged",
			func(*jms.Message) (fate, error) { return fate{}, nil })
	}
	return cmd
}
