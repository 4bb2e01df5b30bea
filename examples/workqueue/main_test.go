package main

import (
	"testing"

	"github.com/gojms/gojms/examples/internal/demo/demotest"
)

func TestOutput(t *testing.T) {
	demotest.Prints(t, run, `a.pdf [fetch scan index]
b.pdf [fetch scan index]
c.pdf [fetch scan index]
`)
}
