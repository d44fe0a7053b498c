//go:build linux

package sim_test

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
)

// nativeWaits are waits that no kill ends.
var nativeWaits = map[string]func(){
	"sleep":   func() { time.Sleep(time.Hour) },
	"receive": func() { <-make(chan int) },
	"sleeps": func() {
		for {
			time.Sleep(time.Second)
		}
	},
	"lock": func() {
		var mu sync.Mutex
		mu.Lock()
		defer mu.Unlock()
		mu.Lock()
	},
}

// servers call handle for a request.
var servers = map[string]func(l net.Listener, handle func()) error{
	"HTTP": func(l net.Listener, handle func()) error {
		return (&server.HTTP{Handler: handlerOf(handle)}).Serve(l)
	},
	"HTTP with a timeout": func(l net.Listener, handle func()) error {
		return (&server.HTTP{Handler: handlerOf(handle), RequestTimeout: time.Minute}).Serve(l)
	},
	"HTTP with a scope": func(l net.Listener, handle func()) error {
		return (&server.HTTP{Handler: handlerOf(func() {
			_ = greenlet.Scope(func(group *greenlet.Group) error { // It ends only by a kill.
				group.Spawn(func() error { handle(); return nil })
				return nil
			})
		})}).Serve(l)
	},
	"Stream": func(l net.Listener, handle func()) error {
		return (&server.Stream{Handler: func(net.Conn) error { handle(); return nil }}).Serve(l)
	},
}

func handlerOf(handle func()) http.Handler {
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { handle() })
}

// leaveHandler returns once a handler of serve's has called wait.
func leaveHandler(serve func(net.Listener, func()) error, wait func()) error {
	listener, err := netshim.Listen("tcp", ":80")
	if err != nil {
		return err
	}
	entered := make(chan struct{})
	greenlet.Spawn(func() error {
		return serve(listener, func() {
			close(entered)
			wait()
		})
	})
	conn, err := net.Dial("tcp", "localhost:80")
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: main\r\n\r\n"); err != nil {
		return err
	}
	<-entered
	return nil
}

func TestRunEndsAHandlerInANativeWait(t *testing.T) {
	if !monkey.Patched() {
		t.Skip("needs a patched build")
	}
	for serverName, serve := range servers {
		for waitName, wait := range nativeWaits {
			t.Run(serverName+"/"+waitName, func(t *testing.T) {
				if err := sim.Search(func() error { return leaveHandler(serve, wait) }, sim.WithSeeds(10)); err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}
