package brokerurl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gojms/gojms/internal/transport/socket"
	"github.com/gojms/gojms/jms"
)

// groups is every option. They are applied in this order, so a later one can override an earlier.
var groups = []group{
	{"Failover", false, failoverOptions},
	{"Sockets", true, socketOptions},
	{"Wire format", true, wireFormatOptions},
	{"Client", false, clientOptions},
	{"Prefetch", false, prefetchOptions},
	{"Redelivery", false, redeliveryOptions},
}

var failoverOptions = slices.Concat([]*option{
	millisOrNone.option("timeout", "-1", "Longest that a call waits for a connection, while reconnecting goes on. With -1 or 0, only the call's own limit applies.",
		func(s *settings, d time.Duration) { s.client.ConnectWait = max(d, 0) }),
	millis.option("initialReconnectDelay retryInterval", "10", "Wait after a lost link, and after the first failed attempt. At least 1.",
		func(s *settings, d time.Duration) { s.failover.InitialDelay = max(d, time.Millisecond) }),
	millis.option("maxReconnectDelay maxRetryInterval", "1000", "Cap on the waits. Java's default is 30000.",
		func(s *settings, d time.Duration) { s.failover.MaxDelay = max(d, time.Millisecond) }),
	flag.option("useExponentialBackOff", "true", "With false, every wait is the initial one.",
		func(s *settings, v bool) { s.steadyDelay = !v }),
	growth.option("reconnectDelayExponent backOffMultiplier retryIntervalMultiplier", "2", "Each wait is this many times the last.",
		func(s *settings, f float64) { s.failover.Multiplier = f }),
	countOrNone.option("maxReconnectAttempts reconnectAttempts", "-1", "Rounds over the list before giving up. -1 is for ever; 0 dials once and never reconnects.",
		func(s *settings, n int) { s.attempts = &n }),
	countOrNone.option("startupMaxReconnectAttempts initialConnectAttempts", "-1; 1 for a plain URL", "The same for the first connection. -1 follows `maxReconnectAttempts`.",
		func(s *settings, n int) { s.atStartup = &n }),
	flag.option("randomize", "true", "Shuffle the list. Either way, the broker that just failed goes last.",
		func(s *settings, v bool) { s.failover.Ordered = !v }),
	flag.option("backup", "false", "Stay logged in to another broker, and go there first, with no wait, when the link is lost.",
		func(s *settings, v bool) { s.backup = v }),
	count.option("backupPoolSize", "1", "With `backup`, how many such brokers, up to 16.",
		func(s *settings, n int) { s.backups = &n }),
	flag.option("priorityBackup", "false", "Prefer the priority brokers, and move back when one returns.",
		func(s *settings, v bool) { s.priorityBackup = v }),
	text.option("priorityURIs", "the first member", "With `priorityBackup`, the priority brokers, separated by commas.",
		func(s *settings, v string) { s.priorityURIs = v }),
	flag.option("updateURIsSupported", "true", "Add the cluster members that a broker announces.",
		func(s *settings, v bool) { s.failover.IgnoreUpdates = !v }),
	flag.option("rebalanceUpdateURIs", "true", "Move when a broker rebalances its clients.",
		func(s *settings, v bool) { s.failover.IgnoreRebalance = !v }),
	flag.option("reconnectSupported", "true", "Move when a broker names another to go to.",
		func(s *settings, v bool) { s.failover.IgnoreMoves = !v }),
	refused("updateURIsURL", "list the brokers in the URL, or turn on updateClusterClients at the broker"),
	refused("nestedExtraQueryOptions", `put "nested." before each option instead`),
},
	flag.knobs("trackMessages trackTransactionProducers ha"),
	countOrNone.knobs("maxCacheSize warnAfterReconnectAttempts reconnectDelay"),
)

const (
	brokerOnly = "it belongs to a broker's transportConnector, not to a client's URL"
	useTLS     = "pass a tls.Config to gojms.WithTLS"
	// openWireVersion is the only one that is spoken.
	openWireVersion = 12
)

