//go:build linux && race

package race

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// nap is a wait that the library does not see.
func nap() error {
	time.Sleep(time.Second)
	return nil
}

// onLibrary has programs that mix greenhub's own calls with Go's waits. None has a race.
var onLibrary = map[string]func(){
	"greenlets": func() {
		thrice(func() {
			n := 0
			check(greenlet.Spawn(func() error {
				defer func() { n++ }()
				return nap()
			}).Join())
			use(n + must(greenlet.Async(func() (int, error) { return n, nap() }).Get()))
			victim := greenlet.Spawn(nap)
			check(timeshim.Sleep(time.Millisecond))
			victim.Kill()
			check(greenlet.Scope(func(group *greenlet.Group) error {
				group.Spawn(nap)
				return nap()
			}))
		})
	},
	"scopes": func() {
		thrice(func() {
			must(greenlet.MoveOnAfter(time.Millisecond, nap))
			check(greenlet.Timeout(time.Hour, nap))
			check(greenlet.Shield(nap))
			ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
			defer cancel()
			check(greenlet.WithContext(ctx, nap))
			must(greenlet.MoveOnAfter(time.Millisecond, func() error {
				<-greenlet.Context().Done()
				return greenlet.Cancelled()
			}))
			must(hub.Offload(func(context.Context) (int, error) { return 0, nap() }))
		})
	},
	"syncshim": func() {
		var mu syncshim.Mutex
		queue := syncshim.NewQueue[*int](1)
		n := 0
		thrice(func() {
			mu.Lock()
			check(nap())
			n++
			mu.Unlock()
			check(queue.Put(new(1)))
			use(*must(queue.Get()))
		})
	},
	"hosts": func() {
		boots := 0
		db := sim.NewHost("db", func() error {
			boots++
			return (&server.Stream{Handler: echo}).Serve(must(netshim.Listen("tcp", ":7")))
		})
		thrice(func() {
			check(nap())
			sim.Logf("%s %v %v %d", db.Name(), db.Addr(), db.Up(), sim.Rand().Int())
			if conn, err := net.Dial("tcp", "db:7"); err == nil {
				defer conn.Close()
				_, _ = conn.Write([]byte{1}) // The host may crash at any time.
				_, _ = greenlet.MoveOnAfter(time.Minute, func() error { return echo(conn) })
			}
			db.Crash()
			check(nap())
			db.Restart()
		})
	},
	"netshim": func() {
		listener := must(netshim.ListenTCP("tcp", nil))
		near := must(netshim.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)))
		far := must(listener.Accept())
		calls := []func() error{
			listener.Close, near.CloseWrite, near.Close, far.Close,
			func() error { return near.SetLinger(0) },
			func() error { return netshim.BatchWrites(near, true) },
			func() error { return far.SetDeadline(time.Now()) },
			func() error { return echo(near) },
			func() error { return echo(far) },
		}
		var callers []func()
		for _, call := range calls {
			callers = append(callers, func() {
				check(nap())
				_ = call() // The socket may have been closed.
			})
		}
		together(callers...)
	},
	"disk": func() {
		sim.CurrentHost().FailDisk(func(sim.DiskOp, string) syscall.Errno { return syscall.Errno(sim.Rand().IntN(2)) })
		thrice(func() { _ = os.WriteFile("/note", []byte{1}, 0o600) }) // It may fail.
	},
	"server": func() {
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			check(nap())
			fmt.Fprint(w, r.Context().Err())
			check(nap())
		})
		sim.NewHost("web", func() error {
			web := &server.HTTP{Handler: handler, Limit: 2, RequestTimeout: 3 * time.Second}
			return web.Serve(must(netshim.Listen("tcp", ":80")))
		})
		check(nap())
		thrice(func() {
			get(http.DefaultClient, "http://web/")
			expired, _ := greenlet.MoveOnAfter(time.Millisecond, func() error {
				response, err := http.Get("http://web/")
				if err == nil {
					return errors.Join(response.Body.Close(), errors.New("the handler did not nap"))
				}
				return err
			})
			if !expired {
				panic("a request outlived its timeout")
			}
		})
	},
}

func echo(conn net.Conn) error {
	_, _ = io.Copy(conn, io.LimitReader(conn, 2)) // The peer may have gone.
	return nap()
}

func TestTheLibraryGivesNoReport(t *testing.T) { searchAll(t, onLibrary) }

func TestExploreGivesNoReport(t *testing.T) {
	needPatch(t)
	sim.Explore(t, func() error {
		thrice(func() {
			n := 1
			t.Log(t.Context().Err(), t.Failed())
			t.Cleanup(func() { n++ })
		})
		ordered["HTTP"]()
		onLibrary["server"]()
		return nil
	}, sim.WithPreemption(), sim.WithSeeds(8))
}
