package brokerurl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gojms/gojms/internal/suggest"
	"github.com/gojms/gojms/internal/transport/openwire"
	"github.com/gojms/gojms/internal/transport/socket"
)

// Member is one broker of a URL. The options that only OpenWire has are zero for other protocols.
type Member struct {
	openwire.Options
	Protocol socket.Protocol
	// Secure asks for TLS, and AnyHostName for a trusted certificate whatever host it names.
	Secure, AnyHostName bool
	// VirtualHost is RabbitMQ's virtual host.
	VirtualHost string
	// Priority is set for a member that priorityBackup prefers.
	Priority bool
}

// Peer returns the member for a URL that m's broker has given for one of its peers. The peer gets
// m's settings, and no others. It is left out if it would take another protocol, or drop TLS.
func (m Member) Peer(text string) (Member, bool) {
	address, _, _ := strings.Cut(trim(text), "?")
	peer, err := parseMember(address)
	if err != nil || peer.Protocol != m.Protocol || m.Secure && !peer.Secure {
		return Member{}, false
	}
	m.HostPort, m.Address, m.Secure, m.Host, m.Priority = peer.HostPort, peer.Address, peer.Secure, "", false
	return m, true
}

type scheme struct {
	protocol socket.Protocol
	secure   bool
	// usual is the spelling in addresses, so that one broker has one address.
	usual string
	port  string
}

var (
	tcp      = scheme{socket.OpenWire, false, "tcp", "61616"}
	ssl      = scheme{socket.OpenWire, true, "ssl", "61617"}
	stomp    = scheme{socket.STOMP, false, "stomp", "61613"}
	stompSSL = scheme{socket.STOMP, true, "stomp+ssl", "61614"}

	schemes = map[string]scheme{
		"tcp": tcp, "nio": tcp, "auto": tcp, "auto+nio": tcp,
		"ssl": ssl, "nio+ssl": ssl, "auto+ssl": ssl, "auto+nio+ssl": ssl,
		"stomp": stomp, "stomp+nio": stomp,
		"stomp+ssl": stompSSL, "stomp+nio+ssl": stompSSL,
		"amqp":  {socket.AMQP, false, "amqp", "5672"},
		"amqps": {socket.AMQP, true, "amqps", "5671"},
	}
)

const (
	workingSchemes = "use tcp://, ssl://, stomp:// or stomp+ssl:// for ActiveMQ, and amqp:// or amqps:// for RabbitMQ"
	listByHand     = "list the brokers, as in failover:(tcp://a:61616,tcp://b:61616)"
)

// refusedSchemes is keyed by a scheme's first word.
var refusedSchemes = map[string]string{
	"vm":   "it is a broker inside a JVM; for one inside a Go test, use package mqtest",
	"amqp": "it is ActiveMQ's AMQP 1.0; " + workingSchemes,
	"udp":  workingSchemes, "http": workingSchemes, "https": workingSchemes,
	"mqtt": workingSchemes, "mqtts": workingSchemes, "ws": workingSchemes, "wss": workingSchemes,
	"discovery": listByHand, "multicast": listByHand, "zeroconf": listByHand, "peer": listByHand,
	"static": listByHand, "masterslave": listByHand, "fanout": listByHand,
	"failover": "one list cannot hold another",
}

var (
	// A scheme has "//" after it, or a bracket, or else it would be a host.
	schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]{0,30})\s*:\s*(//|\(|[a-z+]+://)`)
	brokenScheme = regexp.MustCompile(`^[A-Za-z+]+(:/|//|:\\|;//)`)
	settingName  = regexp.MustCompile(`^[\w.-]+\s*=\s*["']?[A-Za-z+]+:[/(]`)
	hostName     = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)
)

var errNoQuestionMark = errors.New(`options must start with "?"`)

