package conformance_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/transport/amqp"
	"github.com/gojms/gojms/jms"
)

// The last cell of a row names its capabilities, each of which must say what the row does. A row
// that names none is about something that needs none, and so must say yes throughout.
func TestDocsTableMatchesTheCapabilities(t *testing.T) {
	b := start(t)
	columns := []jms.Capabilities{declared(t, b.URL()), declared(t, "stomp://"+b.Addr()), amqp.Capabilities()}
	page, err := os.ReadFile("../../docs/brokers.md")
	require.NoError(t, err)
	_, table, found := strings.Cut(string(page), "| Feature | ActiveMQ, OpenWire | ActiveMQ, STOMP | RabbitMQ | Capability |\n|---|---|---|---|---|\n")
	require.True(t, found, "the table's heading")
	table, _, _ = strings.Cut(table, "\n\n")

	var listed []string
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		require.Len(t, cells, 7, row)
		names := strings.Fields(strings.NewReplacer("`", "", ",", "").Replace(cells[5]))
		listed = append(listed, names...)
		for i, caps := range columns {
			answer, _, _ := strings.Cut(strings.TrimSpace(cells[2+i]), ":")
			require.Contains(t, []string{"yes", "no"}, answer, row)
			assert.True(t, len(names) > 0 || answer == "yes", row)
			for _, name := range names {
				field := reflect.ValueOf(caps).FieldByName(name)
				require.True(t, field.IsValid(), "there is no capability %s", name)
				assert.Equal(t, field.Bool(), answer == "yes", "%s over %s", name, caps.Protocol)
			}
		}
	}

	var all []string
	for field := range reflect.TypeFor[jms.Capabilities]().Fields() {
		if field.Type.Kind() == reflect.Bool {
			all = append(all, field.Name)
		}
	}
	assert.ElementsMatch(t, all, listed)
}

func declared(t *testing.T, url string) jms.Capabilities {
	conn, err := gojms.Connect(t.Context(), url)
	require.NoError(t, err)
	caps := conn.Status().Capabilities
	require.NoError(t, conn.Close(t.Context()))
	return caps
}
