package osshim

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// signalBacklog is how many signals are kept for a receiver that is busy.
const signalBacklog = 64

var errSignalsStopped = fmt.Errorf("osshim: Signals.Wait after Stop: %w", os.ErrClosed)

// Signals catches signals from [Notify] until Stop, and keeps those that nobody
// has waited for yet. As with package os/signal, a burst of one signal may arrive
// as one: beyond 64, a signal is merged with one of its kind that is still kept.
// Any goroutine may call its methods.
type Signals struct {
	incoming chan os.Signal
	stopped  atomic.Bool

	mu      native.Mutex
	kept    []os.Signal           // caught while nobody was waiting, oldest first
	waiters wait.Queue[os.Signal] // served nil after Stop
	ended   bool                  // nothing more will be caught
}

// Notify starts to catch sigs, of which there must be at least one.
func Notify(sigs ...os.Signal) *Signals {
	if len(sigs) == 0 || slices.Contains(sigs, nil) {
		panic("osshim: name the signals to catch, such as os.Interrupt")
	}
	s := &Signals{incoming: make(chan os.Signal, signalBacklog)}
	signal.Notify(s.incoming, sigs...)
	native.Go(s.relay)
	return s
}

func (s *Signals) relay() {
	for sig := range s.incoming {
		s.mu.Lock()
		if p := s.waiters.ServeNext(); p != nil {
			p.Value = sig
		} else if len(s.kept) < signalBacklog || !slices.Contains(s.kept, sig) {
			s.kept = append(s.kept, sig)
		}
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.waiters.ServeAll(nil)
}

func (s *Signals) checkMade() {
	if s == nil || s.incoming == nil {
		panic("osshim: a nil or zero Signals; get one from Notify")
	}
}

// Wait returns the next signal. A kill or timeout ends the wait and loses no
// signal. After Stop, once those already caught are taken, the error matches
// [os.ErrClosed].
func (s *Signals) Wait() (sig os.Signal, err error) {
	s.checkMade()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.kept) > 0 {
		sig = s.kept[0]
		s.kept = s.kept[1:]
	} else if !s.ended {
		sig, err = s.waiters.Wait(&s.mu, "Signals.Wait", core.Outside, nil)
	}
	if sig == nil && err == nil {
		return nil, errSignalsStopped
	}
	return sig, err
}

// Stop gives the signals their former effect again, unless something else
// catches them too. It never switches, and may be called more than once.
func (s *Signals) Stop() {
	s.checkMade()
	signal.Stop(s.incoming)
	if !s.stopped.Swap(true) {
		close(s.incoming)
	}
}

// WaitSignal waits for one of sigs, or until the caller is killed or timed out.
// It catches them only while it waits: use [Notify] to leave no gap.
func WaitSignal(sigs ...os.Signal) (os.Signal, error) {
	signals := Notify(sigs...)
	defer signals.Stop()
	return signals.Wait()
}

// HandleSignal runs handler in a new greenlet of the caller's hub each time one
// of sigs arrives, from now until stop is called or the hub shuts down. Handlers
// that block may overlap, stop leaves them running, and their errors go to the
// hub's error handler. Meanwhile the hub never counts as deadlocked, since a
// signal may wake it. HandleSignal never switches, and panics outside a hub.
func HandleSignal(handler func(os.Signal) error, sigs ...os.Signal) (stop func()) {
	if hub.Current() == nil {
		panic("osshim: HandleSignal called outside a hub; wrap the caller in hub.Run, or use Notify")
	}
	if handler == nil {
		panic("osshim: HandleSignal needs a function, not nil")
	}
	signals := Notify(sigs...)
	dispatcher := core.CurrentHub().NewTask(func() error {
		for {
			sig, err := signals.Wait()
			err = cmp.Or(greenlet.Cancelled(), err)
			if err != nil {
				return err
			}
			greenlet.Spawn(func() error { return handler(sig) }).SetName("signal " + sig.String())
		}
	})
	dispatcher.SetName("signal dispatcher")
	dispatcher.MakeHelper()
	dispatcher.OnEnd(func(*core.Task) { signals.Stop() }) // a defer would miss a kill before the start
	dispatcher.Start()
	return func() {
		dispatcher.Kill(nil)
		signals.Stop()
	}
}
