// Package deque is a double-ended queue on a ring buffer.
package deque

import "iter"

// Deque is a double-ended queue. Its zero value is empty. It is not safe for concurrent use.
type Deque[T any] struct {
	ring    []T // its length is zero or a power of two
	head, n int
}

// Len returns the number of elements.
func (q *Deque[T]) Len() int { return q.n }

func (q *Deque[T]) at(i int) *T { return &q.ring[(q.head+i)&(len(q.ring)-1)] }

// Front returns the first element. The deque must not be empty.
func (q *Deque[T]) Front() T { return *q.at(0) }

// PushBack adds v at the end.
func (q *Deque[T]) PushBack(v T) {
	q.grow()
	*q.at(q.n) = v
	q.n++
}

// PushFront adds v at the start.
func (q *Deque[T]) PushFront(v T) {
	q.grow()
	q.head = (q.head - 1) & (len(q.ring) - 1)
	*q.at(0) = v
	q.n++
}

// PopFront removes and returns the first element. The deque must not be empty.
func (q *Deque[T]) PopFront() T {
	var zero T
	v := q.Front()
	*q.at(0) = zero
	q.head = (q.head + 1) & (len(q.ring) - 1)
	q.n--
	return v
}

// All yields the elements in order. The deque must not change meanwhile.
func (q *Deque[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range q.n {
			if !yield(*q.at(i)) {
				return
			}
		}
	}
}

// Back returns the last element. The deque must not be empty.
func (q *Deque[T]) Back() T { return *q.at(q.n - 1) }

// PopBack removes the last element. The deque must not be empty.
func (q *Deque[T]) PopBack() {
	var zero T
	q.n--
	*q.at(q.n) = zero
}

// DeleteFunc removes the elements for which del returns true, and keeps the rest in order.
func (q *Deque[T]) DeleteFunc(del func(T) bool) {
	for range q.n {
		if v := q.PopFront(); !del(v) {
			q.PushBack(v)
		}
	}
}

func (q *Deque[T]) grow() {
	if q.n < len(q.ring) {
		return
	}
	ring := make([]T, max(2*len(q.ring), 2))
	for i := range q.n {
		ring[i] = *q.at(i)
	}
	q.ring, q.head = ring, 0
}
