package stomp

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	wire "github.com/gojms/gojms/internal/stomp"
	"github.com/gojms/gojms/jms"
)

// Over STOMP the broker names a temporary destination itself, after the socket and a count. The
// name that the client chose is good on that socket only.

// temps has the temporary destinations of every live link. Their names are unique in the world, and
// any connection of the process may be handed one.
var temps = tempTable{byChosen: map[jms.Destination]temp{}, byPhysical: map[jms.Destination]jms.Destination{}}

type temp struct {
	physical jms.Destination
	owner    *driver
}

type tempTable struct {
	mu         sync.Mutex
	byChosen   map[jms.Destination]temp
	byPhysical map[jms.Destination]jms.Destination
}

func (t *tempTable) add(chosen, physical jms.Destination, owner *driver) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byPhysical, t.byChosen[chosen].physical)
	t.byChosen[chosen], t.byPhysical[physical] = temp{physical, owner}, chosen
}

// remove leaves a destination that a later link has created again.
func (t *tempTable) remove(chosen jms.Destination, owner *driver) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entry := t.byChosen[chosen]; entry.owner == owner {
		delete(t.byChosen, chosen)
		delete(t.byPhysical, entry.physical)
	}
}

func (t *tempTable) find(chosen jms.Destination) temp {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byChosen[chosen]
}

// chosen returns the name by which this process knows a destination.
func (t *tempTable) chosen(dest jms.Destination) jms.Destination {
	if !dest.IsTemporary() {
		return dest
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if chosen, ok := t.byPhysical[dest]; ok {
		return chosen
	}
	return dest
}

// address returns the header for a destination.
func (d *driver) address(dest jms.Destination) string {
	if dest.IsComposite() {
		var members []string
		for _, member := range dest.Members() {
			members = append(members, d.address(member))
		}
		return strings.Join(members, ",")
	}
	private := false
	if dest.IsTemporary() {
		entry := temps.find(dest)
		if private = entry.owner == d; !private && entry.owner != nil {
			dest = entry.physical
		}
	}
	prefix := wire.Prefix(dest.Kind(), private)
	if prefix == "" {
		d.refuse(unsupported(fmt.Sprintf("destination %q", dest)))
	}
	return prefix + dest.Name()
}

// createTemp names the destination in a frame, which is what creates it.
func (d *driver) createTemp(chosen jms.Destination, done func(error)) {
	if d.connectionID == "" {
		d.refuse(d.tempErr)
		return
	}
	d.temps = append(d.temps, chosen)
	temps.add(chosen, jms.NewDestination(chosen.Kind(), d.connectionID+":"+strconv.Itoa(len(d.temps))), d)
	d.trial(&jms.Subscribe{Destination: chosen}, func(err error) { d.complete(done, err) })
}

// dropTemps runs once the writer has ended.
func (d *driver) dropTemps() {
	for _, chosen := range d.temps {
		temps.remove(chosen, d)
	}
}
