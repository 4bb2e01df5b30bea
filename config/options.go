package config

import (
	"cmp"
	"context"
	"errors"

	"github.com/gojms/gojms"
	"github.com/gojms/gojms/internal/brokerurl"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/listener"
	"github.com/gojms/gojms/template"
)

// Connect is [gojms.Connect] with these settings. Those in opts win.
func (c Config) Connect(ctx context.Context, opts ...gojms.Option) (*jms.Connection, error) {
	own, err := c.connectionOptions()
	if err != nil {
		return nil, err
	}
	return gojms.Connect(ctx, c.url(), append(own, opts...)...)
}

// Open is [gojms.Open] with these settings. Those in opts win.
func (c Config) Open(opts ...gojms.Option) (*jms.Connection, error) {
	own, err := c.connectionOptions()
	if err != nil {
		return nil, err
	}
	return gojms.Open(c.url(), append(own, opts...)...)
}

func (c Config) connectionOptions() (opts []gojms.Option, _ error) {
	if c.User != "" || c.Password != "" {
		u, err := brokerurl.Parse(c.url())
		if err != nil {
			return nil, err
		}
		user, password := u.Login()
		if user, password = cmp.Or(c.User, user), cmp.Or(c.Password, password); user == "" {
			return nil, errors.New("config: a password is set, but no user")
		}
		opts = append(opts, gojms.WithCredentials(user, password))
	}
	if c.ClientID != "" {
		opts = append(opts, gojms.WithClientID(c.ClientID))
	}
	if c.SendTimeout != 0 {
		opts = append(opts, gojms.WithSendTimeout(c.SendTimeout))
	}
	if c.CloseTimeout != 0 {
		opts = append(opts, gojms.WithCloseTimeout(c.CloseTimeout))
	}
	if c.NonBlockingRedelivery {
		opts = append(opts, gojms.WithNonBlockingRedelivery())
	}
	return opts, nil
}

// TemplateOptions returns the options for [template.New].
func (c Config) TemplateOptions() (opts []template.Option) {
	t := c.Template
	if t.Priority != nil {
		opts = append(opts, template.Priority(*t.Priority))
	}
	if t.NonPersistent {
		opts = append(opts, template.NonPersistent())
	}
	if t.TTL != 0 {
		opts = append(opts, template.TTL(t.TTL))
	}
	if t.Delay != 0 {
		opts = append(opts, template.Delay(t.Delay))
	}
	if t.ReceiveTimeout != 0 {
		opts = append(opts, template.ReceiveTimeout(t.ReceiveTimeout))
	}
	return opts
}

// ListenerOptions returns the options for [listener.New].
func (c Config) ListenerOptions() (opts []listener.Option) {
	l := c.Listener
	if l.MinConcurrency != 0 || l.MaxConcurrency != 0 {
		opts = append(opts, listener.Concurrency(cmp.Or(l.MinConcurrency, 1), cmp.Or(l.MaxConcurrency, l.MinConcurrency)))
	}
	if l.AckMode != jms.AutoAck {
		opts = append(opts, listener.AckMode(l.AckMode))
	}
	return opts
}
