//go:build linux

package stores

import (
	"bytes"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// lockless is pebble's file system without its lock on the directory. Pebble lists the paths that it
// has locked in a global, which a host's next life shares, so that would refuse to open.
type lockless struct{ vfs.FS }

func (lockless) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func openPebble(dir string) (store, error) {
	db, err := pebble.Open(dir, &pebble.Options{FS: lockless{vfs.Default}, MemTableSize: smallTable, FormatMajorVersion: pebble.FormatNewest})
	if err != nil {
		return store{}, err
	}
	put := func(key, value []byte) error { return db.Set(key, value, pebble.Sync) }
	get := func(key []byte) ([]byte, error) {
		value, closer, err := db.Get(key)
		if errors.Is(err, pebble.ErrNotFound) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return bytes.Clone(value), closer.Close()
	}
	return store{put, get}, nil
}
