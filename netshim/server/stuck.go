package server

import (
	"fmt"
	"slices"

	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// lookInterval is the time between looks at the handlers that have been killed. When a look finds
// one outside a shield, its client is answered. At the next look the server gives up on it.
const lookInterval = h1.FlushTime

// awaitJobs waits until each job has ended or been given up. Only Serve's greenlet calls it.
func (l *loop) awaitJobs() error {
	const reason = "Serve, for its handlers"
	err := l.await(reason, func() bool { return l.size == 0 || l.closed })
	for err == nil {
		var expired bool
		expired, err = core.Timeout(lookInterval, false, func() error {
			return l.await(reason, func() bool { return l.size == 0 })
		})
		if !expired {
			break
		}
		l.lookForStuck()
		err = nil
	}
	return err
}

// lookForStuck takes each killed job a step towards being given up. A shield is the program's
// way to ask for more time, so one in the handler or beneath it puts that off.
func (l *loop) lookForStuck() {
	jobs := l.allJobs()
	hub := l.parent.Hub()
	families := familiesOf(jobs, hub)
	var stuck []*job
	var stuckTasks []*core.Task
	for _, j := range jobs {
		handler := j.handler()
		family := families[handler]
		switch {
		case handler.Dead(), !j.task.Scopes().Killed():
			j.overdue = nil
		case slices.ContainsFunc(family, (*core.Task).InCleanUp):
			j.overdue = nil
			j.shielded = true
		case j.shielded: // The shield may have only just ended, so the handler's time starts now.
			j.shielded = false
		case j.overdue == handler:
			stuck = append(stuck, j)
			stuckTasks = append(stuckTasks, family...)
		default:
			j.overdue = handler
			if answer := j.answer(); answer != nil {
				answer.Overtake(nil)
			}
		}
	}
	if len(stuck) == 0 {
		return
	}
	list := inspect.Of(hub).List(stuckTasks)
	l.update(func() {
		l.stuck += len(stuck)
		l.stuckList += list
	})
	for _, j := range stuck {
		l.remove(j)
	}
}

// familiesOf returns the handler of each job with its living descendants, by handler.
func familiesOf(jobs []*job, hub *core.Hub) map[*core.Task][]*core.Task {
	heads := map[*core.Task]*core.Task{}
	for _, j := range jobs {
		heads[j.handler()] = j.handler()
	}
	families := map[*core.Task][]*core.Task{}
	for _, t := range hub.Tasks(false) { // Parents come first.
		if heads[t] == nil {
			heads[t] = heads[t.Parent()]
		}
		if head := heads[t]; head != nil {
			families[head] = append(families[head], t)
		}
	}
	return families
}

// stuckError names the handlers that loops have given up, or is nil.
func (s *service) stuckError(loops ...*loop) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var count int
	var list string
	for _, l := range loops {
		count += l.stuck
		list += l.stuckList
	}
	if count == 0 {
		return nil
	}
	return &stuckHandlers{count, list}
}

type stuckHandlers struct {
	count int
	list  string
}

func (e *stuckHandlers) Error() string {
	const waited = 2 * lookInterval
	return fmt.Sprintf("server: gave up on %d handlers that had not returned %v after their kill:%s", e.count, waited, e.list)
}

func (e *stuckHandlers) Unwrap() []error { return []error{fault.ErrShutdownTimeout, fault.ErrTimeout} }
