package console_test

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gojms/gojms/internal/console"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/mqtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type site struct {
	*mqtest.Broker
	t   *testing.T
	url string
}

func start(t *testing.T, logins map[string]string) site {
	t.Helper()
	b := mqtest.Start(t)
	c, err := console.Start(t.Context(), b, console.Config{Address: "127.0.0.1:0", Logins: logins})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return site{b, t, c.URL()}
}

// call makes a GET, or a POST if there is a body.
func (s site) call(path, body string, edits ...func(*http.Request)) (status int, answer string) {
	s.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.t, err)
	for _, edit := range edits {
		edit(request)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	assert.Contains(s.t, response.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(text)
}

func TestFiguresAsJSON(t *testing.T) {
	s := start(t, nil)
	_, answer := s.call("/api/send", `{"destination": "orders", "text": "coffee"}`)
	assert.JSONEq(t, `{"count": 1}`, answer)
	_, answer = s.call("/api/stats", "")
	assert.JSONEq(t, `{"url": "`+s.URL()+`", "connections": 0, "scheduled": 0, "topics": [], "subscribers": [], "jobs": [],
		"queues": [{"destination": "queue://orders", "pending": 1, "inFlight": 0, "consumers": 0,
			"enqueued": 1, "dequeued": 0, "expired": 0, "deadLetters": false}]}`, answer)

	s.call("/api/send", `{"destination": "orders", "properties": {"AMQ_SCHEDULED_DELAY": "9000000000000000000"}}`)
	_, answer = s.call("/api/stats", "")
	assert.Contains(t, answer, `"scheduled":1`)
}

func TestEveryBodyCanBeRead(t *testing.T) {
	s := start(t, nil)
	require.NoError(t, s.Publish(jms.Queue("q"),
		jms.NewMapMessage(map[string]any{"long": int64(math.MaxInt64), "nan": math.NaN()}),
		jms.NewStreamMessage(jms.Char('é'), true), jms.NewBytesMessage([]byte("hi")), jms.NewEmptyMessage(),
		jms.NewTextMessage(strings.Repeat("€", 10_000)), jms.NewTextMessage("past the limit")))
	var listing struct {
		Total    int
		Messages []struct{ Kind, Body string }
	}
	_, answer := s.call("/api/messages?queue=q&limit=5", "")
	require.NoError(t, json.Unmarshal([]byte(answer), &listing))
	assert.Equal(t, 6, listing.Total)
	assert.Equal(t, []struct{ Kind, Body string }{
		{"map", "long = 9223372036854775807\nnan = NaN"},
		{"stream", "é\ntrue"},
		{"bytes", "00000000  68 69                                             |hi|\n"},
		{"none", ""},
		{"text", strings.Repeat("€", 16<<10/3) + "… (cut short)"},
	}, listing.Messages)
}

func TestBadRequestsSayWhyAndChangeNothing(t *testing.T) {
	s := start(t, nil)
	require.NoError(t, s.Publish(jms.Queue("orders"), jms.NewEmptyMessage()))
	for _, test := range []struct{ path, body, want string }{
		{"/api/purge", `{"queue": ">"}`, "not a single queue"},
		{"/api/purge", `{}`, "has no name"},
		{"/api/purge?queue=orders", "", "Method Not Allowed|not found"},
		{"/api/retry", `{"queue": "orders", "id": "1"}`, "unknown field"},
		{"/api/send", `{"destination": "orders"`, "JSON"},
		{"/api/send", `{"destination": "temp-queue://gone"}`, "gone"},
		{"/api/send", `{"destination": "orders", "text": "` + strings.Repeat("x", 8<<20) + `"}`, "limit of 8 MiB"},
		{"/api/messages?queue=orders&limit=-1", "", "from 0 to 1000"},
	} {
		status, answer := s.call(test.path, test.body)
		assert.GreaterOrEqual(t, status, http.StatusBadRequest, test.want)
		assert.Regexp(t, test.want, answer)
	}
	assert.Equal(t, 1, s.Depth(jms.Queue(">")))
}

func TestWhoIsLetIn(t *testing.T) {
	s := start(t, map[string]string{"ann": "secret"})
	host := func(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }
	header := func(key, value string) func(*http.Request) { return func(r *http.Request) { r.Header.Set(key, value) } }
	for name, test := range map[string]struct {
		edit func(*http.Request)
		want int
	}{
		"its own page":       {header("Origin", s.url), http.StatusOK},
		"a forwarded port":   {host("localhost:9000"), http.StatusOK},
		"an IPv6 address":    {host("[::1]:9000"), http.StatusOK},
		"a rebound name":     {host("localhost.other.test"), http.StatusMisdirectedRequest},
		"another origin":     {header("Origin", "http://other.test"), http.StatusForbidden},
		"another local port": {header("Sec-Fetch-Site", "same-site"), http.StatusForbidden},
		"no login":           {header("Authorization", ""), http.StatusUnauthorized},
		"a wrong password":   {func(r *http.Request) { r.SetBasicAuth("ann", "") }, http.StatusUnauthorized},
	} {
		status, _ := s.call("/api/purge", `{"queue": "q"}`, func(r *http.Request) { r.SetBasicAuth("ann", "secret") }, test.edit)
		assert.Equal(t, test.want, status, name)
	}
}

func TestAnEmptyListRetriesNothing(t *testing.T) {
	s := start(t, nil)
	require.NoError(t, s.Publish(jms.Queue("dead"), jms.NewMessage(jms.Envelope{OriginalDestination: jms.Queue("orders")})))
	_, answer := s.call("/api/retry", `{"queue": "dead", "ids": []}`)
	assert.JSONEq(t, `{"count": 0}`, answer)
	_, answer = s.call("/api/retry", `{"queue": "dead"}`)
	assert.JSONEq(t, `{"count": 1}`, answer)
}
