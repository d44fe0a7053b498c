package gevent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// interpreter is one run of a scenario. Only its hub's greenlets touch it.
type interpreter struct {
	clock *hubtest.Clock
	// recording is main's context. It ends the trace before shutdown kills the
	// other greenlets, which gevent would have left parked.
	recording context.Context
	trace     []string

	greenlets  map[string]*greenlet.Greenlet
	events     map[string]*syncshim.Event
	semaphores map[string]*syncshim.Semaphore
	pools      map[string]*greenlet.Pool
	conduits   map[string]conduit
}

// replay runs s on a virtual clock and returns its trace.
func replay(t *testing.T, s scenario, opts []hub.Option) []string {
	t.Helper()
	in := &interpreter{
		clock:      hubtest.NewClock(),
		greenlets:  map[string]*greenlet.Greenlet{},
		events:     map[string]*syncshim.Event{},
		semaphores: map[string]*syncshim.Semaphore{},
		pools:      map[string]*greenlet.Pool{},
		conduits:   map[string]conduit{},
	}
	for name, o := range s.Objects {
		in.create(t, name, o)
	}
	err := hub.Run(func() error {
		in.recording = greenlet.Context()
		return in.run("main", s.Main)
	}, slices.Concat(opts, []hub.Option{
		hub.WithClock(in.clock),
		hub.WithStrictDeadlock(),
		hub.WithErrorHandler(func(err error) { t.Error(err) }),
	})...)
	if errors.Is(err, hub.ErrDeadlock) && !errors.Is(err, hub.ErrShutdownTimeout) {
		return append(in.trace, "main: LoopExit")
	}
	if err != nil {
		t.Fatal(err)
	}
	return append(in.trace, "main: end")
}

func (in *interpreter) create(t *testing.T, name string, o object) {
	switch o.Type {
	case "event":
		in.events[name] = new(syncshim.Event)
	case "semaphore":
		in.semaphores[name] = syncshim.NewSemaphore(o.N)
	case "pool":
		in.pools[name] = greenlet.NewPool(o.N)
	case "queue":
		in.conduits[name] = syncshim.NewQueue[string](o.N)
	case "channel":
		in.conduits[name] = syncshim.NewChannel[string]()
	case "socket":
		in.conduits[name] = newSocket(t)
	default:
		t.Fatalf("object %s has the unknown type %q", name, o.Type)
	}
}

func (in *interpreter) emit(who, format string, args ...any) {
	if in.recording.Err() == nil {
		in.trace = append(in.trace, who+": "+fmt.Sprintf(format, args...))
	}
}

// body returns the function of the greenlet named who.
func (in *interpreter) body(who string, ops []op) func() error {
	return func() error {
		err := in.run(who, ops)
		if errors.Is(err, greenlet.ErrKilled) {
			in.emit(who, "killed")
		}
		return err
	}
}

func (in *interpreter) run(who string, ops []op) error {
	for _, o := range ops {
		if err := in.step(who, o); err != nil {
			return err
		}
	}
	return nil
}

func (in *interpreter) step(who string, o op) (err error) {
	delay, target := time.Duration(o.Ms)*time.Millisecond, in.greenlets[o.ID]
	switch o.Op {
	case "log":
		in.emit(who, "%s", o.Msg)
	case "yield":
		return greenlet.Yield()
	case "sleep":
		return timeshim.Sleep(delay)
	case "busy":
		in.clock.Advance(delay)
	case "repeat":
		return in.run(who, slices.Repeat(o.Body, o.N))

	case "spawn":
		in.greenlets[o.ID] = greenlet.Spawn(in.body(o.ID, o.Body))
	case "spawn_later":
		in.greenlets[o.ID] = greenlet.SpawnLater(delay, in.body(o.ID, o.Body))
	case "pool_spawn":
		in.greenlets[o.ID], err = in.pools[o.Obj].Spawn(in.body(o.ID, o.Body))
	case "link":
		target.Link(func(*greenlet.Greenlet) {
			if err := in.run(o.As, o.Body); err != nil {
				in.emit(o.As, "failed: %v", err)
			}
		})

	case "join":
		return target.Wait()
	case "pool_join":
		return in.pools[o.Obj].Join()
	case "joinall":
		return in.joinAll(who, o)
	case "iwait":
		return in.completed(o.IDs, len(o.IDs), func(id string) { in.emit(who, "ready %s", id) })
	case "status":
		in.emit(who, "%s is %s", o.ID, map[bool]string{false: "alive", true: "dead"}[target.Dead()])
	case "kill":
		target.Kill()
		if o.Block {
			return target.Wait()
		}

	case "set":
		in.events[o.Obj].Set()
	case "clear":
		in.events[o.Obj].Clear()
	case "wait":
		return in.events[o.Obj].Wait()
	case "acquire":
		return in.semaphores[o.Obj].Acquire()
	case "release":
		in.semaphores[o.Obj].Release()
	case "put":
		return in.conduits[o.Obj].Put(o.Value)
	case "get":
		var value string
		value, err = in.conduits[o.Obj].Get()
		if err == nil {
			in.emit(who, "got %s from %s", value, o.Obj)
		}

	case "timeout":
		var expired bool
		expired, err = greenlet.MoveOnAfter(delay, func() error { return in.run(who, o.Body) })
		if expired {
			in.emit(who, "timeout %d", o.Ms)
		}
	case "finally":
		err = in.run(who, o.Body)
		return errors.Join(err, greenlet.Shield(func() error { return in.run(who, o.Defer) }))
	default:
		return fmt.Errorf("unknown op %q", o.Op)
	}
	return err
}

func (in *interpreter) joinAll(who string, o op) error {
	var ended []string
	err := in.completed(o.IDs, cmp.Or(o.N, len(o.IDs)), func(id string) { ended = append(ended, id) })
	if err == nil {
		in.emit(who, "joined %v", ended)
	}
	return err
}

// completed reports the first count of ids to end, as they do.
func (in *interpreter) completed(ids []string, count int, report func(id string)) error {
	var gs []*greenlet.Greenlet
	for _, id := range ids {
		gs = append(gs, in.greenlets[id])
	}
	for g, err := range greenlet.AsCompleted(gs...) {
		if err != nil {
			return err
		}
		report(ids[slices.Index(gs, g)])
		count--
		if count == 0 {
			break
		}
	}
	return nil
}

// conduit is what put and get act on.
type conduit interface {
	Put(value string) error
	Get() (string, error)
}

// socket is a conduit for single bytes.
type socket struct{ reader, writer net.Conn }

func newSocket(t *testing.T) socket {
	reader, writer, err := netshim.SocketPair("unix")
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return socket{reader, writer}
}

func (s socket) Put(value string) error {
	_, err := io.WriteString(s.writer, value)
	return err
}

func (s socket) Get() (string, error) {
	var value [1]byte
	_, err := s.reader.Read(value[:])
	return string(value[:]), err
}
