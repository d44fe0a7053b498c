//go:build linux

package patched

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// onEveryBackend is green for tests of the hub's own poller.
func onEveryBackend(t *testing.T, body func(t *testing.T)) {
	needPatch(t)
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) { run(t, func() { body(t) }, opts...) })
}

func TestShimsMixWithNativeWaits(t *testing.T) {
	onEveryBackend(t, func(t *testing.T) {
		queue, channel := syncshim.NewQueue[int](1), make(chan int)
		var mu sync.Mutex
		var alone exclusion
		steps := 0
		work := func() {
			for i := range 10 {
				mu.Lock()
				check(timeshim.Sleep(time.Microsecond))
				mu.Unlock()
				check(queue.Put(i))
				<-channel
				must(hub.Offload(func(context.Context) (int, error) { equal(t, "hub", hub.Current(), nil); return 0, nil }))
				alone.check()
				steps++
			}
		}
		go func() {
			for item := range queue.All() {
				channel <- item
			}
		}()
		var group sync.WaitGroup
		for range 3 {
			group.Go(work)
			group.Add(1)
			greenlet.Spawn(func() error { defer group.Done(); work(); return nil })
		}
		group.Wait()
		queue.Close()
		equal(t, "steps", steps, 60)
		alone.verify(t)
	})
}

func TestStreamServerAnswersPackageNet(t *testing.T) {
	onEveryBackend(t, func(t *testing.T) {
		l := must(netshim.Listen("tcp", "127.0.0.1:0"))
		echo := &server.Stream{Handler: func(conn net.Conn) error {
			time.Sleep(moment)
			_, err := io.CopyN(conn, conn, 5)
			return err
		}}
		serving := greenlet.Spawn(func() error { return echo.Serve(l) })
		for _, dial := range []func(string, string) (net.Conn, error){net.Dial, netshim.Dial} {
			conn := must(dial("tcp", l.Addr().String()))
			must(io.WriteString(conn, "hello"))
			equal(t, "echo", string(must(io.ReadAll(conn))), "hello")
			check(conn.Close())
		}
		check(echo.Shutdown(time.Minute))
		matches(t, serving.Join(), nil)
	})
}

func TestHTTPServerAnswersPackageHTTP(t *testing.T) {
	onEveryBackend(t, func(t *testing.T) {
		home, served := hub.Current(), 0
		handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			equal(t, "hub", hub.Current(), home)
			time.Sleep(moment)
			served++
			_, _ = io.WriteString(w, "hello")
		})
		client := &http.Client{Transport: &http.Transport{}}
		defer client.CloseIdleConnections()
		for _, listen := range []func(string, string) (net.Listener, error){net.Listen, netshim.Listen} {
			l, web := must(listen("tcp", "127.0.0.1:0")), &server.HTTP{Handler: handler, Limit: 2}
			serving := greenlet.Spawn(func() error { return web.Serve(l) })
			var group sync.WaitGroup
			for range 5 {
				group.Go(func() { equal(t, "body", fetch(client, "http://"+l.Addr().String()), "hello") })
			}
			group.Wait()
			client.CloseIdleConnections()
			check(web.Shutdown(time.Minute))
			matches(t, serving.Join(), nil)
		}
		equal(t, "served", served, 10)
	})
}

func TestOSShim(t *testing.T) {
	onEveryBackend(t, func(t *testing.T) {
		name, text := filepath.Join(t.TempDir(), "file"), strings.Repeat("x", 1<<17)
		check(osshim.WriteFile(name, []byte(text), 0o600))
		cat := osshim.Command(testkit.NeedProgram(t, "cat"))
		cat.Stdin = strings.NewReader(string(must(osshim.ReadFile(name))))
		equal(t, "bytes copied", len(must(cat.Output())), len(text))

		signals := osshim.Notify(syscall.SIGUSR1)
		check(syscall.Kill(os.Getpid(), syscall.SIGUSR1))
		equal[os.Signal](t, "signal", must(signals.Wait()), syscall.SIGUSR1)
		equal(t, "Stop switches", switches(signals.Stop), false)
	})
}

func TestErrorHandlerMayWaitForAParkedGreenletsLock(t *testing.T) {
	var logLock sync.Mutex
	failure, reported := errors.New("failure"), make(chan error, 1)
	green(t, func() {
		logLock.Lock()
		greenlet.Spawn(func() error { return failure })
		for range 5 {
			runtime.Gosched()
		}
		logLock.Unlock()
		matches(t, <-reported, failure)
	}, hub.WithErrorHandler(func(err error) {
		logLock.Lock()
		defer logLock.Unlock()
		reported <- err
	}))
}

func TestNativeWaitIsNoDeadlock(t *testing.T) {
	green(t, func() {
		var event syncshim.Event
		go func() { time.Sleep(10 * moment); event.Set() }()
		matches(t, event.Wait(), nil)
	}, hub.WithStrictDeadlock())
}
