// Package cancelfixes has waits that -fix makes cancellable, and others that it must leave.
package cancelfixes

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim/server"
)

var (
	db *sql.DB
	bg = context.Background()
)

func sleeps() (int, error) {
	time.Sleep(time.Hour) // want `time.Sleep`
	<-time.After(2)       // want `time.After`
	timer := time.NewTimer(3)
	<-timer.C // want `timer`
	return 1, nil
}

func beats() error {
	for range time.Tick(time.Hour) { // want `ticker`
		println("beat")
	}
	return nil
}

func ticksUntil(end time.Time) error {
	ticker := time.NewTicker(1)
	defer ticker.Stop()
	for now := range ticker.C { // want `ticker`
		if now.After(end) {
			break
		}
	}
	return nil
}

func queries() error {
	ctx, cancel := context.WithTimeout(context.Background(), 1) // want `Background`
	defer cancel()
	rows, err := db.QueryContext(ctx, "")
	if err != nil {
		return err
	}
	defer rows.Close()
	return db.PingContext(bg) // want `bg`
}

func handle(w http.ResponseWriter, r *http.Request) {
	if err := db.PingContext(context.TODO()); err != nil { // want `TODO`
		w.WriteHeader(500)
	}
}

func fixed() {
	greenlet.Async(sleeps)
	greenlet.Spawn(beats)
	greenlet.Spawn(queries)
	greenlet.Timeout(1, func() error { return ticksUntil(time.Now()) })
	server.Timeout(1, http.HandlerFunc(handle))
}
