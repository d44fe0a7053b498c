//go:build linux

package stores

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
)

func openBadger(dir string) (store, error) {
	options := badger.DefaultOptions(dir)
	options.SyncWrites = true
	options.MemTableSize = smallTable
	options.ValueThreshold = 2 << 10 // so that the longest values go to the value log
	options.ValueLogFileSize = 1 << 20
	options.BlockCacheSize = 1 << 20
	options.Logger = nil
	db, err := badger.Open(options)
	if err != nil {
		return store{}, err
	}
	put := func(key, value []byte) error {
		return db.Update(func(tx *badger.Txn) error { return tx.Set(key, value) })
	}
	get := func(key []byte) ([]byte, error) {
		tx := db.NewTransaction(false)
		defer tx.Discard()
		item, err := tx.Get(key)
		if errors.Is(err, badger.ErrKeyNotFound) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return item.ValueCopy(nil)
	}
	return store{put, get}, nil
}
