package brokerurl

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/failover"
	"github.com/gojms/gojms/internal/transport/socket"
)

func TestSchemes(t *testing.T) {
	for text, want := range map[string]struct {
		address  string
		protocol socket.Protocol
		secure   bool
	}{
		"tcp://localhost:61616":                {"tcp://localhost:61616", socket.OpenWire, false},
		"auto://a":                             {"tcp://a:61616", socket.OpenWire, false},
		"auto+nio://a:1":                       {"tcp://a:1", socket.OpenWire, false},
		"nio://[::1]:1":                        {"tcp://[::1]:1", socket.OpenWire, false},
		"nio+ssl://a":                          {"ssl://a:61617", socket.OpenWire, true},
		"ssl://b-1.mq.example.com:61617":       {"ssl://b-1.mq.example.com:61617", socket.OpenWire, true},
		"stomp://my_broker":                    {"stomp://my_broker:61613", socket.STOMP, false},
		"stomp+ssl://b-1.mq.example.com:61614": {"stomp+ssl://b-1.mq.example.com:61614", socket.STOMP, true},
		"amqp://user:secret@localhost/orders":  {"amqp://localhost:5672/orders", socket.AMQP, false},
		"amqps://a/%2F":                        {"amqps://a:5671", socket.AMQP, true},
	} {
		u := mustParse(t, text)
		require.Len(t, u.Members, 1)
		m := u.Members[0]
		assert.Equal(t, []any{want.address, want.protocol, want.secure}, []any{m.Address, m.Protocol, m.Secure})
		assert.Equal(t, failover.Config{StartupAttempts: 1}, u.Failover, "a plain URL fails fast, and then reconnects for ever")
	}
	assert.Equal(t, "orders", mustParse(t, "amqp://a/orders").Members[0].VirtualHost)
	assert.Equal(t, "/", mustParse(t, "amqp://a/").Members[0].VirtualHost)
}

// spellings has, for each clean URL, others that must mean the same.
var spellings = map[string][]string{
	"tcp://a:61616": {
		"a", "a:61616", "TCP://A:61616/", "tcp://a:", "tcp://a:61616?", " tcp://a:61616\r\n", "\ufefftcp://a:61616\u00a0",
		`"tcp://a:61616"`, "'tcp://a:61616'", "“tcp://a:61616”", "<tcp://a:61616>", `tcp\://a\:61616`, "tcp://a:61616,",
	},
	"failover:(tcp://a:1,tcp://b:2)": {
		"failover://(tcp://a:1,tcp://b:2)", "failover:tcp://a:1,tcp://b:2", "failover://tcp://a:1,tcp://b:2", "failover(tcp://a:1,tcp://b:2)",
		"failover:(tcp://a:1, tcp://b:2)", "Failover: ( nio://a:1 ,\n\ttcp://b:2 , ) ", "failover:(tcp://a:1,tcp://b:2)/?&",
		"(tcp://a:1,tcp://b:2)", "tcp://a:1,tcp://b:2", "a:1,b:2",
	},
	"failover:(tcp://a:1,tcp://b:2)?maxReconnectAttempts=5": {
		"(tcp://a:1,tcp://b:2)?ha=true&reconnectAttempts=5", "failover:tcp://a:1,tcp://b:2?maxReconnectAttempts=5",
		"failover:(tcp://a:1?maxReconnectAttempts=5,tcp://b:2)", "failover:(tcp://a:1,tcp://b:2) ? MAXRECONNECTATTEMPTS = 5",
		"failover:(tcp://a:1,tcp://b:2)?maxReconnectAttempts=5&maxReconnectAttempts=5", `failover\:(tcp\://a\:1,tcp\://b\:2)?maxReconnectAttempts\=5`,
	},
	"failover:(tcp://ann:p%23%21%5Cq@a:1,tcp://b:2)?timeout=1&randomize=false": {
		`failover\:(tcp\://ann\:p\#\!\\q@a\:1,tcp\://b\:2)?timeout\=1&randomize\=false`,
		`failover:\(tcp://ann:p\#\!\\q@a:1,tcp://b:2\)\?timeout\=1\&randomize\=false`,
		`"failover:(tcp:\/\/ann:p#!\\q@a:1,tcp:\/\/b:2)?timeout=1\u0026randomize=false"`,
		"failover:(tcp://ann:p#!\\q@a:1,\\\r\n    tcp://b:2)\\\n    ?timeout=1&randomize=false",
	},
	"failover:(tcp://a:1,tcp://b:2)?jms.userName=ann&nested.soTimeout=5": {
		"failover:tcp://a:1,tcp://b:2?jms.userName=ann&nested.soTimeout=5", "a:1,b:2?jms.userName=ann&soTimeout=5",
	},
	"failover:(tcp://a:1?soTimeout=4,tcp://b:2?soTimeout=5)": {"failover:tcp://a:1?soTimeout=4,tcp://b:2?soTimeout=5"},
	"failover:(tcp://[::1]:61616)?randomize=false":           {"failover:(tcp://[::1]:61616,)?randomize=false&", "failover:(tcp://[0:0:0:0:0:0:0:1])??randomize=FALSE"},
	"failover:(tcp://a:1)?jms.prefetchPolicy.all=1":          {"failover:(tcp://a:1?jms.prefetchPolicy.all=1)", "failover:(tcp://a:1)?nested.jms.prefetchPolicy.all=1"},
	"failover:(tcp://a:1?keepAlive=true&connectionTimeout=2000)": {
		"failover:(tcp://a:1?keepAlive=true)?nested.connectionTimeout=2000", "failover:(tcp://a:1)?keepAlive=true&connectionTimeout=2000",
	},
	"tcp://a:1?timeout=1&jms.clientID=x": {
		"tcp://a:1?timeout=1&amp;jms.clientID=x", "tcp://a:1?timeout=1&amp;amp;jms.clientID=x", "tcp://a:1?timeout=1&#38;jms.clientID=x",
		"tcp://a:1/?jms.clientId=x&&timeout=1", "tcp://a:1?timeout=1\n  &jms.clientID=%78", `tcp://a:1\?timeout=1\&jms.clientID=x`,
	},
}

