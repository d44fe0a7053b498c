//go:build linux

package stores

import (
	"errors"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
)

func openGoleveldb(dir string) (store, error) {
	const smallJournal = 16 << 10 // so that crashes often meet a new one
	db, err := leveldb.OpenFile(dir, &opt.Options{WriteBuffer: smallJournal})
	if err != nil {
		return store{}, err
	}
	durable := &opt.WriteOptions{Sync: true}
	put := func(key, value []byte) error { return db.Put(key, value, durable) }
	get := func(key []byte) ([]byte, error) {
		value, err := db.Get(key, nil)
		if errors.Is(err, leveldb.ErrNotFound) {
			return nil, nil
		}
		return value, err
	}
	return store{put, get}, nil
}