var socketOptions = slices.Concat([]*option{
	millis.option("connectionTimeout connection_timeout", "30000", "Limit on the TCP and TLS connect, and then on the login. 0 is none.",
		func(s *settings, d time.Duration) { s.ConnectTimeout = orOff(d) }),
	millis.option("soTimeout socket.soTimeout", "0", "End a link on which nothing arrives for this long. 0 is off.",
		func(s *settings, d time.Duration) { s.ReadTimeout = d }),
	millisOrNone.option("soWriteTimeout", "0", "End a link when one write takes this long. 0 is off.",
		func(s *settings, d time.Duration) { s.WriteTimeout = max(d, 0) }),
	flag.option("keepAlive socket.keepAlive", "the dialer's", "TCP's own keep-alive probes, after 15 idle seconds.",
		func(s *settings, v bool) {
			if s.TCPKeepAlive = socket.Off; v {
				s.TCPKeepAlive = 15 * time.Second
			}
		}),
	flag.option("tcpNoDelay socket.tcpNoDelay", "true", "`TCP_NODELAY`.",
		func(s *settings, v bool) { s.Nagle = !v }),
	countOrNone.option("soLinger", "-1", "`SO_LINGER`, in seconds. -1 is off.",
		func(s *settings, n int) { s.Linger = &n }),
	count.option("socketBufferSize", "the system's", "The kernel's send and receive buffers, in bytes.",
		func(s *settings, n int) { s.SocketBufferSize = n }),
	count.option("ioBufferSize", "65536", "Bytes gathered for one read or write, from 64 KiB to 16 MiB.",
		func(s *settings, n int) { s.IOBufferSize = min(n, 16<<20) }),
	flag.option("verifyHostName socket.verifyHostName", "true", "With false, the certificate must be trusted but may name any host.",
		func(s *settings, v bool) { s.AnyHostName = !v }),
	count.option("heartbeat", "15", "RabbitMQ's spelling, in seconds: half of `wireFormat.maxInactivityDuration`.",
		func(s *settings, n int) { s.MaxInactivity = orOff(2 * time.Duration(n) * time.Second) }),
	flag.option("useInactivityMonitor", "true", "With false, the same as `wireFormat.maxInactivityDuration=0`.",
		func(s *settings, v bool) {
			if !v {
				s.MaxInactivity = socket.Off
			}
		}),
	openWireFlag("useKeepAlive", true, "Send keep-alives on an idle link.",
		func(s *settings, v bool) { s.NoKeepAlive = !v }),
	openWireFlag("keepAliveResponseRequired", false, "Ask the broker to answer each keep-alive.",
		func(s *settings, v bool) { s.KeepAliveResponseRequired = v }),
	count.checked("minmumWireFormatVersion", "0", "Spelled so in Java. The version is always 12, so more is an error.",
		func(_ *settings, n int) error { return speaksVersion(n <= openWireVersion) }),
	refused("trafficClass diffServ typeOfService", "set it in the Control function of a net.Dialer, and pass that to gojms.WithDialer"),
	refused("socket.enabledProtocols socket.enabledCipherSuites cacertfile certfile keyfile server_name_indication verify", useTLS),
	refused("sslEnabled trustStorePath trustStorePassword keyStorePath keyStorePassword", "use ssl://, and "+useTLS),
	refused("maximumConnections backlog useQueueForAccept allowLinkStealing needClientAuth wantClientAuth updateClusterClients "+
		"updateClusterClientsOnRemove updateClusterFilter rebalanceClusterClients auditNetworkProducers", brokerOnly),
},
	flag.knobs("closeAsync useLocalHost trace dynamicManagement startLogging daemon"),
	count.knobs("jmxPort channel_max frame_max"),
	text.knobs("logWriterName threadName"),
)

func speaksVersion(ok bool) error {
	if !ok {
		return fmt.Errorf("only OpenWire version %d is supported", openWireVersion)
	}
	return nil
}

var wireFormatOptions = slices.Concat([]*option{
	millisOrNone.option("wireFormat.maxInactivityDuration", "30000", "Silence after which a link counts as dead. It paces the heartbeats of all three protocols. 0 is off.",
		func(s *settings, d time.Duration) {
			if s.MaxInactivity != socket.Off {
				s.MaxInactivity = orOff(d)
			}
		}),
	millis.option("wireFormat.maxInactivityDurationInitalDelay wireFormat.maxInactivityDurationInitialDelay", "10000", "Limit on the wait for the broker's first frame. 0 is none.",
		func(s *settings, d time.Duration) { s.GreetingTimeout = orOff(d) }),
	count.option("wireFormat.maxFrameSize", "104857600", "Most bytes in a frame, either way. The broker's limit applies if it is lower, less 1 KiB that it needs to deliver a message.",
		func(s *settings, n int) { s.MaxFrameSize = n }),
	flag.option("wireFormat.maxFrameSizeEnabled", "true", "With false, this side's limit is the protocol's 2 GiB.",
		func(s *settings, v bool) {
			if !v {
				s.MaxFrameSize = math.MaxInt32
			}
		}),
	flag.option("wireFormat.tcpNoDelayEnabled", "true", "With false, the same as `tcpNoDelay=false`.",
		func(s *settings, v bool) { s.Nagle = s.Nagle || !v }),
	openWireFlag("wireFormat.stackTraceEnabled", false, "Add the causes from the broker's stack traces to its errors.",
		func(s *settings, v bool) { s.StackTraces = v }),
	openWireFlag("wireFormat.tightEncodingEnabled", true, "Pack frames, which saves the broker copying large ones.",
		func(s *settings, v bool) { s.Loose = !v }),
	openWireFlag("wireFormat.cacheEnabled", true, "Send an id or destination that comes again as a number.",
		func(s *settings, v bool) { s.NoCache = !v }),
	text.option("wireFormat.host", "the member's host", "The host named in the greeting of OpenWire or STOMP.",
		func(s *settings, v string) { s.Host = v }),
	count.checked("wireFormat.version", "12", "The version is always 12, so less is an error.",
		func(_ *settings, n int) error { return speaksVersion(n >= openWireVersion) }),
},
	flag.knobs("wireFormat.sizePrefixDisabled wireFormat.includePlatformDetails"),
	count.knobs("wireFormat.cacheSize"),
	text.knobs("wireFormat.providerName wireFormat.providerVersion wireFormat.platformDetails"),
)

