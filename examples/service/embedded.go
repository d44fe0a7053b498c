package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/greenhub/greenhub/hub"
)

var bucket = []byte("prices")

// embedded keeps the prices in a file, which all hubs share. bbolt computes, reads and syncs
// on the calling thread, so each call goes through hub.Offload, and the hub runs on meanwhile.
type embedded struct{ *bbolt.DB }

func openEmbedded(path string) (database, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another process has %s open; stop it, or choose another -file", path)
	}
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists(bucket)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return embedded{db}, nil
}

func (e embedded) withStore(fn func(store) error) error { return fn(e) }

func (e embedded) load(item string) (price, error) {
	return hub.Offload(func(context.Context) (p price, err error) {
		err = e.View(func(tx *bbolt.Tx) error {
			p, err = read(tx, item)
			return err
		})
		return p, err
	})
}

func (e embedded) save(item string, cents int64) (price, error) {
	return hub.Offload(func(ctx context.Context) (p price, err error) {
		err = e.Update(func(tx *bbolt.Tx) error {
			if ctx.Err() != nil { // the time ran out behind other writers
				return context.Cause(ctx)
			}
			old, err := read(tx, item)
			if err != nil && !errors.Is(err, errNoPrice) {
				return err
			}
			p = price{Item: item, Cents: cents, Version: old.Version + 1}
			return write(tx, p)
		})
		return p, err
	})
}

func read(tx *bbolt.Tx, item string) (p price, err error) {
	record := tx.Bucket(bucket).Get([]byte(item))
	if record == nil {
		return p, errNoPrice
	}
	err = json.Unmarshal(record, &p)
	return p, err
}

func write(tx *bbolt.Tx, p price) error {
	record, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.Bucket(bucket).Put([]byte(p.Item), record)
}
