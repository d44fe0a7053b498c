//go:build linux

package patched

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
	"weak"

	"github.com/greenhub/greenhub/hub"
)

// whileBusy runs first in a hub, which then keeps its baton for as long as meanwhile runs outside it.
func whileBusy(t *testing.T, first, meanwhile func()) {
	t.Helper()
	needPatch(t)
	var released atomic.Bool
	var ended sync.WaitGroup
	busy := make(chan struct{})
	ended.Go(func() {
		run(t, func() {
			first()
			close(busy)
			for !released.Load() {
				_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(moment))), nil)
			}
		}, hub.WithStallThreshold(time.Hour))
	})
	defer ended.Wait()
	defer released.Store(true)
	<-busy
	meanwhile()
}

// An origin answers with the request's protocol. It runs outside any hub.
type origin struct {
	*httptest.Server
	client    *http.Client
	transport *http.Transport
	protocol  string

	accepted atomic.Int64
	closed   chan struct{} // told of each connection's end
	held     chan struct{} // told of each request for /hold, which then waits for release
	release  chan struct{}
}

// eachOrigin runs test against a new origin for each way to speak HTTP.
func eachOrigin(t *testing.T, test func(*testing.T, *origin)) {
	needPatch(t)
	for _, kind := range []string{"plain", "TLS", "h2", "h2c"} {
		t.Run(kind, func(t *testing.T) { test(t, newOrigin(t, kind)) })
	}
}

func newOrigin(t testing.TB, kind string) *origin {
	o := &origin{protocol: "HTTP/1.1", closed: make(chan struct{}, 100), held: make(chan struct{}, 1), release: make(chan struct{})}
	o.Server = httptest.NewUnstartedServer(o)
	o.Config.ConnState = o.count
	var protocols *http.Protocols
	switch kind {
	case "plain":
		o.Start()
	case "TLS":
		o.StartTLS()
	case "h2":
		o.protocol = "HTTP/2.0"
		o.EnableHTTP2 = true
		o.StartTLS()
	case "h2c":
		o.protocol = "HTTP/2.0"
		protocols = new(http.Protocols)
		protocols.SetUnencryptedHTTP2(true)
		o.Config.Protocols = protocols
		o.Start()
	}
	t.Cleanup(o.Close)
	o.client = o.Client()
	o.transport = o.client.Transport.(*http.Transport)
	o.transport.Protocols = protocols
	return o
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/hold" {
		o.held <- struct{}{}
		select {
		case <-o.release:
		case <-r.Context().Done():
		}
	}
	_, _ = io.WriteString(w, r.Proto)
}

func (o *origin) count(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		o.accepted.Add(1)
	}
	if state == http.StateClosed {
		o.closed <- struct{}{}
	}
}

func (o *origin) get(t *testing.T) {
	t.Helper()
	equal(t, "protocol", fetch(o.client, o.URL), o.protocol)
}

// hold starts a request, and returns once the origin is keeping it waiting.
func (o *origin) hold(t *testing.T) (answered <-chan struct{}) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		equal(t, "protocol", fetch(o.client, o.URL+"/hold"), o.protocol)
	}()
	<-o.held
	return done
}

func TestBusyHubHoldsUpNobodyElsesRequests(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		twice := func() {
			o.get(t)
			o.get(t)
		}
		whileBusy(t, twice, func() {
			run(t, twice)
			twice()
		})
		equal(t, "connections, for two hubs and the plain goroutines", o.accepted.Load(), 3)
	})
}

func TestDefaultClientIsNotHeldUp(t *testing.T) {
	needPatch(t)
	o := newOrigin(t, "plain")
	o.client = http.DefaultClient
	get := func() { o.get(t) }
	whileBusy(t, get, func() { run(t, get) })
}

func TestMaxConnsPerHostIsForEachHub(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		o.transport.MaxConnsPerHost = 1
		var answered <-chan struct{}
		crowd := func() {
			var group sync.WaitGroup
			for range 10 {
				group.Go(func() { o.get(t) })
			}
			group.Wait()
		}
		whileBusy(t, func() { answered = o.hold(t) }, func() { run(t, crowd) })
		close(o.release)
		<-answered
		equal(t, "connections", o.accepted.Load(), 2)
	})
}

func TestNobodyJoinsABusyHubsLookup(t *testing.T) {
	needPatch(t)
	asked, ended := make(chan struct{}, 1), make(chan struct{})
	var busyHub atomic.Pointer[hub.Hub]
	resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		if hub.Current() == busyHub.Load() {
			select {
			case asked <- struct{}{}:
			default:
			}
			<-ended
		}
		return nil, errors.New("no name server")
	}}
	lookUp := func() {
		if _, err := resolver.LookupIPAddr(context.Background(), "service.test."); err == nil {
			t.Error("a lookup with no name server succeeded")
		}
	}
	var first sync.WaitGroup
	begin := func() {
		busyHub.Store(hub.Current())
		first.Go(lookUp)
		<-asked
	}
	whileBusy(t, begin, func() {
		run(t, lookUp)
		lookUp()
	})
	close(ended)
	first.Wait()
}