var clientOptions = slices.Concat([]*option{
	text.option("jms.userName", "none", "The login, for members with no `user:password@`.",
		func(s *settings, v string) { s.User = cmp.Or(s.User, v) }).ofMember(),
	text.option("jms.password", "none", "Its password.",
		func(s *settings, v string) { s.Password = cmp.Or(s.Password, v) }).ofMember(),
	text.option("jms.clientID", "none", "The client id, which durable subscriptions need.",
		func(s *settings, v string) { s.client.ClientID = v }),
	text.option("jms.clientIDPrefix", "the host's name", "The same as `jms.connectionIDPrefix`, which wins if both are given.",
		func(s *settings, v string) { s.client.IDPrefix = v }),
	text.option("jms.connectionIDPrefix", "the host's name", "Start of the ids of links and messages, after `ID:`.",
		func(s *settings, v string) { s.client.IDPrefix = v }),
	flag.option("jms.useAsyncSend", "false", "Send without waiting for the broker's word. Such messages can be lost.",
		func(s *settings, v bool) { s.client.Unconfirmed = v }),
	flag.option("jms.alwaysSyncSend", "false", "Overrides `jms.useAsyncSend`. Without that, every send is confirmed anyway.",
		func(s *settings, v bool) { s.client.Unconfirmed = s.client.Unconfirmed && !v }),
	millis.option("jms.requestTimeout", "30000", "The same limit as `jms.sendTimeout`, which wins if both are given.",
		func(s *settings, d time.Duration) { s.client.SendTimeout = d }),
	millis.option("jms.sendTimeout", "30000", "Limit on a send, commit or request whose context has no deadline. 0 is the default. As in Java, any other value overrides `jms.useAsyncSend`.",
		func(s *settings, d time.Duration) {
			if d > 0 {
				s.client.SendTimeout, s.client.Unconfirmed = d, false
			}
		}),
	millis.option("jms.closeTimeout", "15000", "Limit on a `Close` whose context has no deadline. 0 is the default.",
		func(s *settings, d time.Duration) { s.client.CloseTimeout = d }),
	millis.option("jms.connectResponseTimeout", "30000", "The same limit as `connectionTimeout`; the longer wins if both are given.",
		func(s *settings, d time.Duration) {
			if s.ConnectTimeout != socket.Off {
				s.ConnectTimeout = max(s.ConnectTimeout, d)
			}
		}).ofMember(),
	count.option("jms.producerWindowSize", "8388608", "Bytes of asynchronous and unconfirmed sends that may be unanswered, for each destination. 0 is the default.",
		func(s *settings, n int) { s.client.SendWindow = n }),
	flag.option("jms.disableTimeStampsByDefault", "false", "Leave `JMSTimestamp` unset on messages that do not expire.",
		func(s *settings, v bool) { s.client.NoTimestamps = v }),
	flag.option("jms.exclusiveConsumer", "false", "Make every queue consumer exclusive.",
		func(s *settings, v bool) { s.client.Exclusive = v }),
	flag.option("jms.useRetroactiveConsumer", "false", "Make every topic consumer retroactive.",
		func(s *settings, v bool) { s.client.Retroactive = v }),
	flag.option("jms.consumerExpiryCheckEnabled", "true", "With false, messages that expired while prefetched are still delivered.",
		func(s *settings, v bool) { s.client.DeliverExpired = !v }),
	openWireFlag("jms.useCompression", false, "Deflate the bodies that are sent.",
		func(s *settings, v bool) { s.Compress = v }),
	openWireFlag("jms.dispatchAsync", true, "With false, the broker writes deliveries from the sender's thread.",
		func(s *settings, v bool) { s.SyncDispatch = !v }),
	growth.option("jms.maxInflatedDataSizeRatio", "1", "A compressed body may inflate to this many times the frame limit.",
		func(s *settings, f float64) {
			s.MaxInflatedSize = int(min(f*float64(cmp.Or(s.MaxFrameSize, socket.DefaultMaxFrameSize)), math.MaxInt32))
		}).ofMember(),
	flag.checked("jms.messagePrioritySupported", "false", "True is an error: prefetched messages keep the broker's order.",
		func(_ *settings, v bool) error {
			if v {
				return errors.New("prefetched messages keep the broker's order; set prioritizedMessages at the broker, and use a small prefetch")
			}
			return nil
		}),
},
	flag.knobs(`jms.alwaysSessionAsync jms.checkForDuplicates jms.copyMessageOnSend jms.nestedMapAndListEnabled
		jms.optimizedMessageDispatch jms.sendAcksAsync jms.watchTopicAdvisories jms.optimizeAcknowledge jms.transactedIndividualAck
		jms.objectMessageSerializationDefered jms.trustAllPackages jms.useDedicatedTaskRunner jms.rmIdFromConnectionId
		jms.strictCompliance jms.useVirtualThreadTaskRunner jms.statsEnabled`),
	countOrNone.knobs(`jms.optimizedAckScheduledAckInterval jms.consumerFailoverRedeliveryWaitPeriod jms.optimizeAcknowledgeTimeOut
		jms.warnAboutUnstartedConnectionTimeout jms.auditDepth jms.auditMaximumProducerNumber jms.maxThreadPoolSize jms.xaAckMode`),
	text.knobs("jms.trustedPackages"),
)

