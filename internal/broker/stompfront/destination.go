package stompfront

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

var errNoName = errors.New("a destination has no name")

// destination reads a destination header, and creates the private temporary destinations in it.
// With guess set, a name without a prefix is a queue, or what "topic://" and the like say.
func (c *converter) destination(header string, guess bool) (openwire.Destination, error) {
	var all openwire.Destination
	var others strings.Builder
	for member := range strings.SplitSeq(strings.TrimRight(strings.TrimSpace(header), ","), ",") {
		var d openwire.Destination
		switch kind, name, private := stomp.CutPrefix(member); {
		case private:
			d = c.temporary(member, kind)
		case kind != 0:
			d = openwire.DestinationOf(jms.NewDestination(kind, name))
		case guess:
			d = guessDestination(name)
		default:
			return all, refuse("Illegal destination name: [%s] -- ActiveMQ STOMP destinations must begin with one of: "+
				"/queue/ /topic/ /temp-queue/ /temp-topic/", header)
		}
		switch {
		case d.Name == "":
			return all, errNoName
		case all.Name == "":
			all = d
		default:
			others.WriteString("," + d.String())
		}
	}
	all.Name += others.String()
	return all, nil
}

func guessDestination(name string) openwire.Destination {
	if parsed, err := jms.ParseDestination(name); err == nil && parsed.Kind() != jms.KindExchange {
		return openwire.DestinationOf(parsed)
	}
	return openwire.DestinationOf(jms.Queue(name))
}

func (c *converter) temporary(privateName string, kind jms.DestinationKind) openwire.Destination {
	d, ok := c.temporaries[privateName]
	if !ok {
		d = openwire.DestinationOf(jms.NewDestination(kind, fmt.Sprintf("%s:%d", c.id, len(c.temporaries)+1)))
		c.temporaries[privateName], c.privateNames[d] = d, privateName
		c.tell(&openwire.DestinationInfo{ConnectionID: c.id, Destination: d, Operation: openwire.DestinationAdd})
	}
	return d
}

// show returns the header for a destination, which is empty if d is zero.
func (c *converter) show(d openwire.Destination) string {
	if name, ok := c.privateNames[d]; ok {
		return name
	}
	return stomp.Prefix(d.JMS().Kind(), false) + d.Name
}