func TestCloseIdleConnectionsReachesEveryHub(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		var asked, ended sync.WaitGroup
		leave := make(chan struct{})
		asked.Add(2)
		for range 2 {
			ended.Go(func() {
				run(t, func() {
					o.get(t)
					asked.Done()
					<-leave
				})
			})
		}
		asked.Wait()
		o.transport.CloseIdleConnections()
		<-o.closed
		<-o.closed
		close(leave)
		ended.Wait()
	})
}

func TestConnectionIsIdleOnceItsBodyIsClosed(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		const requests = 5
		run(t, func() {
			for range requests {
				o.get(t)
				o.client.CloseIdleConnections()
			}
		})
		equal(t, "connections", o.accepted.Load(), requests)
	})
}

// A countingContext never ends, and knows how many contexts are waiting for it to.
type countingContext struct {
	context.Context
	done     chan struct{}
	children atomic.Int64
}

func (c *countingContext) Done() <-chan struct{} { return c.done }

func (c *countingContext) AfterFunc(func()) (stop func() bool) {
	c.children.Add(1)
	return sync.OnceValue(func() bool { return c.children.Add(-1) >= 0 })
}

func TestBodyThatIsNeverClosedLeavesItsContextAtEOF(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		run(t, func() {
			ctx := &countingContext{Context: context.Background(), done: make(chan struct{})}
			response, err := o.client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, o.URL, nil)))
			check(err)
			defer response.Body.Close()
			equal(t, "children before EOF", ctx.children.Load(), 1)
			must(io.ReadAll(response.Body))
			equal(t, "children after it", ctx.children.Load(), 0)
		})
	})
}

func TestCancelRequestReachesAnotherHub(t *testing.T) {
	needPatch(t)
	o := newOrigin(t, "plain")
	o.get(t) // so that the hub has a copy
	request := must(http.NewRequest(http.MethodGet, o.URL+"/hold", nil))
	go func() {
		<-o.held
		o.transport.CancelRequest(request) //nolint:staticcheck // old programs call it
	}()
	run(t, func() {
		if response, err := o.transport.RoundTrip(request); err == nil {
			t.Error("the request was answered:", response.Body.Close())
		}
	})
}

func TestEveryHubFollowsRegisterProtocol(t *testing.T) {
	needPatch(t)
	files := http.NewFileTransportFS(fstest.MapFS{"name": {Data: []byte("contents")}})
	o := newOrigin(t, "h2")
	o.transport.RegisterProtocol("early", files)
	o.get(t)
	run(t, func() {
		o.get(t)
		o.transport.RegisterProtocol("late", files)
		equal(t, "early", fetch(o.client, "early:///name"), "contents")
		equal(t, "late", fetch(o.client, "late:///name"), "contents")
	})

	diverted := &http.Client{Transport: new(http.Transport)}
	diverted.Transport.(*http.Transport).RegisterProtocol("https", files)
	get := func() { equal(t, "https", fetch(diverted, "https://"+o.Listener.Addr().String()+"/name"), "contents") }
	get()
	run(t, get)
}

func TestCloneOfASharedTransportIsOnItsOwn(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		o.get(t)
		run(t, func() {
			o.get(t)
			equal(t, "protocol", fetch(&http.Client{Transport: o.transport.Clone()}, o.URL), o.protocol)
		})
		equal(t, "connections", o.accepted.Load(), 3)
	})
}

// collected waits until nothing refers to what p points to.
func collected[T any](p weak.Pointer[T]) {
	for p.Value() != nil {
		runtime.GC()
	}
}

func TestEndedHubsLeaveNothingInATransport(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		var hubs []weak.Pointer[hub.Hub]
		for range 5 {
			run(t, func() {
				hubs = append(hubs, weak.Make(hub.Current()))
				o.get(t)
			})
		}
		for _, h := range hubs {
			<-o.closed
			collected(h)
		}
	})
}

func TestRequestThatOutlastsRunLeavesNoConnection(t *testing.T) {
	eachOrigin(t, func(t *testing.T, o *origin) {
		var answered <-chan struct{}
		run(t, func() { answered = o.hold(t) }, hub.WithGrace(time.Hour))
		close(o.release)
		<-answered
		<-o.closed
	})
}

func TestHubKeepsNoTransportAlive(t *testing.T) {
	needPatch(t)
	o := newOrigin(t, "plain")
	run(t, func() {
		transport := &http.Transport{DisableKeepAlives: true}
		equal(t, "protocol", fetch(&http.Client{Transport: transport}, o.URL), o.protocol)
		collected(weak.Make(transport))
	})
}

// BenchmarkRequest is for a hub that is a Transport's first user, and for one that has a copy.
func BenchmarkRequest(b *testing.B) {
	for _, user := range []string{"first", "second"} {
		b.Run(user, func(b *testing.B) {
			o := newOrigin(b, "plain")
			if user == "second" {
				fetch(o.client, o.URL)
			}
			b.ReportAllocs()
			check(hub.Run(func() error {
				for b.Loop() {
					fetch(o.client, o.URL)
				}
				return nil
			}))
		})
	}
}
