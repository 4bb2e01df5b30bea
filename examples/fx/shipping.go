package main

import (
	"context"
	"log/slog"
	"sync"

	"go.uber.org/fx"

	"github.com/gojms/gojms/config"
	"github.com/gojms/gojms/listener"
)

var shipping = fx.Module("shipping",
	fx.Provide(newWarehouse),
	fx.Invoke(func(c *listener.Container, cfg config.Config, w *warehouse) {
		listener.Handle(c, cfg.DefaultDestination(), w.ship)
	}),
)

type order struct {
	ID   string `json:"id"`
	Item string `json:"item"`
}

// warehouse stands in for a database.
type warehouse struct {
	mu      sync.Mutex
	shipped map[string]order
}

func newWarehouse() *warehouse { return &warehouse{shipped: map[string]order{}} }

// ship does no harm if it gets an order twice, as it may after a crash.
func (w *warehouse) ship(ctx context.Context, o order) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.shipped[o.ID] = o
	slog.InfoContext(ctx, "shipped", "order", o.ID)
	return nil
}

func (w *warehouse) find(id string) (order, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	o, ok := w.shipped[id]
	return o, ok
}
