package main

import (
	"testing"

	"github.com/gojms/gojms/examples/internal/demo/demotest"
)

func TestOutput(t *testing.T) {
	demotest.Prints(t, run, `received: sent second
received: sent first, with a delay
received: tick
received: tick
received: tick
cancelled the job that was to run at "0 3 * * *"
`)
}
