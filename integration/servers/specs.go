package servers

import (
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// The logins of an [ActiveMQ] with Logins set.
const (
	// User may do anything.
	User     = "admin"
	Password = "secret"
	// Guest may use only the queues and topics whose names start with "guest.".
	Guest         = "guest"
	GuestPassword = "guest"
)

// Prefixes of queue names for which every [ActiveMQ] has a policy. Package conformance names the others.
const (
	// SmallQueues keep all their messages in 1 MiB of memory, and hold up senders when it is full.
	SmallQueues = "small."
	// IndividualQueues each have their own dead-letter queue: "DLQ." and the queue's name.
	IndividualQueues = "individual."
)

// ActiveMQ is ActiveMQ Classic on KahaDB, with the scheduler and the statistics plugin. Its
// schemes are tcp, nio, auto, auto+nio, stomp and stomp+nio.
type ActiveMQ struct {
	// TLS adds the schemes ssl, nio+ssl and stomp+ssl.
	TLS bool
	// ClientCertificates is TLS that refuses a client without a certificate.
	ClientCertificates bool
	// Logins refuses everyone but [User] and [Guest].
	Logins bool
	// NoScheduler turns the scheduler off, as it is in ActiveMQ's own defaults.
	NoScheduler bool
	// StoreLimit is the size of the store in bytes. 8 MiB is a good small one.
	StoreLimit int
	// STOMPFrameLimit is the most bytes in a frame on the stomp and stomp+nio connectors.
	STOMPFrameLimit int
	// UpdateClusterClients makes the broker tell failover clients of the cluster's members.
	UpdateClusterClients bool
	// FullJIT gives the JVM its best speed, in place of its quickest start.
	FullJIT bool
}

func (a ActiveMQ) configure(s *Server) error {
	s.script, s.ready = "activemq", regexp.MustCompile(`Apache ActiveMQ .* started`)
	s.set("LOGINS", a.Logins)
	s.set("SCHEDULER", !a.NoScheduler)
	s.set("STORE_LIMIT", a.StoreLimit)
	s.set("CLUSTER", a.UpdateClusterClients)
	s.set("FULL_JIT", a.FullJIT)

	schemes := []string{"tcp", "nio", "auto", "auto+nio", "stomp", "stomp+nio"}
	if a.TLS || a.ClientCertificates {
		schemes = append(schemes, "ssl", "nio+ssl", "stomp+ssl")
		if err := s.useTLS(); err != nil {
			return err
		}
	}
	if err := s.listen(schemes...); err != nil {
		return err
	}
	connectors := make([]string, len(schemes))
	for i, scheme := range schemes {
		connectors[i] = s.URL(scheme)
		if a.ClientCertificates && strings.HasSuffix(scheme, "ssl") {
			connectors[i] += "?needClientAuth=true"
		}
		if a.STOMPFrameLimit > 0 && (scheme == "stomp" || scheme == "stomp+nio") {
			connectors[i] += "?wireFormat.maxFrameSize=" + strconv.Itoa(a.STOMPFrameLimit)
		}
	}
	s.set("CONNECTORS", strings.Join(connectors, " "))
	return nil
}

// RabbitMQ is RabbitMQ with its STOMP plugin. Its schemes are amqp and stomp, and its URLs hold
// the login. It is Debian's, unless GOJMS_TEST_RABBITMQ_BIN names the bin folder of another.
type RabbitMQ struct {
	// TLS adds the scheme amqps.
	TLS bool
}

func (r RabbitMQ) configure(s *Server) error {
	s.script, s.ready = "rabbitmq", regexp.MustCompile(`Server startup complete`)
	schemes := []string{"amqp", "stomp", "dist", "epmd"}
	if r.TLS {
		schemes = append(schemes, "amqps")
		if err := s.useTLS(); err != nil {
			return err
		}
	}
	err := s.listen(schemes...)
	for scheme, addr := range s.addrs {
		s.urls[scheme] = scheme + "://guest:guest@" + addr
	}
	return err
}

// PostgreSQL has the scheme postgres, whose URL suits pgx.
type PostgreSQL struct{}

func (PostgreSQL) configure(s *Server) error {
	s.script, s.ready = "postgresql", regexp.MustCompile(`ready to accept connections`)
	s.quit = syscall.SIGQUIT // SIGKILL would leave its shared memory behind
	err := s.listen("postgres")
	s.urls["postgres"] = "postgres://test@" + s.addrs["postgres"] + "/postgres?sslmode=disable"
	return err
}

// MariaDB has the scheme mysql, whose URL is a data source name for go-sql-driver/mysql.
type MariaDB struct{}

func (MariaDB) configure(s *Server) error {
	s.script, s.ready = "mariadb", regexp.MustCompile(`ready for connections`)
	err := s.listen("mysql")
	s.urls["mysql"] = "root@tcp(" + s.addrs["mysql"] + ")/test"
	return err
}

// Redis has the scheme redis.
type Redis struct{}

func (Redis) configure(s *Server) error {
	s.script, s.ready = "redis", regexp.MustCompile(`Ready to accept connections`)
	return s.listen("redis")
}
