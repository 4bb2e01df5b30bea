package stomp

import (
	"strings"

	"github.com/gojms/gojms/jms"
)

// The prefixes of destinations. A temporary one has a private name on the connection that made it,
// and is remote to all others.
var (
	publicPrefixes = [...]string{
		jms.KindQueue:     "/queue/",
		jms.KindTopic:     "/topic/",
		jms.KindTempQueue: "/remote-temp-queue/",
		jms.KindTempTopic: "/remote-temp-topic/",
	}
	privatePrefixes = [len(publicPrefixes)]string{
		jms.KindTempQueue: "/temp-queue/",
		jms.KindTempTopic: "/temp-topic/",
	}
)

// Prefix returns what goes before the name of a destination, or "" if STOMP has no such kind.
func Prefix(kind jms.DestinationKind, private bool) string {
	switch {
	case int(kind) >= len(publicPrefixes):
		return ""
	case private:
		return privatePrefixes[kind]
	default:
		return publicPrefixes[kind]
	}
}

// CutPrefix is the reverse of [Prefix]. The kind is zero if s has no prefix.
func CutPrefix(s string) (kind jms.DestinationKind, name string, private bool) {
	for kind = jms.KindQueue; kind <= jms.KindTempTopic; kind++ {
		for _, private = range [...]bool{false, true} {
			if prefix := Prefix(kind, private); prefix != "" && strings.HasPrefix(s, prefix) {
				return kind, s[len(prefix):], private
			}
		}
	}
	return 0, s, false
}

// ParseDestination reads a destination header. The result is zero if s has no prefix or no name.
func ParseDestination(s string) jms.Destination {
	kind, name, _ := CutPrefix(s)
	if kind == 0 {
		return jms.Destination{}
	}
	if !strings.Contains(name, ",") {
		if d := jms.NewDestination(kind, name); d.Name() != "" {
			return d
		}
		return jms.Destination{}
	}
	// Clients prefix every member as they do the first, while the broker writes "queue://".
	members := jms.NewDestination(kind, name).Members()
	if len(members) == 0 {
		return jms.Destination{}
	}
	for i, m := range members {
		if kind, name, _ := CutPrefix(m.Name()); kind != 0 {
			members[i] = jms.NewDestination(kind, name)
		}
	}
	return jms.Composite(members[0], members[1:]...)
}
