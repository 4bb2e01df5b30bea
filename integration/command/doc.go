// Package command tests the gojms command on real brokers.
package command
