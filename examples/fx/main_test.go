package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/jmsfx/jmsfxtest"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestService(t *testing.T) {
	var broker *mqtest.Broker
	var server *http.Server
	app := fxtest.New(t, service("127.0.0.1:0", nil), jmsfxtest.Module(t), fx.Populate(&broker, &server))
	defer app.RequireStart().RequireStop()

	const tea = `{"id":"a1","item":"tea"}`
	call(t, server, "GET /shipments/a1", "", http.StatusNotFound)
	call(t, server, "POST /orders", tea, http.StatusAccepted)
	require.NoError(t, broker.WaitDepth(t.Context(), jms.Queue("orders"), 0))
	assert.JSONEq(t, tea, call(t, server, "GET /shipments/a1", "", http.StatusOK))

	assert.Contains(t, call(t, server, "POST /orders", `{"id":"a2"}`, http.StatusBadRequest), "needs an id and an item")
	broker.RefuseNextSend(jms.Queue("orders"), "full")
	call(t, server, "POST /orders", tea, http.StatusServiceUnavailable)

	assert.Contains(t, call(t, server, "GET /health", "", http.StatusOK), `"state":"running"`)
	require.NoError(t, broker.Stop())
	call(t, server, "GET /health", "", http.StatusServiceUnavailable)
}

func TestServiceWithNoBrokerInstalled(t *testing.T) {
	var server *http.Server
	app := fxtest.New(t, service("127.0.0.1:0", nil), fx.Decorate(orEmbeddedBroker), fx.Populate(&server))
	defer app.RequireStart().RequireStop()
	call(t, server, "POST /orders", `{"id":"a1","item":"tea"}`, http.StatusAccepted)
}

// call makes a request, checks the status of the answer and returns its body.
func call(t *testing.T, server *http.Server, route, body string, want int) string {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+server.Addr+path, strings.NewReader(body))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, want, response.StatusCode, "%s: %s", route, answer)
	return string(answer)
}
