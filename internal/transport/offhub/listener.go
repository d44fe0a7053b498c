package offhub

import (
	"net"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Listener lets one greenlet accept from l. A cancelled Accept goes on, and the next takes its result.
func Listener(l net.Listener) net.Listener {
	wrapped := &listener{Listener: l}
	wrapped.accepting.Init(&wrapped.mu, wrapped.caller.WakeFirst)
	return wrapped
}

type listener struct {
	net.Listener

	mu        native.Mutex // guards the rest
	accepting Call[net.Conn]
	caller    wait.Queue[struct{}]
}

func (l *listener) Accept() (net.Conn, error) {
	if err := core.Current().Checkpoint(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accepting.Start(l.Listener.Accept)
	if err := l.caller.Until(&l.mu, "Accept", core.Outside, l.accepting.Ready); err != nil {
		return nil, err
	}
	return l.accepting.Take().Get()
}

// Close also waits for a call that a cancelled Accept has left, and closes the client that it got.
func (l *listener) Close() error {
	err := l.Listener.Close()
	l.mu.Lock()
	idle := l.accepting.Idle()
	l.mu.Unlock()
	if !idle {
		_ = core.Shield(l.closeNextClient) // as a rule it fails, since the listener is closed
	}
	return err
}

func (l *listener) closeNextClient() error {
	conn, err := l.Accept()
	if err != nil {
		return err
	}
	return conn.Close()
}
