package brokerurl

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

const (
	list = "failover:(tcp://a:1,tcp://b:2)"
	ms   = time.Millisecond
)

func mustParse(t *testing.T, text string) URL {
	t.Helper()
	u, err := Parse(text)
	require.NoError(t, err, text)
	return u
}

func members(change func(*Member)) func(*URL) {
	return func(u *URL) {
		for i := range u.Members {
			change(&u.Members[i])
		}
	}
}

func redelivery(p jms.RedeliveryPolicy) func(*URL) {
	return func(u *URL) { u.Client.Redelivery = p }
}

func nothing(*URL) {}

// effects has all that each query changes in list.
var effects = map[string]func(*URL){
	"timeout=5000":               func(u *URL) { u.Client.ConnectWait = 5 * time.Second },
	"timeout=-1":                 nothing,
	"initialReconnectDelay=50":   func(u *URL) { u.Failover.InitialDelay = 50 * ms },
	"initialReconnectDelay=0":    func(u *URL) { u.Failover.InitialDelay = ms },
	"maxReconnectDelay=500":      func(u *URL) { u.Failover.MaxDelay = 500 * ms },
	"reconnectDelayExponent=1.5": func(u *URL) { u.Failover.Multiplier = 1.5 },
	"backOffMultiplier=3":        func(u *URL) { u.Failover.Multiplier = 3 },
	"useExponentialBackOff=false&maxReconnectDelay=5&backOffMultiplier=3": func(u *URL) { u.Failover.Multiplier = 1 },
	"maxReconnectAttempts=3":                                func(u *URL) { u.Failover.StartupAttempts, u.Failover.ReconnectAttempts = 3, 3 },
	"maxReconnectAttempts=0":                                func(u *URL) { u.Failover.StartupAttempts, u.Failover.NoReconnect = 1, true },
	"maxReconnectAttempts=-1":                               nothing,
	"startupMaxReconnectAttempts=10&maxReconnectAttempts=2": func(u *URL) { u.Failover.StartupAttempts, u.Failover.ReconnectAttempts = 10, 2 },
	"startupMaxReconnectAttempts=-1&maxReconnectAttempts=2": func(u *URL) { u.Failover.StartupAttempts, u.Failover.ReconnectAttempts = 2, 2 },
	"startupMaxReconnectAttempts=0":                         func(u *URL) { u.Failover.StartupAttempts = 1 },
	"randomize=false":                                       func(u *URL) { u.Failover.Ordered = true },
	"backup=true":                                           func(u *URL) { u.Failover.Backups = 1 },
	"backup=true&backupPoolSize=2":                          func(u *URL) { u.Failover.Backups = 2 },
	"priorityBackup=true":                                   func(u *URL) { u.Members[0].Priority = true },
	"priorityBackup=true&priorityURIs=tcp://b:2":            func(u *URL) { u.Members[1].Priority = true },
	"priorityURIs=tcp://b:2,nio://a:1&priorityBackup=true":  members(func(m *Member) { m.Priority = true }),
	"updateURIsSupported=false":                             func(u *URL) { u.Failover.IgnoreUpdates = true },
	"rebalanceUpdateURIs=false":                             func(u *URL) { u.Failover.IgnoreRebalance = true },
	"reconnectSupported=false":                              func(u *URL) { u.Failover.IgnoreMoves = true },

	"nested.connectionTimeout=3000":         members(func(m *Member) { m.ConnectTimeout = 3 * time.Second }),
	"connectionTimeout=0":                   members(func(m *Member) { m.ConnectTimeout = socket.Off }),
	"soTimeout=7":                           members(func(m *Member) { m.ReadTimeout = 7 * ms }),
	"soWriteTimeout=8":                      members(func(m *Member) { m.WriteTimeout = 8 * ms }),
	"keepAlive=true":                        members(func(m *Member) { m.TCPKeepAlive = 15 * time.Second }),
	"keepAlive=false":                       members(func(m *Member) { m.TCPKeepAlive = socket.Off }),
	"tcpNoDelay=false":                      members(func(m *Member) { m.Nagle = true }),
	"soLinger=0":                            members(func(m *Member) { m.Linger = new(0) }),
	"socketBufferSize=131072":               members(func(m *Member) { m.SocketBufferSize = 128 << 10 }),
	"ioBufferSize=9999999999":               members(func(m *Member) { m.IOBufferSize = 16 << 20 }),
	"socket.verifyHostName=false":           members(func(m *Member) { m.AnyHostName = true }),
	"heartbeat=5":                           members(func(m *Member) { m.MaxInactivity = 10 * time.Second }),
	"wireFormat.cacheEnabled=false":         members(func(m *Member) { m.NoCache = true }),
	"wireFormat.tightEncodingEnabled=false": members(func(m *Member) { m.Loose = true }),
	"useKeepAlive=false":                    members(func(m *Member) { m.NoKeepAlive = true }),
	"keepAliveResponseRequired=true":        members(func(m *Member) { m.KeepAliveResponseRequired = true }),
	"minmumWireFormatVersion=12":            nothing,
	"useInactivityMonitor=false&wireFormat.maxInactivityDuration=5": members(func(m *Member) { m.MaxInactivity = socket.Off }),

	"nested.wireFormat.maxInactivityDuration=1000":     members(func(m *Member) { m.MaxInactivity = time.Second }),
	"nested.wireFormat.maxInactivityDuration=0":        members(func(m *Member) { m.MaxInactivity = socket.Off }),
	"wireFormat.maxInactivityDurationInitalDelay=9":    members(func(m *Member) { m.GreetingTimeout = 9 * ms }),
	"wireFormat.maxFrameSize=1000":                     members(func(m *Member) { m.MaxFrameSize = 1000 }),
	"wireFormat.maxFrameSize=9223372036854775807":      members(func(m *Member) { m.MaxFrameSize = math.MaxInt32 - 1 }),
	"wireFormat.maxFrameSizeEnabled=false":             members(func(m *Member) { m.MaxFrameSize = math.MaxInt32 }),
	"wireFormat.tcpNoDelayEnabled=false":               members(func(m *Member) { m.Nagle = true }),
	"wireFormat.stackTraceEnabled=true":                members(func(m *Member) { m.StackTraces = true }),
	"wireFormat.host=orders":                           members(func(m *Member) { m.Host = "orders" }),
	"wireFormat.version=12":                            nothing,
	"jms.userName=ann&jms.password=a%26b@c":            members(func(m *Member) { m.User, m.Password = "ann", "a&b@c" }),
	"jms.connectResponseTimeout=9&connectionTimeout=5": members(func(m *Member) { m.ConnectTimeout = 9 * ms }),
	"jms.useCompression=true":                          members(func(m *Member) { m.Compress = true }),
	"jms.dispatchAsync=false":                          members(func(m *Member) { m.SyncDispatch = true }),
	"jms.maxInflatedDataSizeRatio=2":                   members(func(m *Member) { m.MaxInflatedSize = 200 << 20 }),

	"jms.clientID=ann@shop":                         func(u *URL) { u.Client.ClientID = "ann@shop" },
	"jms.clientIDPrefix=a":                          func(u *URL) { u.Client.IDPrefix = "a" },
	"jms.connectionIDPrefix=b&jms.clientIDPrefix=a": func(u *URL) { u.Client.IDPrefix = "b" },
	"jms.useAsyncSend=true":                         func(u *URL) { u.Client.Unconfirmed = true },
	"jms.alwaysSyncSend=true&jms.useAsyncSend=true": nothing,
	"jms.sendTimeout=9&jms.useAsyncSend=true":       func(u *URL) { u.Client.SendTimeout = 9 * ms },
	"jms.requestTimeout=8":                          func(u *URL) { u.Client.SendTimeout = 8 * ms },
	"jms.closeTimeout=7":                            func(u *URL) { u.Client.CloseTimeout = 7 * ms },
	"jms.producerWindowSize=1024":                   func(u *URL) { u.Client.SendWindow = 1024 },
	"jms.disableTimeStampsByDefault=true":           func(u *URL) { u.Client.NoTimestamps = true },
	"jms.exclusiveConsumer=true":                    func(u *URL) { u.Client.Exclusive = true },
	"jms.useRetroactiveConsumer=true":               func(u *URL) { u.Client.Retroactive = true },
	"jms.consumerExpiryCheckEnabled=false":          func(u *URL) { u.Client.DeliverExpired = true },
	"jms.messagePrioritySupported=false":            nothing,

	"jms.prefetchPolicy.queuePrefetch=0&jms.prefetchPolicy.all=10": func(u *URL) {
		u.Client.Prefetch = jms.PrefetchPolicy{Queue: new(0), Topic: new(10), Durable: new(10), Browser: new(10)}
	},
	"jms.prefetchPolicy.topicPrefetch=100000":         func(u *URL) { u.Client.Prefetch.Topic = new(32767) },
	"jms.prefetchPolicy.durableTopicPrefetch=2":       func(u *URL) { u.Client.Prefetch.Durable = new(2) },
	"jms.prefetchPolicy.queueBrowserPrefetch=3":       func(u *URL) { u.Client.Prefetch.Browser = new(3) },
	"jms.prefetchPolicy.maximumPendingMessageLimit=4": func(u *URL) { u.Client.Prefetch.PendingLimit = 4 },

	"jms.nonBlockingRedelivery=true":                                                                    redelivery(jms.RedeliveryPolicy{NonBlocking: true}),
	"jms.redeliveryPolicy.maximumRedeliveries=0":                                                        redelivery(jms.RedeliveryPolicy{MaxDeliveries: 1}),
	"jms.redeliveryPolicy.maximumRedeliveries=-1":                                                       redelivery(jms.RedeliveryPolicy{MaxDeliveries: jms.Unlimited}),
	"jms.redeliveryPolicy.initialRedeliveryDelay=4000":                                                  redelivery(jms.RedeliveryPolicy{FirstDelay: 4 * time.Second, Delay: time.Second}),
	"jms.redeliveryPolicy.redeliveryDelay=0":                                                            redelivery(jms.RedeliveryPolicy{FirstDelay: time.Second, Delay: jms.NoDelay}),
	"jms.redeliveryPolicy.backOffMultiplier=2":                                                          nothing,
	"jms.redeliveryPolicy.useExponentialBackOff=true":                                                   redelivery(jms.RedeliveryPolicy{FirstDelay: time.Second, Delay: time.Second, Multiplier: 5}),
	"jms.redeliveryPolicy.useCollisionAvoidance=true":                                                   redelivery(jms.RedeliveryPolicy{Jitter: 0.15}),
	"jms.redeliveryPolicy.useCollisionAvoidance=true&jms.redeliveryPolicy.collisionAvoidancePercent=50": redelivery(jms.RedeliveryPolicy{Jitter: 0.5}),
	"jms.redeliveryPolicy.useExponentialBackOff=true&jms.redeliveryPolicy.backOffMultiplier=2&jms.redeliveryPolicy.maximumRedeliveryDelay=9000": redelivery(
		jms.RedeliveryPolicy{FirstDelay: time.Second, Delay: time.Second, Multiplier: 2, MaxDelay: 9 * time.Second}),
}

