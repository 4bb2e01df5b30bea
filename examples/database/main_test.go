package main

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/gojms/gojms/examples/internal/demo/demotest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOutput(t *testing.T) {
	demotest.Prints(t, run, `rolled back: the first attempt fails
confirmed A
confirmed B
2 bookings, 1250 cents
`)
}
