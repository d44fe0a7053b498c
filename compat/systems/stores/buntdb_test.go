//go:build linux

package stores

import (
	"errors"
	"path/filepath"

	"github.com/tidwall/buntdb"
)

func openBuntdb(dir string) (store, error) {
	db, err := buntdb.Open(filepath.Join(dir, "db"))
	if err != nil {
		return store{}, err
	}
	put := func(key, value []byte) error {
		return db.Update(func(tx *buntdb.Tx) error {
			_, _, err := tx.Set(string(key), string(value), nil)
			return err
		})
	}
	get := func(key []byte) ([]byte, error) {
		var value string
		err := db.View(func(tx *buntdb.Tx) (err error) {
			value, err = tx.Get(string(key))
			return err
		})
		if errors.Is(err, buntdb.ErrNotFound) {
			return nil, nil
		}
		return []byte(value), err
	}
	return store{put, get}, db.SetConfig(buntdb.Config{SyncPolicy: buntdb.Always, AutoShrinkDisabled: true})
}