func TestEachOptionHasItsEffectAndNoOther(t *testing.T) {
	tested := map[*option]bool{}
	for text, change := range effects {
		want := mustParse(t, list)
		change(&want)
		assert.Equal(t, want, mustParse(t, list+"?"+text), text)

		q, err := parseQuery(text, false)
		require.NoError(t, err)
		for o := range q {
			tested[o] = true
		}
	}
	for o := range allOptions {
		assert.True(t, tested[o] || o.meaning == "", "the effect of %s is not tested", o.names[0])
	}
}

// javaOptions are those of ActiveMQ's Java client, by prefix, with their default values.
var javaOptions = map[string]string{
	"": `initialReconnectDelay=10 maxReconnectDelay=30000 useExponentialBackOff=true reconnectDelayExponent=2.0 backOffMultiplier=2
		maxReconnectAttempts=-1 startupMaxReconnectAttempts=-1 timeout=-1 randomize=true backup=false backupPoolSize=1 priorityBackup=false
		priorityURIs=tcp://a:1 trackMessages=false maxCacheSize=131072 trackTransactionProducers=true updateURIsSupported=true
		reconnectSupported=true updateURIsURL=file:brokers rebalanceUpdateURIs=true warnAfterReconnectAttempts=10`,
	"nested.": `connectionTimeout=30000 soTimeout=0 soWriteTimeout=-1 socketBufferSize=65536 ioBufferSize=8192 keepAlive=false soLinger=-1
		tcpNoDelay=true trafficClass=8 diffServ=AF21 typeOfService=8 closeAsync=true useInactivityMonitor=true useKeepAlive=true
		keepAliveResponseRequired=false useLocalHost=false trace=false dynamicManagement=false minmumWireFormatVersion=0`,
	"nested.wireFormat.": `tightEncodingEnabled=true cacheEnabled=true stackTraceEnabled=true tcpNoDelayEnabled=true sizePrefixDisabled=false
		cacheSize=1024 maxInactivityDuration=30000 maxInactivityDurationInitalDelay=10000 maxFrameSize=9223372036854775807
		maxFrameSizeEnabled=true host=a providerName=ActiveMQ providerVersion=5 platformDetails=Java version=12 includePlatformDetails=false`,
	"jms.": `alwaysSessionAsync=true checkForDuplicates=true consumerExpiryCheckEnabled=true copyMessageOnSend=true dispatchAsync=true
		nestedMapAndListEnabled=true optimizedMessageDispatch=true sendAcksAsync=true watchTopicAdvisories=true alwaysSyncSend=false
		useAsyncSend=false useCompression=false optimizeAcknowledge=false exclusiveConsumer=false useRetroactiveConsumer=false
		messagePrioritySupported=false nonBlockingRedelivery=false transactedIndividualAck=false disableTimeStampsByDefault=false
		objectMessageSerializationDefered=false trustAllPackages=false useDedicatedTaskRunner=false rmIdFromConnectionId=false
		strictCompliance=false useVirtualThreadTaskRunner=false sendTimeout=0 connectResponseTimeout=0 requestTimeout=0 producerWindowSize=0
		optimizedAckScheduledAckInterval=0 consumerFailoverRedeliveryWaitPeriod=0 closeTimeout=15000 optimizeAcknowledgeTimeOut=300
		warnAboutUnstartedConnectionTimeout=500 auditDepth=2048 auditMaximumProducerNumber=64 maxThreadPoolSize=1000 xaAckMode=-1
		maxInflatedDataSizeRatio=10.0 clientID=a clientIDPrefix=a connectionIDPrefix=a userName=a password=a`,
	"jms.prefetchPolicy.": `all=1 queuePrefetch=1000 queueBrowserPrefetch=500 topicPrefetch=32767 durableTopicPrefetch=100
		optimizeDurableTopicPrefetch=1000 maximumPendingMessageLimit=0`,
	"jms.redeliveryPolicy.": `maximumRedeliveries=6 initialRedeliveryDelay=1000 redeliveryDelay=1000 maximumRedeliveryDelay=-1
		useExponentialBackOff=false backOffMultiplier=5.0 useCollisionAvoidance=false collisionAvoidancePercent=15 preDispatchCheck=true`,
}

