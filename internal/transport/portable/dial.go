package portable

import (
	"context"
	"net"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// Dial implements transport.Network.
func (Network) Dial(ctx context.Context, e transport.Endpoint, deadline time.Time) (transport.Stream, error) {
	var conn net.Conn
	err := core.WithContext(ctx, func() (err error) {
		a := new(attempt)
		a.dialing.Init(&a.mu, a.dialEnded)
		_ = a.gate.SetDeadline(deadline) // it is open
		conn, err = a.run(e)
		return err
	})
	switch {
	case err == nil:
		return wrap(conn, e.Protocol, e.Control != nil), nil
	case ctx.Err() != nil && core.Current().Cancelled() == nil:
		return nil, ctx.Err()
	default:
		return nil, err
	}
}

func dial(ctx context.Context, e transport.Endpoint) (net.Conn, error) {
	dialer := net.Dialer{Control: e.Control, KeepAlive: -1}
	if e.Local != (transport.Addr{}) {
		dialer.LocalAddr = e.Local.Net(e.Protocol)
	}
	conn, err := dialer.DialContext(ctx, e.Protocol.String(), e.Remote.Net(e.Protocol).String())
	return conn, bare(err)
}

// An attempt is one dial on a goroutine. It is closed when its caller has left.
type attempt struct {
	mu      native.Mutex // guards the rest
	gate    wait.Gate
	request func() // what the goroutine needs the caller to run
	dialing offhub.Call[net.Conn]
}

func (a *attempt) await(done func() bool) error {
	t := core.Current()
	cancelled := t.BeginIO()
	a.mu.Lock()
	defer a.mu.Unlock()
	return retractIfClosed(t, a.gate.Await(workCall(t, &a.mu, "Dial"), cancelled, done))
}

func (a *attempt) run(e transport.Endpoint) (net.Conn, error) {
	// Nothing starts for a caller who is cancelled or late already.
	if err := a.await(func() bool { return true }); err != nil {
		return nil, err
	}
	if e.Protocol.IsDatagram() {
		e.Control = revealed(e.Control)
		return instantly(func() (net.Conn, error) { return dial(context.Background(), e) })
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer a.leave(cancel)
	if control := e.Control; control != nil {
		e.Control = func(network, address string, c syscall.RawConn) error {
			return a.onCaller(ctx, func() error { return control(network, address, c) })
		}
	}
	a.mu.Lock()
	a.dialing.Start(func() (net.Conn, error) { return dial(ctx, e) })
	a.mu.Unlock()
	for {
		var request func()
		var dialed offhub.Result[net.Conn]
		interrupted := a.await(func() bool {
			if a.dialing.Ready() {
				dialed = a.dialing.Take()
				return true
			}
			request = a.request
			a.request = nil
			return request != nil
		})
		if interrupted != nil {
			return nil, interrupted
		}
		if request == nil {
			return dialed.Get()
		}
		request()
	}
}

// onCaller runs the user's code where it may touch the hub's state.
func (a *attempt) onCaller(ctx context.Context, call func() error) error {
	answer := make(chan error, 1)
	a.mu.Lock()
	a.request = func() { answer <- call() }
	a.gate.Wake()
	a.mu.Unlock()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// dialEnded runs under the lock once the goroutine has its result.
func (a *attempt) dialEnded() {
	a.gate.Wake()
	a.dropIfUnwanted()
}

// leave calls the dial off, and waits for the goroutine so that no socket is left behind. Only a
// callback, which cannot wait, leaves before it.
func (a *attempt) leave(cancel func()) {
	a.mu.Lock()
	_ = a.gate.SetDeadline(time.Time{})
	cancel() // under the lock, so that it cannot switch in a patched build
	a.mu.Unlock()
	_ = core.Shield(func() error { return a.await(func() bool { return !a.dialing.Busy() }) })
	a.mu.Lock()
	defer a.mu.Unlock()
	a.gate.Close()
	a.dropIfUnwanted()
}

func (a *attempt) dropIfUnwanted() {
	if !a.gate.Closed() {
		return
	}
	if conn := a.dialing.Take().Value; conn != nil {
		_ = conn.Close()
	}
}
