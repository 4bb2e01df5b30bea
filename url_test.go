package gojms_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/jms"
)

func TestURLsAsPeopleWriteThemOpenWithoutADial(t *testing.T) {
	for url := range strings.Lines(`tcp://localhost:61616
		ssl://b-1.mq.example.com:61617
		stomp+ssl://b-1.mq.example.com:61614
		failover:(nio://localhost:61616)?randomize=false&maxReconnectAttempts=3
		failover:(tcp://a.example.com:61616,tcp://b.example.com:61616)
		failover:(ssl://b-1.mq.example.com:61617,ssl://b-2.mq.example.com:61617)?randomize=true
		failover:(stomp+ssl://b-1.mq.example.com:61614,stomp+ssl://b-2.mq.example.com:61614)?maxReconnectAttempts=10
		failover://(tcp://localhost:61616)?maxReconnectDelay=500
		failover:tcp://a.example.com:61616,tcp://b.example.com:61616
		failover:(tcp://a.example.com:61616, tcp://b.example.com:61616)
		failover:(tcp://localhost:61616)?maxReconnectAttempts=0
		failover:(tcp://localhost:61616)?startupMaxReconnectAttempts=10&maxReconnectAttempts=2&timeout=2000
		failover:(tcp://a.example.com:61616,tcp://b.example.com:61616)?randomize=false&priorityBackup=true
		failover:(tcp://a.example.com:61616,tcp://b.example.com:61616)?nested.wireFormat.maxInactivityDuration=1000
		failover:(tcp://localhost:61616?keepAlive=true)?nested.connectionTimeout=2000
		failover:(tcp://localhost:61616)?jms.prefetchPolicy.all=10&useExponentialBackOff=false&initialReconnectDelay=500
		failover:(tcp://localhost:61616?jms.prefetchPolicy.all=1)
		tcp://localhost:61616?jms.prefetchPolicy.queuePrefetch=0
		tcp://localhost:61616?jms.nonBlockingRedelivery=true&jms.redeliveryPolicy.maximumRedeliveries=3&jms.redeliveryPolicy.initialRedeliveryDelay=4000
		tcp://localhost:61616?jms.redeliveryPolicy.redeliveryDelay=1000&amp;jms.redeliveryPolicy.maximumRedeliveries=4
		tcp://localhost:61616?jms.useAsyncSend=true
		(tcp://a.example.com:61616,tcp://b.example.com:61616)?ha=true&reconnectAttempts=5
		amqp://user:secret@localhost:5672/orders
		failover:(tcp://[::1]:61616,)?randomize=false&`) {
		dialer := &network{}
		conn, err := gojms.Open(url, gojms.WithDialer(dialer))
		require.NoError(t, err, url)
		assert.Equal(t, jms.Idle, conn.Status().State)
		assert.NoError(t, conn.Close(t.Context()))
		assert.Zero(t, dialer.dials.Load())
	}
}

func TestABadURLIsAnErrorThatSaysWhy(t *testing.T) {
	for url, want := range map[string]string{
		"":                                       "names no broker",
		"failover:()":                            "names no broker",
		"${BROKER_URL}":                          "placeholder",
		"tcp://ann:x@${HOST}:1":                  "placeholder",
		"$BROKER_URL":                            "placeholder",
		`"tcp://ann:x@a:1`:                       "quotation mark",
		`failover:("tcp://a","tcp://b")`:         "quotation mark",
		"spring.activemq.broker-url=tcp://a:1":   "leave out the name of the setting",
		`brokerURL="failover:(tcp://a,tcp://b)"`: "leave out the name of the setting",
		"failover:(tcp://a:1":                    `no closing bracket ")"`,
		"failover:tcp://a:1)":                    "bracket is out of place",
		"failover:(tcp://a)&timeout=1":           `only "?" and options may follow`,
		"tcp://a:1&timeout=1":                    `options must start with "?"`,
		"tcp:/a:1":                               `followed by "://"`,
		"tcp://:1":                               "host is missing",
		"tcp://a:99999":                          "port must be a number",
		"tcp://::1:61616":                        "IPv6 address in square brackets",
		"tcp://a:1 tcp://b:2":                    `"," between brokers`,
		"tcp://a:1;tcp://b:2":                    `"," between brokers`,
		"tcp://a:1/orders":                       "takes no path",
		"failover:(ssl://a,b)":                   "member 2 has no scheme",
		"amqp://ann:x@a:5672,b:5672":             "member 2 has no scheme",
		"a:1,tcp://b:x":                          "member 2: the port",

		"vm://localhost?broker.persistent=false": "mqtest",
		"udp://a:1":                              `"udp" is not supported`,
		"http://a:8161":                          `"http" is not supported`,
		"mqtt+ssl://a:1":                         `"mqtt+ssl" is not supported`,
		"amqp+ssl://b-1.example.com:5671":        "AMQP 1.0; use tcp://, ssl://",
		"discovery:(multicast://default)":        "list the brokers",
		"tpc://a:1":                              `did you mean "tcp"?`,
		"failovr:(tcp://a:1)":                    `did you mean "failover"?`,

		"tcp://a?jms.prefetchPolicy.queuePrefech=1":    `"jms.prefetchPolicy.queuePrefech"; did you mean "jms.prefetchPolicy.queuePrefetch"?`,
		"tcp://a?prefetchPolicy.all=1":                 `did you mean "jms.prefetchPolicy.all"?`,
		"tcp://a?maxInactivityDuration=1":              `did you mean "wireFormat.maxInactivityDuration"?`,
		"tcp://a?jms.maximumRedeliveries=1":            `did you mean "jms.redeliveryPolicy.maximumRedeliveries"?`,
		"failover:(tcp://a)?randomise=false":           `did you mean "randomize"?`,
		"failover:(tcp://a)?nested.conectionTimeout=1": `did you mean "connectionTimeout"?`,
		"tcp://a?colour=red":                           `unknown option "colour"`,
		"tcp://a?consumer.prefetchSize=1":              "belongs to a destination",
		"tcp://0.0.0.0:61616?maximumConnections=1000&amp;wireFormat.maxFrameSize=104857600": "option maximumConnections is not supported: it belongs to a broker's",
		"tcp://a?transport.useKeepAlive=true":                                               "belongs to a broker's",
		"tcp://a?timeout=5s":                                                                `timeout must be a whole number of milliseconds, or -1, not "5s"`,
		"tcp://a?randomize=no":                                                              "randomize must be true or false",
		"tcp://a?randomize":                                                                 `randomize needs "="`,
		"tcp://a?timeout=1?randomize=false":                                                 `with "&" before the next option`,
		"tcp://a?jms.userName=ann;jms.password=x":                                           `jms.userName must be text, with "&" before the next option`,
		"tcp://a?jms.clientID=x?timeout=1":                                                  `jms.clientID must be text, with "&" before the next option`,
		"tcp://a?jms.password=x\n  jms.clientID=y":                                          `jms.password must be text, with "&" before the next option`,
		"tcp://a?timeout=1&timeout=2":                                                       "timeout is given twice",
		"tcp://a?jms.messagePrioritySupported=true":                                         "prioritizedMessages",
		"tcp://a?wireFormat.version=9":                                                      "only OpenWire version 12",
		"stomp://a?jms.useCompression=true":                                                 "only OpenWire",
		"a:1,b:2?priorityBackup=true&priorityURIs=c:3":                                      "not in the list",

		strings.Repeat("a,", 257):   "limit of 256 members",
		strings.Repeat("a", 64<<20): "limit of 65536 bytes",
	} {
		_, err := gojms.Open(url)
		assert.ErrorContains(t, err, want, "%.100s", url)
	}
}

