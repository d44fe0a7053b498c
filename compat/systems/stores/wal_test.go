//go:build linux

package stores

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tidwall/wal"
)

// openWAL makes a store of tidwall's log, which syncs each entry by default. An entry is "key=value".
func openWAL(dir string) (store, error) {
	log, err := wal.Open(dir, &wal.Options{SegmentSize: smallTable})
	if err != nil {
		return store{}, err
	}
	last, err := log.LastIndex()
	if err != nil {
		return store{}, err
	}
	separator := []byte("=")
	values := make(map[string][]byte)
	for i := range last {
		entry, err := log.Read(i + 1)
		if err != nil {
			return store{}, err
		}
		key, value, ok := bytes.Cut(entry, separator)
		if !ok {
			return store{}, fmt.Errorf("%w\nentry %d is %.8q", errInvented, i+1, entry)
		}
		values[string(key)] = value
	}
	put := func(key, value []byte) error {
		last++
		values[string(key)] = value
		return log.Write(last, slices.Concat(key, separator, value))
	}
	get := func(key []byte) ([]byte, error) { return values[string(key)], nil }
	return store{put, get}, nil
}
