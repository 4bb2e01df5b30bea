// Package suggest finds the name that a user most likely meant.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that is closest to name, ignoring case, and the first of them if
// several are as close. It reports false if none is close enough to be a slip of the fingers.
func Nearest(name string, known []string) (string, bool) {
	name = strings.ToLower(name)
	nearest, limit := "", max(1, min(4, (len(name)+2)/3))
	for _, candidate := range known {
		if max(len(name)-len(candidate), len(candidate)-len(name)) > limit {
			continue
		}
		if d := slips(name, strings.ToLower(candidate)); d <= limit {
			nearest, limit = candidate, d-1
		}
	}
	return nearest, nearest != ""
}

// slips is the edit distance, except that two letters swapped count as one.
func slips(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	if d == 2 && slices.Equal(letters(a), letters(b)) {
		return 1
	}
	return d
}
