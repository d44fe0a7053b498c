//go:build linux

package stores

import "github.com/akrylysov/pogreb"

func openPogreb(dir string) (store, error) {
	const afterEveryWrite = -1
	db, err := pogreb.Open(dir, &pogreb.Options{BackgroundSyncInterval: afterEveryWrite})
	if err != nil {
		return store{}, err
	}
	return store{db.Put, db.Get}, nil
}
