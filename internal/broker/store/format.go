package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// The file has a bucket for each table, and a header bucket.
//
// A record is: checksum (4 bytes), length of name (uvarint), name, data. The checksum is the CRC-32C
// of the record's key and the rest of the record. A message's key is its number, big-endian, and
// its name is its owner. Any other key is the SHA-256 of the name, which may be longer than bbolt's
// keys can be. A large record is kept in a bucket of its own under its key, because bbolt rewrites
// a whole page, neighbours included, for each change to it.
//
// The header has two records without names. "version" keeps its form in every later format.
// "digest" adds up the weights of the tables' records, and so shows when one has gone missing.
const (
	version     = 1
	pageSize    = 16 << 10
	largeRecord = 2 * pageSize
)

type table uint8

const (
	messages table = iota
	subscriptions
	jobs
	producers
)

var (
	tableNames = [...][]byte{[]byte("messages"), []byte("subscriptions"), []byte("jobs"), []byte("producers")}
	headerName = []byte("header")
	versionKey = []byte("version")
	digestKey  = []byte("digest")
	largeKey   = []byte("record")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%s is %w: %s", fileName, ErrDamaged, fmt.Sprintf(format, args...))
}

func (c *change) appendKey(buf []byte) []byte {
	if c.table == messages {
		return binary.BigEndian.AppendUint64(buf, c.key)
	}
	sum := sha256.Sum256([]byte(c.name))
	return append(buf, sum[:]...)
}

func checksum(key, content []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, content)
}

func appendRecord(buf, key []byte, name string, data []byte) []byte {
	start := len(buf)
	buf = append(buf, make([]byte, crc32.Size)...)
	buf = binary.AppendUvarint(buf, uint64(len(name)))
	buf = append(append(buf, name...), data...)
	binary.BigEndian.PutUint32(buf[start:], checksum(key, buf[start+crc32.Size:]))
	return buf
}

// parseRecord returns parts of record, and whether it is sound.
func parseRecord(key, record []byte) (name, data []byte, ok bool) {
	if len(record) < crc32.Size || binary.BigEndian.Uint32(record) != checksum(key, record[crc32.Size:]) {
		return nil, nil, false
	}
	size, n := binary.Uvarint(record[crc32.Size:])
	if n <= 0 || size > uint64(len(record)-crc32.Size-n) {
		return nil, nil, false
	}
	rest := record[crc32.Size+n:]
	return rest[:size], rest[size:], true
}

// weight is a record's share of the digest: its checksum, and a count of one.
func weight(record []byte) uint64 { return 1<<32 | uint64(binary.BigEndian.Uint32(record)) }

// recordAt returns the record for a key and value that a cursor of b gave.
func recordAt(b *bolt.Bucket, key, value []byte) []byte {
	if value == nil {
		if own := b.Bucket(key); own != nil {
			return own.Get(largeKey)
		}
	}
	return value
}

func putHeader(header *bolt.Bucket, key []byte, n uint64) error {
	return header.Put(key, appendRecord(nil, key, "", binary.BigEndian.AppendUint64(nil, n)))
}

func getHeader(tx *bolt.Tx, key []byte) (uint64, error) {
	if header := tx.Bucket(headerName); header != nil {
		if _, data, ok := parseRecord(key, header.Get(key)); ok && len(data) == 8 {
			return binary.BigEndian.Uint64(data), nil
		}
	}
	return 0, damaged("its %s is missing or unreadable", key)
}

func initialize(tx *bolt.Tx) error {
	for _, name := range tableNames {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	header, err := tx.CreateBucket(headerName)
	if err != nil {
		return err
	}
	return errors.Join(putHeader(header, versionKey, version), putHeader(header, digestKey, 0))
}
