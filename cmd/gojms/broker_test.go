package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

// brokerRun is "gojms broker", running in this process.
type brokerRun struct {
	t     *testing.T
	lines *bufio.Scanner // of both its outputs
	stop  func() (exitCode int)
}

func startBrokerCommand(t *testing.T, args ...string) brokerRun {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	r, w := io.Pipe()
	root, code := newRootCommand(), make(chan int, 1)
	root.SetArgs(append([]string{"broker", "--listen", "0"}, args...))
	root.SetOut(w)
	root.SetErr(w)
	go func() {
		code <- execute(ctx, root)
		w.Close()
	}()
	run := brokerRun{t, bufio.NewScanner(r), sync.OnceValue(func() int {
		interrupt()
		_, _ = io.Copy(io.Discard, r)
		return <-code
	})}
	t.Cleanup(func() { run.stop() })
	return run
}

// says returns the part of the next line that a pattern matches.
func (r brokerRun) says(pattern string) string {
	r.t.Helper()
	r.lines.Scan()
	require.Regexp(r.t, pattern, r.lines.Text())
	return regexp.MustCompile(pattern).FindString(r.lines.Text())
}

func (r brokerRun) connect(scheme string, opts ...gojms.Option) *jms.Connection {
	r.t.Helper()
	conn, err := gojms.Connect(r.t.Context(), r.says(scheme+`://127\.0\.0\.1:\d+`), opts...)
	require.NoError(r.t, err)
	return conn
}

func TestBrokerHandsItsFolderToAStandby(t *testing.T) {
	args := []string{"--data", t.TempDir(), "--prioritized", "urgent.>"}
	master, queue := startBrokerCommand(t, args...), jms.Queue("urgent.orders")
	conn := master.connect("tcp")
	for _, priority := range []int{1, 9} {
		m := jms.NewEmptyMessage()
		require.NoError(t, m.SetPriority(priority))
		require.NoError(t, conn.Send(t.Context(), queue, m))
	}
	require.NoError(t, conn.Close(t.Context()))

	standby, impatient := startBrokerCommand(t, args...), startBrokerCommand(t, args...)
	standby.says("standby")
	impatient.says("standby")
	assert.Zero(t, impatient.stop())
	assert.Zero(t, master.stop())

	conn = standby.connect("tcp")
	defer conn.Close(t.Context())
	m, err := conn.ReceiveOne(t.Context(), queue, jms.ConsumerConfig{}, nil)
	require.NoError(t, err)
	assert.Equal(t, 9, m.Priority())
}

func TestBrokerAndConsoleShareTLSAndLogins(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // for its certificate
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	var both bytes.Buffer
	require.NoError(t, pem.Encode(&both, &pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))
	require.NoError(t, pem.Encode(&both, &pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	file := filepath.Join(t.TempDir(), "server.pem")
	require.NoError(t, os.WriteFile(file, both.Bytes(), 0o600))
	t.Setenv("GOJMS_PASSWORD", "from the environment")

	run := startBrokerCommand(t, "--tls-cert", file, "--login", "ann", "--login", "bob:a:b,c", "--console", "http://:0/")
	transport, _ := issuer.Client().Transport.(*http.Transport)
	conn := run.connect("ssl", gojms.WithTLS(transport.TLSClientConfig), gojms.WithCredentials("ann", "from the environment"))
	require.NoError(t, conn.Close(t.Context()))

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, run.says(`https://127\.0\.0\.1:\d+`), nil)
	require.NoError(t, err)
	for password, want := range map[string]int{"a:b,c": http.StatusOK, "a": http.StatusUnauthorized} {
		request.SetBasicAuth("bob", password)
		response, err := issuer.Client().Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, response.StatusCode)
	}
}

func TestBrokerExitsCleanlyOnASignal(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		process := exec.CommandContext(t.Context(), program, "broker", "--listen", ":0", "--data", t.TempDir())
		out, err := process.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, process.Start())
		brokerRun{t: t, lines: bufio.NewScanner(out)}.says(`tcp://127\.0\.0\.1:`)
		require.NoError(t, process.Process.Signal(signal))
		assert.NoError(t, process.Wait())
	}
}

func TestBrokerNamesABadFlag(t *testing.T) {
	t.Setenv("GOJMS_PASSWORD", "")
	for _, args := range [][]string{
		{"--listen", "localhost"},
		{"--console", "127.0.0.1:99999"},
		{"--prioritized", "qeue://a"},
		{"--login", "ann"},
		{"--tls-key", "server.key"},
		{"--tls-cert", filepath.Join(t.TempDir(), "absent.pem")},
	} {
		run := startBrokerCommand(t, args...)
		run.says("^gojms: " + args[0])
		assert.Equal(t, exitUsage, run.stop())
	}
}
