package jms

// recent is a map that keeps only its latest entries: the older half goes whenever the newer is full.
// Its zero value is empty.
type recent[K comparable, V any] struct{ newer, older map[K]V }

const recentHalf = 16384

func (r *recent[K, V]) empty() bool { return len(r.newer)+len(r.older) == 0 }

func (r *recent[K, V]) put(key K, value V) {
	if r.newer == nil || len(r.newer) >= recentHalf {
		r.newer, r.older = map[K]V{}, r.newer
	}
	r.newer[key] = value
}

// get returns the zero value for a key that it does not have.
func (r *recent[K, V]) get(key K) V {
	if value, ok := r.newer[key]; ok {
		return value
	}
	return r.older[key]
}

func (r *recent[K, V]) delete(key K) {
	delete(r.newer, key)
	delete(r.older, key)
}