func TestATrailingCommentNeverBecomesPartOfTheURL(t *testing.T) {
	for _, url := range []string{"tcp://a:1", "amqp://a/v", "failover:(tcp://a,tcp://b)", "tcp://a?timeout=1", "tcp://a?jms.clientID=x", "tcp://a?jms.password=x"} {
		for _, comment := range []string{" # production", "\t#old", " # ask ops@example.com", "\n# was a, tcp://b"} {
			_, err := gojms.Open(url + comment)
			assert.ErrorContains(t, err, "leave out the comment", url+comment)
		}
	}
	conn, err := gojms.Open("tcp://a?jms.clientID=no#1+%232")
	require.NoError(t, err)
	assert.Equal(t, "no#1 #2", conn.ClientID())
	assert.NoError(t, conn.Close(t.Context()))
}

func TestNoErrorShowsAPassword(t *testing.T) {
	forms := []string{
		"tcp://ann:%s@a:1", "tcp://ann:%s@a:x", "tcp://ann:%s", "ann:%s@a:1", "tpc://ann:%s@a:1", "tcp:/ann:%s@a:1", "vm://ann:%s@a",
		"amqp+ssl://ann:%s@a", "amqp://ann:%s@a/v", "failover:(tcp://ann:%s@a:1", "failover:(tcp://ann:%s@a:1)?timout=1&startupMaxReconnectAttempts=1",
		"tcp://a?jms.password=%s", "tcp://a?jms.pasword=%s", "tcp://a?jms.password%s", "tcp://a?timeout=1;jms.password=%s",
		"tcp://a?jms.password=%s&jms.password=other", "tcp://a&jms.password=%s", "tcp://a?keyStorePassword=%s",
		"tcp://a:1;jms.password=%s", "failover:(tcp://a?jms.password=%s)?startupMaxReconnectAttempts=1",
	}
	for _, form := range forms {
		for _, middle := range []string{"", "@", "%", "/", "?", "&", "&x=", "?x=", ",", ")", ")?", ":", " "} {
			if middle == "@" && (form == "tcp://ann:%s" || strings.HasSuffix(form, "password%s")) {
				continue // that makes a good URL, whose host is what follows the "@"
			}
			_, err := gojms.Connect(t.Context(), fmt.Sprintf(form, "zq9"+middle+"xk7"), gojms.WithDialer(&network{}))
			require.Error(t, err)
			assert.NotRegexp(t, "zq9|xk7", err.Error(), "%s with %q", form, middle)
		}
	}
}

func TestTheEndOfAPasswordIsNotShownForBeingLikeAnOption(t *testing.T) {
	for _, end := range []string{"ha1", "Backup7", "host"} {
		_, err := gojms.Open("tcp://a?jms.password=zq9&" + end)
		require.ErrorContains(t, err, `write "&" as %26`)
		assert.NotContains(t, err.Error(), end)
	}
}

func TestAnOptionThatCannotTakeEffectIsAnError(t *testing.T) {
	for want, option := range map[string]gojms.Option{
		"the URL is plain text": gojms.WithTLS(&tls.Config{}),
		"a limit is negative":   gojms.WithLimits(gojms.Limits{Nesting: -1}),
		"Multiplier":            gojms.WithRedelivery(jms.RedeliveryPolicy{Multiplier: 0.5}),
	} {
		_, err := gojms.Open("tcp://a:1", option)
		assert.ErrorContains(t, err, want)
	}
}
