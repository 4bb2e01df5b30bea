package listener

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/template"
)

// Router shares one destination among handlers, by each message's type id. Add handlers with
// [Route], and pass [Router.Handle] to [Handle]. The zero value is ready, and safe for concurrent use.
type Router struct {
	// Property carries the type id. The default is "_type", as in [template.JSON], and "JMSType"
	// means that header.
	Property string
	// Otherwise handles the messages that have no route. If it is nil, they are dead-lettered at once.
	Otherwise func(context.Context, *jms.Message) error

	routes sync.Map // of a type id to a route
}

type route func(context.Context, template.Converter, *jms.Message) error

// Route has r call fn with the messages of that type id, in place of any earlier handler of it.
// For one that answers, see [Replying].
func Route[T any](r *Router, typeID string, fn func(context.Context, T) error) {
	r.routes.Store(typeID, route(func(ctx context.Context, c template.Converter, msg *jms.Message) error {
		return decodeAndCall(ctx, c, msg, fn)
	}))
}

// Handle passes msg to the handler of its type.
func (r *Router) Handle(ctx context.Context, msg *jms.Message) error {
	property := cmp.Or(r.Property, template.DefaultTypeProperty)
	id := msg.Type()
	if property != "JMSType" {
		id = textProperty(msg, property)
	}
	found, ok := r.routes.Load(id)
	switch {
	case ok:
		var converter template.Converter
		if l := listenerOf(ctx); l != nil {
			converter = l.converter
		}
		return found.(route)(ctx, converter, msg)
	case r.Otherwise != nil:
		return r.Otherwise(ctx, msg)
	}
	return Permanent(fmt.Errorf("there is no route for %s %.200q", property, id))
}

// textProperty returns a property as text, or "" if it is absent.
func textProperty(msg *jms.Message, name string) string {
	switch value, _ := msg.Property(name); v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	default:
		return fmt.Sprint(v)
	}
}
