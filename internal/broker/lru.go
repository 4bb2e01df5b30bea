package broker

import "container/list"

// lru is a map that forgets its least recently used key once it holds more than limit.
type lru[K comparable, V any] struct {
	limit  int
	forget func(K) // optional
	index  map[K]*list.Element
	order  list.List // of *lruItem, the oldest first
}

type lruItem[K comparable, V any] struct {
	key   K
	value V
}

func (*lru[K, V]) item(e *list.Element) *lruItem[K, V] {
	item, _ := e.Value.(*lruItem[K, V])
	return item
}

// get returns the value of a key, which counts as a use, or nil.
func (c *lru[K, V]) get(key K) *V {
	e := c.index[key]
	if e == nil {
		return nil
	}
	c.order.MoveToBack(e)
	return &c.item(e).value
}

// at is like get, but adds a zero value for a new key.
func (c *lru[K, V]) at(key K) *V {
	if v := c.get(key); v != nil {
		return v
	}
	if c.index == nil {
		c.index = map[K]*list.Element{}
	}
	if len(c.index) >= c.limit {
		oldest := c.item(c.order.Front()).key
		c.order.Remove(c.order.Front())
		delete(c.index, oldest)
		if c.forget != nil {
			c.forget(oldest)
		}
	}
	item := &lruItem[K, V]{key: key}
	c.index[key] = c.order.PushBack(item)
	return &item.value
}