// parseMember reads a member's URL up to its query.
func parseMember(text string) (Member, error) {
	if err := checkLeftovers(text); err != nil {
		return Member{}, err
	}
	kind, rest, err := cutScheme(trim(text))
	if err != nil {
		return Member{}, err
	}
	m := Member{Protocol: kind.protocol, Secure: kind.secure}
	if credentials, after, ok := strings.Cut(rest, "@"); ok {
		if strings.Contains(strings.ToLower(credentials), "jms.password=") { // the "@" is in that option's value
			return Member{}, errNoQuestionMark
		}
		user, password, _ := strings.Cut(credentials, ":")
		var userErr error
		m.User, userErr = url.PathUnescape(user)
		if m.Password, err = url.PathUnescape(password); err != nil || userErr != nil {
			return Member{}, errors.New(`the user name or password has a "%" that starts no escape; write it as %25`)
		}
		rest = after
	}
	hostPort, path, _ := strings.Cut(rest, "/")
	if m.HostPort, err = parseHostPort(trim(hostPort), kind.port); err != nil {
		return Member{}, err
	}
	m.Address = kind.usual + "://" + m.HostPort

	switch {
	case kind.protocol == socket.AMQP:
		if m.VirtualHost, err = url.PathUnescape(cmp.Or(path, "/")); err != nil {
			return Member{}, errors.New(`the virtual host has a "%" that starts no escape; write it as %25`)
		}
		if m.VirtualHost != "/" {
			m.Address += "/" + url.PathEscape(m.VirtualHost)
		}
	case path != "":
		return Member{}, fmt.Errorf(`%s:// takes no path: options start with "?", members are joined by ",", and a local address is set with gojms.WithDialer`, kind.usual)
	}
	return m, nil
}

// checkLeftovers names what has been pasted along with a member, and is no part of it.
func checkLeftovers(text string) error {
	address := text[strings.LastIndexByte(text, '@')+1:]
	switch {
	case settingName.MatchString(text):
		return errors.New(`leave out the name of the setting and its "="`)
	case strings.Contains(address, "${"), strings.HasPrefix(address, "$"):
		return errors.New("a ${...} placeholder has not been filled in")
	case strings.ContainsAny(address, quoteMarks), strings.IndexAny(text, quoteMarks) == 0:
		return errors.New("a quotation mark is out of place")
	}
	return nil
}

const quoteMarks = "\"`“”"

func cutScheme(text string) (scheme, string, error) {
	match := schemePrefix.FindStringSubmatch(text)
	switch {
	case match != nil:
	case brokenScheme.MatchString(text):
		return scheme{}, "", errors.New(`the scheme must be followed by "://", as in tcp://localhost:61616`)
	case strings.Contains(text, "@"):
		return scheme{}, "", errors.New("a URL with credentials needs a scheme, as in tcp://user:password@localhost:61616")
	default:
		return tcp, text, nil
	}
	name := strings.ToLower(match[1])
	if kind, ok := schemes[name]; ok {
		if match[2] != "//" {
			return scheme{}, "", fmt.Errorf(`the scheme %q must be followed by "://" and a host`, name)
		}
		return kind, text[len(match[0]):], nil
	}
	family, _, _ := strings.Cut(name, "+")
	if why, ok := refusedSchemes[family]; ok {
		return scheme{}, "", fmt.Errorf("the scheme %q is not supported: %s", name, why)
	}
	if near, ok := suggest.Nearest(name, append(slices.Sorted(maps.Keys(schemes)), "failover")); ok {
		return scheme{}, "", fmt.Errorf("unknown scheme %q; did you mean %q?", name, near)
	}
	return scheme{}, "", fmt.Errorf("unknown scheme: %s", workingSchemes)
}

// parseHostPort quotes nothing in its errors, since "user:password" with no "@host" ends up here.
func parseHostPort(text, defaultPort string) (string, error) {
	if strings.ContainsAny(text, "()") {
		return "", errors.New("a bracket is out of place; write a list as failover:(tcp://a:61616,tcp://b:61616)")
	}
	if strings.ContainsAny(text, "&=") {
		return "", errNoQuestionMark
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = net.SplitHostPort(text + ":")
	}
	if err != nil {
		return "", errors.New(`write each broker as scheme://host:port, with "," between brokers and an IPv6 address in square brackets`)
	}
	if ip, err := netip.ParseAddr(strings.Replace(host, "%25", "%", 1)); err == nil {
		host = ip.String()
	} else if host = strings.ToLower(host); !hostName.MatchString(host) {
		return "", errors.New("the host is missing, or is neither a name nor an IP address")
	}
	number, err := strconv.ParseUint(cmp.Or(port, defaultPort), 10, 16)
	if err != nil || number == 0 {
		return "", errors.New("the port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}
