//go:build unix

package osshim

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport/reactor"
	"github.com/greenhub/greenhub/poller"
)

// interests holds what Selects are waiting for. Its lock also guards every
// interest, and comes before a gate's.
var interests struct {
	native.Mutex
	byKey map[interestKey]*interest
}

type interestKey struct {
	reactor *reactor.Reactor // nil for the one that serves plain goroutines
	fd      uintptr
	want    poller.Events // one direction
}

// interest is the one registration of all who wait for the same thing, since
// Linux allows a file only 100. An event wakes the first of them, who wakes the
// next on leaving, so data that one consumes does not wake them all.
type interest struct {
	interestKey
	selections wait.Queue[*selection]

	// A duplicate is registered, because a poller takes each number only once
	// and the descriptor's owner may be using it.
	registration reactor.Registration
	duplicate    int
}

// register replaces any earlier registration, as the number may have been closed
// and reused since that was made.
func (in *interest) register() error {
	register := reactor.RegisterShared
	if in.reactor != nil {
		register = in.reactor.Register
	}
	copied, err := duplicate(in.fd)
	if err != nil {
		return err
	}
	registration, err := register(copied, in)
	if err != nil {
		_ = unix.Close(copied)
		return err
	}
	in.unregister()
	in.registration = registration
	in.duplicate = copied
	return nil
}

func (in *interest) unregister() {
	if in.registration.Reactor() != nil {
		in.registration.Unregister()
		_ = unix.Close(in.duplicate) // nothing was written through it
	}
}

// Ready implements [reactor.Handler].
func (in *interest) Ready(_ *reactor.Reactor, events poller.Events) {
	interests.Lock()
	defer interests.Unlock()
	if events&(in.want|poller.Hangup|poller.Failed) != 0 {
		in.wakeFirst()
	}
}

func (in *interest) wakeFirst() {
	if first := in.selections.Front(); first != nil {
		first.Value.gate.update(func() { first.Value.event = true })
	}
}

// selection is one Select.
type selection struct {
	members []member
	gate    *gate
	event   bool // one has come since the last takeEvent; guarded by the gate's lock
}

func (s *selection) takeEvent() (event bool) {
	event = s.event
	s.event = false
	return event
}

// member is a selection's place in an interest.
type member struct {
	*interest
	place *wait.Place[*selection]
}

func (s *selection) add(t *core.Task, w Watch) error {
	own, err := world.Reactor(t)
	if err == nil && w.Read {
		err = s.join(interestKey{own, w.FD, poller.Readable})
	}
	if err == nil && w.Write {
		err = s.join(interestKey{own, w.FD, poller.Writable})
	}
	return err
}

func (s *selection) join(key interestKey) error {
	interests.Lock()
	defer interests.Unlock()
	in := interests.byKey[key]
	if in == nil {
		in = &interest{interestKey: key}
	}
	if err := in.register(); err != nil {
		return err
	}
	if interests.byKey == nil {
		interests.byKey = make(map[interestKey]*interest)
	}
	interests.byKey[key] = in
	s.members = append(s.members, member{in, in.selections.Join(core.Waiter{}, s)})
	return in.registration.Arm(in.want) // for those who are parked already
}

func (s *selection) arm() error {
	interests.Lock()
	defer interests.Unlock()
	for _, m := range s.members {
		if err := m.registration.Arm(m.want); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) close() {
	interests.Lock()
	defer interests.Unlock()
	for _, m := range s.members {
		wasFirst := m.selections.Front() == m.place
		m.selections.Leave(m.place)
		if m.selections.Front() == nil {
			m.unregister()
			delete(interests.byKey, m.interestKey)
		} else if wasFirst {
			m.wakeFirst()
		}
	}
	if len(interests.byKey) == 0 {
		interests.byKey = nil // a map keeps the memory of its largest size
	}
}
