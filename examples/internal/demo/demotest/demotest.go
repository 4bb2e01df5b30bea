// Package demotest checks what an example prints.
package demotest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/examples/internal/demo"
	"github.com/gojms/gojms/mqtest"
)

// Prints checks that example prints want, and does so again on the same broker over STOMP.
func Prints(t *testing.T, example demo.Example, want string) *mqtest.Broker {
	t.Helper()
	broker := mqtest.Start(t)
	for _, url := range []string{broker.URL(), "stomp://" + broker.Addr()} {
		var out strings.Builder
		require.NoError(t, demo.Run(t.Context(), url, &out, example), url)
		require.Equal(t, want, out.String(), url)
	}
	return broker
}
