package main

import (
	"testing"

	"github.com/gojms/gojms/examples/internal/demo/demotest"
)

func TestOutput(t *testing.T) {
	demotest.Prints(t, run, `2 x tea: 700 cents
5 x rye: 1100 cents
1 x saffron: not sold here
`)
}
