package cancelfixes

import (
	"context"
	"io"
	"net/http"
	"time"

	"example.com/dependency/client"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim/server"
)

// A fix would break each of these.

func alsoDeferred() error {
	return db.PingContext(context.Background()) // want `Background`
}

func Exported() error {
	return db.PingContext(context.Background()) // want `Background`
}

type file struct{}

func (file) Read([]byte) (int, error) {
	time.Sleep(1) // want `time.Sleep`
	return 0, nil
}

var OnExit = alsoStored

func alsoStored() error {
	time.Sleep(1) // want `time.Sleep`
	return nil
}

func retried() error {
	time.Sleep(1) // want `time.Sleep`
	return nil
}

func unchecked() error {
	time.Sleep(1) // want `time.Sleep`
	return nil
}

func harmful(c *client.Client, reply chan int, r io.Reader) error {
	defer func() { r.Read(nil); func() { alsoDeferred() }() }()
	c.Acquire(context.Background()) // want `Background`
	<-reply                         // want `receive`
	reply <- 1                      // want `send`
	unchecked()
	for retried() != nil {
	}
	for {
		if err := c.Acquire(context.Background()); err == nil { // want `Background`
			break
		}
	}
	if _, err := (file{}).Read(nil); err != nil {
		return c.Acquire(context.Background()) // want `Background`
	}
	ctx := context.Background() // want `clean-up`
	defer c.Shutdown(ctx)
	if err := c.Acquire(ctx); err != nil {
		return err
	}
	if err := Exported(); err != nil {
		return err
	}
	return alsoDeferred()
}

func limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		greenlet.Timeout(1, func() error { next.ServeHTTP(w, r); return nil })
	})
}

type call struct{ Request *http.Request }

type engine struct{}

func (*engine) Use(func(*call)) {}

func (*engine) ServeHTTP(http.ResponseWriter, *http.Request) {}

func guarded(e *engine) {
	e.Use(func(c *call) {
		time.Sleep(1)                                                                    // want `time.Sleep`
		greenlet.Timeout(1, func() error { return db.PingContext(c.Request.Context()) }) // want `outside this timeout`
	})
	server.Handler(e)
}

func left() {
	greenlet.Spawn(alsoStored)
	onlyUse := context.Background()
	greenlet.Spawn(func() error { return db.PingContext(onlyUse) }) // want `onlyUse`
	greenlet.Spawn(func() error { return harmful(nil, nil, nil) })
	server.Handler(limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(1) // want `time.Sleep`
	})))
}
