//go:build linux

package patched

import (
	"bufio"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

// The two handlers run on one goroutine, and yet the second does not wait for itself.
func TestLockThatAHandlerHandsOnIsNoDeadlock(t *testing.T) {
	green(t, func() {
		var mu sync.Mutex
		s := &server.HTTP{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			mu.Lock()
			time.AfterFunc(4*deadlockWarning, mu.Unlock)
		})}
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		check(err)
		greenlet.Spawn(func() error { return s.Serve(l) })
		for range 2 {
			c, err := netshim.Dial("tcp", l.Addr().String())
			check(err)
			defer c.Close()
			_, err = io.WriteString(c, "GET / HTTP/1.1\r\nHost: test\r\n\r\n")
			check(err)
			response, err := http.ReadResponse(bufio.NewReader(c), nil)
			check(err)
			check(response.Body.Close())
		}
		check(s.Shutdown(time.Minute))
	}, promptWarning)
}
