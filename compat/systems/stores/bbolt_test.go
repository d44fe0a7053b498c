//go:build linux

package stores

import (
	"bytes"
	"path/filepath"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// openBboltSynced first syncs what a killed process has left. bbolt would take a last commit that was
// never synced for a durable one, and overwrite the pages of the commit before.
func openBboltSynced(dir string) (store, error) {
	syscall.Sync()
	return openBbolt(dir)
}

func openBbolt(dir string) (store, error) {
	db, err := bolt.Open(filepath.Join(dir, "db"), 0o600, nil)
	if err != nil {
		return store{}, err
	}
	bucket := []byte("values")
	put := func(key, value []byte) error {
		return db.Update(func(tx *bolt.Tx) error {
			b, err := tx.CreateBucketIfNotExists(bucket)
			if err != nil {
				return err
			}
			return b.Put(key, value)
		})
	}
	get := func(key []byte) (value []byte, err error) {
		err = db.View(func(tx *bolt.Tx) error {
			if b := tx.Bucket(bucket); b != nil {
				value = bytes.Clone(b.Get(key))
			}
			return nil
		})
		return value, err
	}
	return store{put, get}, nil
}
