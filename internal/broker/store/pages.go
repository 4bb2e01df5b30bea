package store

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"os"
)

// bbolt trusts its file. Given a damaged one it faults, loops for ever, or panics on a goroutine of
// its own where nothing can recover, and it takes a damaged meta page as a reason to drop the last
// commit in silence. So the page tree is checked here, with plain reads, before bbolt sees it.
//
// These are the sizes and flags of bbolt's file format 2, whose numbers are in the machine's byte order.
const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2
	noFreelist  = 1<<64 - 1

	pageHeaderSize   = 16 // id u64, flags u16, count u16, overflow u32
	elementSize      = 16 // branch: pos u32, key size u32, page u64; leaf: flags, pos, key size, value size, all u32
	bucketHeaderSize = 16 // root page u64, sequence u64
	metaSize         = 64 // magic, version, page size, flags, all u32; bucket header; freelist, pages, txid, checksum, all u64

	branchPage = 0x01
	leafPage   = 0x02
	metaPage   = 0x04
	bucketLeaf = 0x01

	// maxDepth is far more than any tree of ours has, and bounds the recursion.
	maxDepth = 64
)

var native = binary.NativeEndian

type meta struct{ pageSize, root, freelist, pages, txid uint64 }

type pageChecker struct {
	file *os.File
	size uint64
	meta meta
	seen []bool
	// buffers holds the page that is being read at each depth.
	buffers [maxDepth][]byte
}

// checkPages reports whether bbolt can safely walk the file.
func checkPages(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	c := pageChecker{file: file, size: uint64(info.Size())}
	if c.meta, err = c.readMeta(0, 0); err != nil {
		return err
	}
	second, err := c.readMeta(1, c.meta.pageSize)
	if err != nil {
		return err
	}
	if second.txid > c.meta.txid {
		c.meta = second
	}
	if c.meta.pages > c.size/c.meta.pageSize {
		return damaged("it is cut short: it has %d bytes of %d", c.size, c.meta.pages*c.meta.pageSize)
	}
	if c.meta.freelist != noFreelist {
		return damaged("another program has written it")
	}
	c.seen = make([]bool, c.meta.pages)
	return c.checkTree(c.meta.root, nil, nil, 0)
}

func (c *pageChecker) readMeta(id, offset uint64) (meta, error) {
	var page [pageHeaderSize + metaSize]byte
	if offset+uint64(len(page)) > c.size {
		return meta{}, damaged("it is cut short: it has %d bytes", c.size)
	}
	if _, err := c.file.ReadAt(page[:], int64(offset)); err != nil {
		return meta{}, err
	}
	b := page[pageHeaderSize:]
	m := meta{
		pageSize: uint64(native.Uint32(b[8:])),
		root:     native.Uint64(b[16:]),
		freelist: native.Uint64(b[32:]),
		pages:    native.Uint64(b[40:]),
		txid:     native.Uint64(b[48:]),
	}
	sum := fnv.New64a()
	sum.Write(b[:metaSize-8])
	if native.Uint64(page[:]) != id || native.Uint16(page[8:]) != metaPage ||
		native.Uint32(b) != boltMagic || native.Uint32(b[4:]) != boltVersion ||
		native.Uint64(b[metaSize-8:]) != sum.Sum64() || m.pageSize < uint64(len(page)) {
		return meta{}, damaged("header page %d is unreadable", id)
	}
	return m, nil
}

// checkTree checks a page and those under it. Its first key must be first, and every key must be
// below limit, unless these are nil.
func (c *pageChecker) checkTree(id uint64, first, limit []byte, depth int) error {
	if id < 2 || id >= c.meta.pages || depth >= maxDepth {
		return damaged("it refers to page %d, which it does not have", id)
	}
	page, err := c.read(id, 1, depth)
	if err != nil {
		return err
	}
	count := 1 + uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || count > c.meta.pages-id {
		return garbled(id)
	}
	for i := id; i < id+count; i++ {
		if c.seen[i] {
			return damaged("page %d is used twice", i)
		}
		c.seen[i] = true
	}
	if count > 1 {
		if page, err = c.read(id, count, depth); err != nil {
			return err
		}
	}
	return c.checkPage(id, page, first, limit, depth)
}

func garbled(id uint64) error { return damaged("page %d is garbled", id) }

func (c *pageChecker) read(id, count uint64, depth int) ([]byte, error) {
	size := count * c.meta.pageSize
	if uint64(len(c.buffers[depth])) < size {
		c.buffers[depth] = make([]byte, size)
	}
	page := c.buffers[depth][:size]
	_, err := c.file.ReadAt(page, int64(id*c.meta.pageSize))
	return page, err
}

func (c *pageChecker) checkPage(id uint64, page, first, limit []byte, depth int) error {
	elements, ok := parsePage(page)
	if !ok || first != nil && (len(elements) == 0 || !bytes.Equal(elements[0].key, first)) {
		return garbled(id)
	}
	for i, e := range elements {
		next := limit
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		var err error
		switch {
		case next != nil && bytes.Compare(e.key, next) >= 0:
			err = garbled(id)
		case native.Uint16(page[8:]) == branchPage:
			err = c.checkTree(e.child, e.key, next, depth+1)
		case e.bucket:
			err = c.checkBucket(id, e.value, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkBucket checks a bucket that is listed in page id. A small one has its only page in line.
func (c *pageChecker) checkBucket(id uint64, value []byte, depth int) error {
	if len(value) < bucketHeaderSize || depth >= maxDepth {
		return garbled(id)
	}
	if root := native.Uint64(value); root != 0 {
		return c.checkTree(root, nil, nil, depth)
	}
	page := value[bucketHeaderSize:]
	if len(page) < pageHeaderSize || native.Uint64(page) != 0 || native.Uint16(page[8:]) != leafPage {
		return garbled(id)
	}
	return c.checkPage(id, page, nil, nil, depth)
}

type element struct {
	key, value []byte
	child      uint64 // in a branch page
	bucket     bool   // in a leaf page: value is a bucket
}

func parsePage(page []byte) ([]element, bool) {
	flags, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if flags != leafPage && (flags != branchPage || count == 0) || pageHeaderSize+count*elementSize > len(page) {
		return nil, false
	}
	elements := make([]element, count)
	for i := range elements {
		b, e := page[pageHeaderSize+i*elementSize:], &elements[i]
		field := func(n int) uint64 { return uint64(native.Uint32(b[4*n:])) }
		pos, keySize, valueSize := field(0), field(1), uint64(0)
		if flags == branchPage {
			e.child = native.Uint64(b[8:])
		} else {
			if field(0) > bucketLeaf {
				return nil, false
			}
			e.bucket, pos, keySize, valueSize = field(0) == bucketLeaf, field(1), field(2), field(3)
		}
		if keySize == 0 || pos+keySize+valueSize > uint64(len(b)) {
			return nil, false
		}
		e.key, e.value = b[pos:][:keySize], b[pos+keySize:][:valueSize]
	}
	return elements, true
}
