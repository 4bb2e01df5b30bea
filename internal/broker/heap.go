package broker

import "container/heap"

// ordering tells a minHeap how to sort its elements.
type ordering[T any] interface {
	less(a, b T) bool
	// slot returns where an element records its position, counted from 1, or nil if it does not.
	slot(v T) *int
}

// minHeap is a priority queue. Its zero value is empty.
type minHeap[T comparable, O ordering[T]] struct {
	order O
	items []T
}

func (h *minHeap[T, O]) add(v T) { heap.Push(h, v) }

// top returns the least element, or the zero T.
func (h *minHeap[T, O]) top() (v T) {
	if len(h.items) > 0 {
		v = h.items[0]
	}
	return v
}

func (h *minHeap[T, O]) dropTop() { heap.Pop(h) }

// remove takes out an element that records its position, if it is in the heap.
func (h *minHeap[T, O]) remove(v T) {
	if at := *h.order.slot(v); at > 0 {
		heap.Remove(h, at-1)
	}
}

// fix moves an element that records its position, if it is in the heap, after its rank has changed.
func (h *minHeap[T, O]) fix(v T) {
	if at := *h.order.slot(v); at > 0 {
		heap.Fix(h, at-1)
	}
}

func (h *minHeap[T, O]) record(v T, at int) {
	if slot := h.order.slot(v); slot != nil {
		*slot = at
	}
}

// Len implements [heap.Interface].
func (h *minHeap[T, O]) Len() int { return len(h.items) }

// Less implements [heap.Interface].
func (h *minHeap[T, O]) Less(i, j int) bool { return h.order.less(h.items[i], h.items[j]) }

// Swap implements [heap.Interface].
func (h *minHeap[T, O]) Swap(i, j int) {
	h.items[i], h.items[j] = h.items[j], h.items[i]
	h.record(h.items[i], i+1)
	h.record(h.items[j], j+1)
}

// Push implements [heap.Interface].
func (h *minHeap[T, O]) Push(x any) {
	v, _ := x.(T)
	h.items = append(h.items, v)
	h.record(v, len(h.items))
}

// Pop implements [heap.Interface].
func (h *minHeap[T, O]) Pop() any {
	last := len(h.items) - 1
	v := h.items[last]
	clear(h.items[last:])
	h.items = h.items[:last]
	h.record(v, 0)
	return v
}