func prefetch(name, meaning string, set func(p *jms.PrefetchPolicy, n *int)) *option {
	return count.option("jms.prefetchPolicy."+name, "follows the handlers", meaning,
		func(s *settings, n int) { set(&s.client.Prefetch, new(min(n, math.MaxInt16))) })
}

var prefetchOptions = slices.Concat([]*option{
	prefetch("all", "All four below, each of which overrides it. At most 32767; 0 fetches on demand.",
		func(p *jms.PrefetchPolicy, n *int) { p.Queue, p.Topic, p.Durable, p.Browser = n, n, n, n }),
	prefetch("queuePrefetch", "For queue consumers.", func(p *jms.PrefetchPolicy, n *int) { p.Queue = n }),
	prefetch("topicPrefetch", "For topic consumers.", func(p *jms.PrefetchPolicy, n *int) { p.Topic = n }),
	prefetch("durableTopicPrefetch", "For durable subscriptions.", func(p *jms.PrefetchPolicy, n *int) { p.Durable = n }),
	prefetch("queueBrowserPrefetch", "For browsing.", func(p *jms.PrefetchPolicy, n *int) { p.Browser = n }),
	count.option("jms.prefetchPolicy.maximumPendingMessageLimit", "0", "Lets the broker discard a topic consumer's backlog beyond this many messages. 0 is off.",
		func(s *settings, n int) { s.client.Prefetch.PendingLimit = n }),
},
	count.knobs("jms.prefetchPolicy.optimizeDurableTopicPrefetch"),
)

var redeliveryOptions = slices.Concat([]*option{
	countOrNone.option("jms.redeliveryPolicy.maximumRedeliveries", "6", "Deliveries after the first. -1 is no limit.",
		func(s *settings, n int) { s.redelivery.maxDeliveries = cmp.Or(n+1, jms.Unlimited) }),
	millis.option("jms.redeliveryPolicy.initialRedeliveryDelay", "1000", "Wait before the first redelivery.",
		func(s *settings, d time.Duration) { s.redelivery.first = &d }),
	millis.option("jms.redeliveryPolicy.redeliveryDelay", "1000", "Wait before later ones, without back-off.",
		func(s *settings, d time.Duration) { s.redelivery.later = &d }),
	flag.option("jms.redeliveryPolicy.useExponentialBackOff", "false", "Multiply each wait to get the next.",
		func(s *settings, v bool) { s.redelivery.backOff = v }),
	factor.option("jms.redeliveryPolicy.backOffMultiplier", "5", "By how much.",
		func(s *settings, f float64) { s.redelivery.multiplier = &f }),
	millisOrNone.option("jms.redeliveryPolicy.maximumRedeliveryDelay", "-1", "Cap on the waits, with back-off. -1 is none.",
		func(s *settings, d time.Duration) { s.redelivery.limit = &d }),
	flag.option("jms.redeliveryPolicy.useCollisionAvoidance", "false", "Vary each wait at random.",
		func(s *settings, v bool) { s.redelivery.jitter = v }),
	percent.option("jms.redeliveryPolicy.collisionAvoidancePercent", "15", "By up to how much.",
		func(s *settings, f float64) { s.redelivery.deviation = new(f / 100) }),
	flag.option("jms.nonBlockingRedelivery", "false", "Let other messages pass while one waits.",
		func(s *settings, v bool) { s.redelivery.nonBlocking = v }),
},
	flag.knobs("jms.redeliveryPolicy.preDispatchCheck"),
)
