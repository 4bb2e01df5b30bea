package deque_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/deque"
)

func TestBehavesLikeASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q deque.Deque[int]
	var model []int
	for i := range 2000 {
		switch op := random.IntN(100); {
		case op < 35:
			q.PushBack(i)
			model = append(model, i)
		case op < 60:
			q.PushFront(i)
			model = slices.Insert(model, 0, i)
		case op < 62:
			odd := func(v int) bool { return v%2 == 1 }
			q.DeleteFunc(odd)
			model = slices.DeleteFunc(model, odd)
		case len(model) > 0:
			require.Equal(t, model[0], q.PopFront())
			model = model[1:]
		}
		require.Len(t, model, q.Len())
		require.True(t, slices.Equal(model, slices.Collect(q.All())), "after step %d", i)
	}
}
