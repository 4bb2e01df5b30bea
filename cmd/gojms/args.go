package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gojms/gojms/jms"
)

// mayBeEmpty annotates a flag for which an empty value means something.
const mayBeEmpty = "mayBeEmpty"

// refuseEmpty catches a script's unset variable. As --selector it would purge everything, and as
// --url it would choose another broker.
func refuseEmpty(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(f *pflag.Flag) {
		if _, allowed := f.Annotations[mayBeEmpty]; !allowed && strings.TrimSpace(f.Value.String()) == "" {
			err = fmt.Errorf("--%s is empty: give it a value, or leave it out", f.Name)
		}
	})
	return err
}

// arguments checks the number of a command's arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("too many arguments (quote one that has spaces): %s", cmd.UseLine())
		}
		return nil
	}
}

// completeDestination offers the kinds of destination. It asks no broker, so that Tab never waits.
func completeDestination(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"queue://", "topic://", "exchange://"}, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func parseDestination(arg string) (jms.Destination, error) {
	d, err := jms.ParseDestination(arg)
	if err != nil {
		return d, codedError{exitUsage, err}
	}
	return d, nil
}

func parseQueue(arg string) (jms.Destination, error) {
	d, err := parseDestination(arg)
	if err == nil && !d.IsQueue() {
		return d, usageError("%s is not a queue, so it holds no messages", d)
	}
	return d, err
}
