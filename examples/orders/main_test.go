package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/examples/internal/demo/demotest"
)

func TestOutput(t *testing.T) {
	broker := demotest.Prints(t, run, `placed 5 orders
order 1: shipped 2 x tea
order 2: shipped 1 x rye
order 3: no saffron in stock (attempt 1)
order 3: no saffron in stock (attempt 2)
order 3: no saffron in stock (attempt 3)
order 4: shipped 3 x figs
order 5: shipped 1 x salt
4 shipped, 1 dead-lettered
`)
	assert.Len(t, broker.DeadLetters(), 2, "one from each run")
	assert.Zero(t, broker.Depth(queue))
}
