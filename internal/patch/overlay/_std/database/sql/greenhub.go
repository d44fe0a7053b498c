package sql

import (
	"context"
	"runtime"
)

// conn lets a kill or timeout end the wait for a connection.
func (db *DB) conn(ctx context.Context, strategy connReuseStrategy) (*driverConn, error) {
	if !runtime.GreenSwitches() {
		return db.connUnpatched(ctx, strategy)
	}
	return context.GreenCancellable(ctx, func(ctx context.Context) (*driverConn, error) {
		return db.connUnpatched(ctx, strategy)
	})
}
