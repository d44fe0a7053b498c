//go:build linux

package patched

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

// stuckCalls each make a call that only a cancellation can end.
var stuckCalls = map[string]func(t *testing.T) func() error{
	"Read": func(t *testing.T) func() error {
		conn, _ := connected(t)
		return func() error { _, err := conn.Read(make([]byte, 1)); return err }
	},
	"Write": func(t *testing.T) func() error {
		conn, _ := connected(t)
		chunk := make([]byte, 1<<16)
		return untilFailure(func() error { _, err := conn.Write(chunk); return err })
	},
	"Accept": func(t *testing.T) func() error {
		l := listen(t)
		return func() error { _, err := l.Accept(); return err }
	},
	"http.Serve": func(t *testing.T) func() error {
		return func() error { return http.Serve(listen(t), nil) }
	},
	"Dial": func(t *testing.T) func() error {
		l := listen(t).(*net.TCPListener)
		check(must(l.SyscallConn()).Control(func(fd uintptr) { check(syscall.Listen(int(fd), 0)) }))
		return untilFailure(func() error { // the backlog is soon full
			conn, err := net.Dial("tcp", l.Addr().String())
			if err == nil {
				t.Cleanup(func() { _ = conn.Close() })
			}
			return err
		})
	},
	"Dial, in the lookup": func(t *testing.T) func() error {
		dialer := net.Dialer{Resolver: resolver(func(ctx context.Context) (net.Conn, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})}
		return func() error { _, err := dialer.Dial("tcp", "greenhub.test.:1"); return err }
	},
	"Dial, in both families": func(t *testing.T) func() error {
		dialer := net.Dialer{
			Resolver: resolver(func(context.Context) (net.Conn, error) {
				client, server := net.Pipe()
				go answerWithLoopback(server)
				return client, nil
			}),
			ControlContext: func(ctx context.Context, _, _ string, _ syscall.RawConn) error {
				<-ctx.Done()
				return ctx.Err()
			},
		}
		return func() error { _, err := dialer.Dial("tcp", "greenhub.test.:1"); return err }
	},
	"pipe": func(t *testing.T) func() error {
		r, _ := pipe(t, false)
		return func() error { _, err := r.Read(make([]byte, 1)); return err }
	},
}

func untilFailure(call func() error) func() error {
	return func() error {
		for {
			if err := call(); err != nil {
				return err
			}
		}
	}
}

func resolver(dial func(context.Context) (net.Conn, error)) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}
}

// answerWithLoopback answers one DNS query for greenhub.test, A or AAAA.
func answerWithLoopback(conn net.Conn) {
	defer conn.Close()
	const questionEnd = 2 + 12 + len(".greenhub.test.") + 4 // length, header, name, type and class
	query := make([]byte, 512)
	if _, err := io.ReadAtLeast(conn, query, questionEnd); err != nil {
		return
	}
	kind, address := query[questionEnd-3], net.IPv6loopback
	if kind == 1 {
		address = net.IP{127, 0, 0, 1}
	}
	reply := append(query[:questionEnd], 0xc0, 12, 0, kind, 0, 1, 0, 0, 0, 0, 0, byte(len(address)))
	reply = append(reply, address...)
	reply[1] = byte(len(reply) - 2)
	copy(reply[4:], []byte{0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0})
	_, _ = conn.Write(reply)
}

func TestKillAndTimeoutEndIO(t *testing.T) {
	needPatch(t)
	for name, prepare := range stuckCalls {
		t.Run(name, func(t *testing.T) {
			run(t, func() { endsByCancellation(t, prepare(t)) })
		})
	}
}

func endsByCancellation(t *testing.T, call func() error) {
	t.Helper()
	var got error
	_ = greenlet.Timeout(20*moment, func() error { got = call(); return got })
	matches(t, got, greenlet.ErrTimeout)

	victim := greenlet.Spawn(func() error { got = call(); return nil })
	check(greenlet.WaitIdle())
	victim.Kill()
	check(victim.Wait())
	matches(t, got, greenlet.ErrKilled)
}

// Kills from another thread race with the reader's parking and with the data.
func TestRacingKillsLoseNoWakeUpAndNoData(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		const rounds = 3000
		received := 0
		for i := range rounds {
			victim := greenlet.Spawn(func() error {
				self := greenlet.Current()
				monkey.Go(func() {
					if i%2 == 0 {
						must(far.Write([]byte{1}))
					}
					self.Kill()
				})
				return untilFailure(func() error {
					n, err := near.Read(make([]byte, 8))
					received += n
					return err
				})()
			})
			matches(t, victim.Join(), greenlet.ErrKilled)
		}
		check(far.Close())
		received += len(must(io.ReadAll(near)))
		equal(t, "bytes received", received, rounds/2)
	})
}

func TestShieldedIOGoesOnAfterAKill(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		victim := greenlet.Spawn(func() error {
			greenlet.Current().Kill()
			return greenlet.Shield(func() error { _, err := near.Read(make([]byte, 1)); return err })
		})
		runtime.Gosched()
		must(far.Write([]byte{1}))
		matches(t, victim.Join(), nil)
	})
}

func TestWaitWithoutAnErrorIsNeverUnwound(t *testing.T) {
	needPatch(t)
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			run(t, func() {
				conn, _ := connected(t)
				victim := greenlet.Spawn(func() error {
					self, ctx, waited := greenlet.Current(), greenlet.Context(), false
					wait(func() {
						self.Kill()
						time.Sleep(moment)
						waited = true
					})
					equal(t, "waited to the end", waited, true)
					matches(t, ctx.Err(), context.Canceled)
					_, err := conn.Read(make([]byte, 1))
					return err
				})
				var failure *net.OpError
				err := victim.Join()
				matches(t, err, greenlet.ErrKilled)
				equal(t, "the next call failed", errors.As(err, &failure), true)
			})
		})
	}
}

func TestGoStatementInheritsNoTimeout(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		var reader sync.WaitGroup
		_ = greenlet.Timeout(moment, func() error {
			reader.Go(func() { _, err := near.Read(make([]byte, 1)); matches(t, err, nil) })
			<-greenlet.Context().Done()
			return nil
		})
		must(far.Write([]byte{1}))
		reader.Wait()
	})
}

func TestShutdownEndsIO(t *testing.T) {
	var got error
	green(t, func() {
		call := stuckCalls["Accept"](t)
		greenlet.Spawn(func() error { got = call(); return got })
		runtime.Gosched()
	}, hub.WithGrace(time.Hour))
	matches(t, got, greenlet.ErrKilled)
}
