package suggest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gojms/gojms/internal/suggest"
)

func TestNearest(t *testing.T) {
	known := []string{"timeout", "soTimeout", "randomize", "backup"}
	for name, want := range map[string]string{
		"timout":                   "timeout",
		"tiemout":                  "timeout",
		"SOTIMEOUT":                "soTimeout",
		"randomise":                "randomize",
		"colour":                   "",
		"":                         "",
		strings.Repeat("x", 1<<20): "",
	} {
		got, ok := suggest.Nearest(name, known)
		assert.Equal(t, want, got)
		assert.Equal(t, want != "", ok)
	}
}
