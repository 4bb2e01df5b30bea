package ledger_test

import (
	"flag"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/ledger"
	"github.com/gojms/gojms/mqtest"
)

var soak = flag.Duration("soak", 0, "run TestSoak for this long: a minute or more")

// TestSoak keeps the same connections and pools under faults, on real sockets and the real clock.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("to run it: go test ./internal/ledger -v -run Soak -timeout 0 -soak 20m")
	}
	faults := map[*ledger.Run][]ledger.Fault{}
	for _, scheme := range schemes {
		pair := mqtest.StartPair(t)
		run := ledger.Start(t, config(pair, scheme, 5*time.Millisecond))
		faults[run] = allFaults(t, run, pair)
	}

	var heapKiB, goroutines []int
	for start := time.Now(); time.Since(start) < *soak; {
		for run := range faults {
			run.Round(run.Pick(5, faults[run])...)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heapKiB, goroutines = append(heapKiB, int(stats.HeapAlloc>>10)), append(goroutines, runtime.NumGoroutine())
	}
	for run := range faults {
		run.Finish()
	}
	assertFlat(t, "heap in KiB", heapKiB, 2048)
	assertFlat(t, "goroutines", goroutines, 20)
}

// assertFlat compares the last quarter with the second, by their least samples: a round's own
// records and links come and go, but a leak lifts the floor.
func assertFlat(t *testing.T, what string, samples []int, slack int) {
	t.Helper()
	require.GreaterOrEqual(t, len(samples), 8, "the soak is too short")
	var floors [4]int
	for q := range floors {
		floors[q] = slices.Min(samples[q*len(samples)/4 : (q+1)*len(samples)/4])
	}
	t.Logf("%s, least of each quarter of %d samples: %v", what, len(samples), floors)
	assert.LessOrEqual(t, floors[3], floors[1]+slack, what)
}
