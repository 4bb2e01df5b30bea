package main

import (
	"testing"

	"github.com/gojms/gojms/examples/internal/demo/demotest"
)

func TestOutput(t *testing.T) {
	demotest.Prints(t, run, `published 100: the plain subscriber got [100], the durable one [100]
published 101 while both were away
published 102: the plain subscriber got [102], the durable one [101 102]
`)
}
