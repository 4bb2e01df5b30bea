package openwire

// cacheSize is how many objects this side offers to keep for a peer. If that names no size, Java's holds.
const cacheSize, javaCacheSize = 1024, 16383

// maxCachedSize bounds the bytes of one of those. It fits the longest name.
const maxCachedSize = 65 << 10

// cache is one direction of the marshal cache, by which an id or destination is sent once under a
// number, and after that only as the number. The sender chooses the numbers.
type cache struct {
	size    int   // as agreed
	objects []any // by number; nil is null, or not yet sent
	hasNull bool
	changes int
}

// changed returns a number that is another after each change. k may be nil.
func (k *cache) changed() int {
	if k == nil {
		return 0
	}
	return k.changes
}

// This side gives each type one number, which stands for the last value of that type.
const (
	nullSlot = iota
	connectionSlot
	sessionSlot
	producerSlot
	consumerSlot
	destinationSlot
	transactionSlot
	brokerSlot
	objectSlot
	// noSlot is the number of an object that is not to be kept.
	noSlot = -1
)

func (k *cache) get(number int) any {
	if number < len(k.objects) {
		return k.objects[number]
	}
	return nil
}

func (k *cache) set(number int, object any) {
	if missing := number + 1 - len(k.objects); missing > 0 {
		k.objects = append(k.objects, make([]any, missing)...)
	}
	k.objects[number] = object
	k.changes++
}

// cached moves a field that the cache covers. move does so in full.
func (c *coder) cached[T comparable](p *T, slot int, move func(*coder, *T)) {
	var null T
	switch k := c.cache; {
	case k == nil:
		move(c, p)
	case c.decoding:
		c.getCached(p, move)
	case *p == null:
		if c.putNumber(nullSlot, !k.hasNull) {
			k.hasNull = true
			k.changes++
			c.flag(false)
		}
	case slot >= k.size:
		c.putNumber(noSlot, true)
		move(c, p)
	default:
		if last, ok := k.get(slot).(T); c.putNumber(slot, !ok || last != *p) {
			move(c, p)
			k.set(slot, *p)
		}
	}
}

// putNumber starts a cached field, and returns whether the object is to follow.
func (c *coder) putNumber(number int, follows bool) bool {
	c.flag(follows)
	c.put16(uint16(number))
	return follows
}

func (c *coder) getCached[T comparable](p *T, move func(*coder, *T)) {
	var null T
	follows, number := c.flag(false), int(int16(c.get16()))
	if number >= c.cache.size || number < 0 && (number != noSlot || !follows) {
		c.fail(malformed("cache number %d is out of range", number))
		return
	}
	if !follows {
		object := c.cache.get(number)
		var ok bool
		if *p, ok = object.(T); !ok && object != nil {
			c.fail(malformed("cache number %d holds a %T, where a %T belongs", number, object, null))
		}
		return
	}
	start := c.pos
	switch move(c, p); {
	case number == noSlot:
	case c.pos-start > maxCachedSize:
		c.fail(malformed("an id of %d bytes is too large for the cache", c.pos-start))
	case *p == null:
		c.cache.set(number, nil)
	default:
		c.cache.set(number, *p)
	}
}

func (c *coder) cachedConnectionID(p *ConnectionID) {
	c.cached(p, connectionSlot, (*coder).connectionID)
}

func (c *coder) cachedTransactionID(p *TransactionID) {
	c.cached(p, transactionSlot, (*coder).transactionID)
}

func (c *coder) cachedSessionID(p *SessionID)   { c.cached(p, sessionSlot, (*coder).sessionID) }
func (c *coder) cachedProducerID(p *ProducerID) { c.cached(p, producerSlot, (*coder).producerID) }
func (c *coder) cachedConsumerID(p *ConsumerID) { c.cached(p, consumerSlot, (*coder).consumerID) }
func (c *coder) cachedDestination(p *Destination) {
	c.cached(p, destinationSlot, (*coder).destination)
}
func (c *coder) cachedBrokerID(p *BrokerID) { c.cached(p, brokerSlot, (*coder).brokerID) }
func (c *coder) cachedObject(p *Object)     { c.cached(p, objectSlot, (*coder).object) }
