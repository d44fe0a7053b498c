package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// stop has the loops serve their backlogs and end, and returns them.
func (s *service) stop(grace time.Duration) []*loop {
	core.Current().GiveWay() // A Serve that was just spawned is then among the loops.
	defer s.stopping.Set()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.hasGrace {
		s.hasGrace = true
		s.grace = grace
	}
	return slices.Clone(s.loops)
}

// settle is how long a shutdown, which has begun, waits for clients and requests that may be on their way.
func (s *service) settle() time.Duration { return min(settleTime, s.grace/2) }

func (s *service) shutdown(grace time.Duration) error {
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	return s.enforce(s.stop(grace), grace)
}

// enforce gives stopped loops grace to end, kills what is left, and says what that was.
func (s *service) enforce(loops []*loop, grace time.Duration) error {
	// A handler that shuts its server down can wait neither for itself nor for its Serve.
	caller := core.Current()
	own := s.loopOf(caller)
	if own != nil {
		own.countInShutdown(1)
		defer own.countInShutdown(-1)
	}
	awaitEnd := func() error {
		for _, l := range loops {
			ended := func() bool {
				onlyCallersLeft := !l.accepting && l.size == l.inShutdown
				return l.done || own != nil && onlyCallersLeft
			}
			if err := l.await("Shutdown", ended); err != nil {
				return err
			}
		}
		return nil
	}
	expired, err := core.Timeout(grace, false, awaitEnd)
	var handlers, conns int
	if err != nil {
		for _, l := range loops {
			l.cut(fault.KillError(errStopped))
			killedHandlers, killedConns := l.kill(caller)
			handlers += killedHandlers
			conns += killedConns
		}
		_ = core.Shield(awaitEnd) // A shielded wait cannot fail.
	}
	err = explainLosses(s.losses(loops, handlers, conns), grace, expired, err)
	if stuck := s.stuckError(loops...); stuck != nil {
		return errors.Join(err, stuck)
	}
	return err
}

// explainLosses returns the error of a shutdown whose wait ended with err. expired says that the
// grace ran out.
func explainLosses(lost string, grace time.Duration, expired bool, err error) error {
	switch {
	case lost == "" && expired:
		return nil
	case lost == "":
		return err
	case err != nil && !expired:
		return fmt.Errorf("server: cut off %s: %w", lost, err)
	default:
		return fmt.Errorf("server: cut off %s after the grace period of %v: %w", lost, grace, fault.ErrTimeout)
	}
}

// losses says what a shutdown has cut off. It is empty if nothing was.
func (s *service) losses(loops []*loop, handlers, conns int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unserved int
	var backlogLost bool
	for _, l := range loops {
		unserved += l.unserved
		backlogLost = backlogLost || l.backlogLost
	}
	var lost []string
	note := func(n int, what string) {
		if n > 0 {
			lost = append(lost, fmt.Sprintf("%d %s", n, what))
		}
	}
	note(conns, "connections")
	note(handlers, "handlers")
	note(unserved, "waiting clients")
	if backlogLost {
		lost = append(lost, "the clients in the backlog")
	}
	return strings.Join(lost, " and ")
}

// countInShutdown notes that n more jobs are parked in Shutdown. They leave their room to others.
func (l *loop) countInShutdown(n int) {
	l.update(func() {
		l.inShutdown += n
		l.running -= n
		l.room.WakeFirst()
	})
}

// kill kills every job but except, and lets no more start. Their connections stay open, for shielded
// work. It returns how many handlers and connections had something to lose.
func (l *loop) kill(except *core.Task) (handlers, conns int) {
	var jobs []*job
	l.update(func() {
		l.closed = true
		jobs = slices.Collect(l.jobs.All())
	})
	for _, j := range jobs {
		if j.task == except {
			continue
		}
		j.task.Kill(errStopped)
		request := j.request.Load() // A request that starts later sees that kill.
		if request != nil {
			request.Kill(errStopped)
		}
		answer := j.answer()
		switch {
		case answer != nil && answer.Overtaken(): // Its client has nothing more to lose.
		case !j.httpConn || request != nil:
			handlers++
		case !j.idle():
			conns++
		}
	}
	return handlers, conns
}

// enforceLater starts a greenlet that times the grace, since nobody waits in Shutdown. Serve then
// returns the error for what was cut off.
func (l *loop) enforceLater(grace time.Duration) {
	l.update(func() {
		if l.enforcer == nil && !l.done {
			l.enforcer = l.parent.Hub().NewTask(func() error { return l.enforce([]*loop{l}, grace) })
			l.enforcer.SetParent(l.parent, nil)
			l.enforcer.SuppressReport()
			l.enforcer.Start()
		}
	})
}
