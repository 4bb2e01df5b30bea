package interop

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/integration/servers"
	"github.com/gojms/gojms/integration/testkit"
)

func TestTheOrdersExamplePrintsTheSameOnEveryBroker(t *testing.T) {
	output := func(t *testing.T, name string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(testkit.Context(t), name, args...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s%s", out, &stderr)
		return string(out)
	}
	orders := filepath.Join(t.TempDir(), "orders")
	output(t, "go", "build", "-C", "../..", "-o", orders, "./examples/orders")
	want := output(t, orders)
	require.Contains(t, want, "dead")

	// The second run on a broker meets the dead letter that the first has left.
	onBothBrokers(t, func(t *testing.T, b broker) {
		assert.Equal(t, want, output(t, orders, "-url", b.url))
		assert.Equal(t, want, output(t, orders, "-url", "stomp://"+b.stomp))
	})
	t.Run("RabbitMQ", func(t *testing.T) {
		url := servers.Shared(t, servers.RabbitMQ{}).URL("amqp")
		assert.Equal(t, want, output(t, orders, "-url", url))
		assert.Equal(t, want, output(t, orders, "-url", url))
	})
}
