package offhub

import (
	"net"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Listener lets one greenlet accept from l. A cancelled Accept goes on, and the next takes its result.
func Listener(l net.Listener) net.Listener { return &listener{Listener: l} }

type listener struct {
	net.Listener
	mu             native.Mutex
	caller         wait.Queue[struct{}]
	started, ready bool
	conn           net.Conn
	err            error
}

func (l *listener) Accept() (net.Conn, error) {
	if err := core.Current().Checkpoint(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.started {
		l.started = true
		native.Go(func() {
			conn, err := l.Listener.Accept()
			l.mu.Lock()
			defer l.mu.Unlock()
			l.conn, l.err, l.ready = conn, err, true
			l.caller.WakeFirst()
		})
	}
	if err := l.caller.Until(&l.mu, "Accept", core.Outside, func() bool { return l.ready }); err != nil {
		return nil, err
	}
	l.started, l.ready = false, false
	return l.conn, l.err
}

func (l *listener) Close() error {
	err := l.Listener.Close()
	if l.started {
		_ = core.Shield(func() error {
			conn, err := l.Accept()
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	return err
}