func TestEveryJavaOptionIsAcceptedOrRefusedByName(t *testing.T) {
	var refusals []string
	for prefix, pairs := range javaOptions {
		for pair := range strings.FieldsSeq(pairs) {
			name, _, _ := strings.Cut(strings.TrimPrefix(prefix+pair, nestedPrefix), "=")
			switch u, err := Parse(list + "?" + prefix + pair); {
			case err != nil:
				assert.ErrorContains(t, err, "option "+name+" is not supported: ")
				refusals = append(refusals, name)
			case optionsByName[strings.ToLower(name)].meaning == "":
				assert.Equal(t, mustParse(t, list), u, name)
			}
		}
	}
	assert.ElementsMatch(t, []string{"updateURIsURL", "trafficClass", "diffServ", "typeOfService"}, refusals)
}

func TestAMembersOptionsAreItsOwn(t *testing.T) {
	u := mustParse(t, "failover:(tcp://ann:x@a:1?connectionTimeout=1&soTimeout=1,stomp+ssl://b:2)?nested.soTimeout=2&jms.userName=bob&jms.password=y")
	assert.Equal(t, []Member{
		member(socket.Options{HostPort: "a:1", Address: "tcp://a:1", User: "ann", Password: "x", ConnectTimeout: ms, ReadTimeout: 2 * ms}, socket.OpenWire, false),
		member(socket.Options{HostPort: "b:2", Address: "stomp+ssl://b:2", User: "bob", Password: "y", ReadTimeout: 2 * ms}, socket.STOMP, true),
	}, u.Members)
}

func member(o socket.Options, p socket.Protocol, secure bool) Member {
	m := Member{Protocol: p, Secure: secure}
	m.Options.Options = o
	return m
}