func TestSpellingsMeanWhatTheCleanURLDoes(t *testing.T) {
	for clean, others := range spellings {
		for _, text := range others {
			assert.Equal(t, mustParse(t, clean), mustParse(t, text), text)
		}
	}
}

// password starts and ends with text that nothing else in an error has.
const passwordStart, passwordEnd = "Zq9", "Xk7"

func TestAPasswordMayBeEscapedOrNot(t *testing.T) {
	for _, middle := range []string{"", "@", ":", "/", "?", "#", "&", ",", "(", ")", " ", "+", "=", "@a/b?c", "),", "é", "${x}", `\`, `\?`, `\(`, `\:`} {
		password := passwordStart + middle + passwordEnd
		for _, typed := range []string{password, url.PathEscape(password)} {
			for _, form := range []string{"tcp://ann:%s@a:1", "amqp://ann:%s@a:1/v?heartbeat=1", "failover:(tcp://b:2,stomp://ann:%s@a:1)?timeout=1"} {
				u := mustParse(t, fmt.Sprintf(form, typed))
				m := u.Members[len(u.Members)-1]
				assert.Equal(t, []string{"ann", password, "a:1"}, []string{m.User, m.Password, m.HostPort})
				assert.NotContains(t, fmt.Sprintf("%v %+v", u, u), passwordStart)
			}
		}
	}
}

func TestAPeerGetsItsBrokersSettingsAndNoLessSecurity(t *testing.T) {
	m := mustParse(t, "ssl://ann:x@a:1?soTimeout=5").Members[0]
	peer, ok := m.Peer(" nio+ssl://eve:y@b:2?verifyHostName=false")
	require.True(t, ok)
	assert.Equal(t, mustParse(t, "ssl://ann:x@b:2?soTimeout=5").Members[0], peer)
	for _, text := range []string{"tcp://b:2", "stomp+ssl://b:2", "vm://b", ""} {
		_, ok := m.Peer(text)
		assert.False(t, ok, text)
	}
}

// FuzzParse puts its first text where a password goes. Whatever that and the rest do to the URL, the
// password's two ends may appear in no error and no address.
func FuzzParse(f *testing.F) {
	for clean, others := range spellings {
		f.Add("", clean)
		f.Add("@/?&=", others[0])
	}
	for text := range effects {
		f.Add(",tcp://", list+"?"+text)
	}
	f.Fuzz(func(t *testing.T, middle, text string) {
		if u, err := Parse(text); err == nil {
			require.NotEmpty(t, u.Members)
			require.NoError(t, u.Client.Redelivery.Validate())
			for _, m := range u.Members {
				require.Equal(t, m.Address, mustParse(t, m.Address).Members[0].Address)
			}
		}
		password := passwordStart + middle + passwordEnd
		for _, form := range []string{"tcp://ann:%s@a:1", "failover:(amqp://ann:%s@a:1/v,tcp://b)?timout=1", "tcp://a?jms.password=%s&timout=1"} {
			u, err := Parse(fmt.Sprintf(form, password))
			shown := strings.ToLower(fmt.Sprint(u.Members, err))
			require.NotContains(t, shown, strings.ToLower(passwordStart), form)
			require.NotContains(t, shown, strings.ToLower(passwordEnd), form)
		}
	})
}
