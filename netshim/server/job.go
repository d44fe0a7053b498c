package server

import (
	"cmp"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// A job is the greenlet for one connection, datagram or request.
type job struct {
	task    *core.Task
	release func()      // It is called when task ends, even if it never ran, or is given up on.
	removed atomic.Bool // release has been called.
	bytes   int         // The size of its datagram.
	node    list.Node[*job]
	owner   *loop // It is set as the job starts.
	end     core.Watch

	// Only Serve's greenlet uses these.
	overdue  *core.Task // Its handler, once that has outlived its kill.
	shielded bool       // The last look found it in a shield.

	exempt   bool                        // It does not count towards the limit. Once it has started, the lock guards this.
	httpConn bool                        // It is an HTTP connection, which runs no handler itself.
	request  atomic.Pointer[core.Task]   // The greenlet that runs the handler, on that connection's goroutine.
	speaker  atomic.Pointer[h1.Conn]     // It is set while the connection speaks HTTP/1.
	atRest   atomic.Pointer[func() bool] // It is set once the connection speaks HTTP/2.
}

// Ended makes j the core.Watcher of its task.
func (j *job) Ended(*core.Task) { j.owner.remove(j) }

// handler returns the greenlet that runs the program's code for j.
func (j *job) handler() *core.Task { return cmp.Or(j.request.Load(), j.task) }

// answer returns the Answer of the HTTP request that j is serving, or nil.
func (j *job) answer() *h1.Answer {
	answer, _ := j.handler().Request().(*h1.Answer)
	return answer
}

// idle reports whether j is an HTTP/2 connection that has nothing to lose.
func (j *job) idle() bool {
	atRest := j.atRest.Load()
	return atRest != nil && (*atRest)()
}

func releaseAll(jobs []*job) {
	for _, j := range jobs {
		j.release()
	}
}
