package servers

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// Start starts a server for one test, which may kill and restart it. The test's cleanup stops
// it, and prints the end of its log if the test failed.
func Start(tb testing.TB, spec Spec) *Server {
	tb.Helper()
	s, err := Launch(spec)
	require.NoError(tb, err)
	closeAfter(tb, s)
	return s
}

func closeAfter(tb testing.TB, s *Server) {
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("%s log:\n%s", s.script, s.Log())
		}
		assert.NoError(tb, s.Close())
	})
}

// overrides are the variables that can name a running server to use in place of a shared one.
var overrides = map[Spec]string{
	ActiveMQ{}: "GOJMS_TEST_ACTIVEMQ",
	RabbitMQ{}: "GOJMS_TEST_RABBITMQ",
}

var shared = struct {
	sync.Mutex
	servers map[Spec]*Server
	closers []io.Closer
}{servers: map[Spec]*Server{}}

// Shared returns the one server that all of a package's tests share for spec, starting it on
// first use. Tests must leave it running, and keep apart by using [Unique] names. [Main] stops it.
//
// For a zero [ActiveMQ] or [RabbitMQ], GOJMS_TEST_ACTIVEMQ or GOJMS_TEST_RABBITMQ can give the
// URLs, separated by commas, of a broker that is already running.
func Shared(tb testing.TB, spec Spec) *Server {
	tb.Helper()
	if urls := os.Getenv(overrides[spec]); urls != "" {
		return running(tb, urls)
	}
	shared.Lock()
	defer shared.Unlock()
	if shared.servers[spec] == nil {
		s, err := Launch(spec)
		require.NoError(tb, err)
		shared.servers[spec] = s
		shared.closers = append(shared.closers, s)
	}
	return shared.servers[spec]
}

// CloseAtExit has [Main] close something else that a package's tests share.
func CloseAtExit(c io.Closer) {
	shared.Lock()
	defer shared.Unlock()
	shared.closers = append(shared.closers, c)
}

func running(tb testing.TB, urls string) *Server {
	tb.Helper()
	s := &Server{addrs: map[string]string{}, urls: map[string]string{}}
	for raw := range strings.SplitSeq(urls, ",") {
		u, err := url.Parse(strings.TrimSpace(raw))
		require.NoError(tb, err)
		s.addrs[u.Scheme], s.urls[u.Scheme] = u.Host, u.String()
	}
	return s
}

// Main is the body of a package's TestMain. It runs the tests, stops the shared servers, checks
// that no goroutine has leaked, and exits.
func Main(m *testing.M, options ...goleak.Option) {
	goleak.VerifyTestMain(thenStopShared{m}, options...)
}

type thenStopShared struct{ tests *testing.M }

func (m thenStopShared) Run() int {
	code := m.tests.Run()
	for _, c := range shared.closers {
		if err := c.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	return code
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Unique returns a new name for a destination or a client: the test's name and a random ending,
// in letters, digits and underscores.
func Unique(tb testing.TB) string {
	return notInNames.ReplaceAllString(tb.Name(), "_") + "_" + rand.Text()[:8]
}
