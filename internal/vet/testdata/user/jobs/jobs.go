// Package jobs is the user's own, and does not know that it will be patched.
package jobs

import (
	"context"
	"database/sql"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

type Store struct {
	db  *sql.DB
	ctx context.Context
}

func Open() (*Store, error) { return nil, nil }

func (s *Store) Load(ctx context.Context) error { return s.db.PingContext(ctx) }

func (s *Store) Keep(ctx context.Context) error { s.ctx = ctx; return s.Load(ctx) }

func (s *Store) Ignore(context.Context) error { return nil }

var db *sql.DB

func Count() error { return count() }

func count() error { return db.Ping() }

func Pause() { time.Sleep(1) }

func PauseShielded() { greenlet.Shield(func() error { Pause(); return nil }) }

func Limited(fn func() error) error { return greenlet.Timeout(1, fn) }

func Finally(fn func() error) error { return greenlet.Shield(fn) }

func Routes(mux *http.ServeMux) {
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { Pause() })
}
