package main

import (
	"context"
	"errors"
)

var errNoPrice = errors.New("that item has no price")

// A price's Version counts the changes to its item. Changes made on different hubs can reach
// a watcher in either order, so it keeps the higher version.
type price struct {
	Item    string `json:"item"`
	Cents   int64  `json:"cents"`
	Version int64  `json:"version"`
}

// A database belongs to the process.
type database interface {
	// withStore calls fn with a store for the caller's hub.
	withStore(fn func(store) error) error
	Close() error
}

// A store is one hub's way into the database. Its calls park, and obey the caller's timeout.
type store interface {
	load(item string) (price, error)
	save(item string, cents int64) (price, error)
}

func openDatabase(ctx context.Context, c config) (database, error) {
	if c.postgres != "" {
		return openPostgres(ctx, c.postgres)
	}
	return openEmbedded(c.file)
}
