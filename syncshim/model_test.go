package syncshim_test

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

type conduit interface {
	Put(int) error
	Get() (int, error)
	Into(*int) syncshim.Case
	Close()
	Waiting() int
}

// newConduits returns a channel and two queues; each has room for its index.
func newConduits() []conduit {
	return []conduit{syncshim.NewChannel[int](), syncshim.NewQueue[int](1), syncshim.NewQueue[int](2)}
}

// drawSources draws what a get reads: one conduit, or several for a Select.
func drawSources(t *rapid.T) []int {
	return rapid.SliceOfN(rapid.IntRange(0, 2), 1, 3).Draw(t, "sources")
}

// take is Get or Select. It returns the conduit that answered.
func take(conduits []conduit, sources []int) (source, item int, err error) {
	if len(sources) == 1 {
		item, err = conduits[sources[0]].Get()
		return sources[0], item, err
	}
	var cases []syncshim.Case
	for _, s := range sources {
		cases = append(cases, conduits[s].Into(&item))
	}
	chosen, err := syncshim.Select(cases...)
	return sources[max(chosen, 0)], item, err
}

// call is one put, get or acquire, as the model sees it.
type call struct {
	job
	puts    int   // the item, if it is a put
	sources []int // the conduits it waits on; none for an acquire
	got     int   // written by the job
}

// model says what each call must do. Calls start one at a time, each once the
// last has parked or ended, so arrival order is known even across threads.
type model struct {
	t         *rapid.T
	venues    venues
	conduits  []conduit
	semaphore *syncshim.Semaphore

	stored   [3][]int
	closed   [3]bool
	permits  int
	parked   []*call // oldest first
	lastItem int
}

func TestRandomProgramsServeWaitersInOrder(t *testing.T) {
	eachVenues(t, func(t *testing.T, v venues) {
		rapid.Check(t, func(t *rapid.T) {
			m := &model{t: t, venues: v, conduits: newConduits(), semaphore: syncshim.NewSemaphore(1), permits: 1}
			defer func() {
				for _, c := range m.parked {
					c.kill()
					<-c.done
				}
			}()
			steps := []func(){m.put, m.put, m.put, m.get, m.get, m.get, m.acquire, m.acquire, m.release, m.kill}
			for range 40 {
				rapid.SampledFrom(steps).Draw(t, "step")()
			}
			for i := range m.conduits {
				m.close(i)
				m.get()
				m.put()
			}
			if got := m.semaphore.Available(); got != m.permits {
				t.Fatalf("%d permits free, want %d", got, m.permits)
			}
		})
	})
}

func (m *model) put() {
	m.lastItem++
	to := rapid.IntRange(0, 2).Draw(m.t, "to")
	c := &call{puts: m.lastItem, sources: []int{to}}
	timed := m.start(c, func() error { return m.conduits[to].Put(c.puts) })
	switch getter := m.oldest(to, false); {
	case m.closed[to]:
		m.ends(c, 0, syncshim.ErrClosed)
	case getter != nil:
		m.ends(c, 0, nil)
		m.ends(getter, c.puts, nil)
	case len(m.stored[to]) < to:
		m.stored[to] = append(m.stored[to], c.puts)
		m.ends(c, 0, nil)
	default:
		m.parks(c, timed)
	}
}

func (m *model) get() {
	c := &call{sources: drawSources(m.t)}
	timed := m.start(c, func() (err error) {
		_, c.got, err = take(m.conduits, c.sources)
		return err
	})
	for _, from := range c.sources {
		if putter := m.oldest(from, true); putter != nil {
			m.stored[from] = append(m.stored[from], putter.puts)
			m.ends(putter, 0, nil)
		}
		if items := m.stored[from]; len(items) > 0 {
			m.stored[from] = items[1:]
			m.ends(c, items[0], nil)
			return
		}
		if m.closed[from] {
			m.ends(c, 0, syncshim.ErrClosed)
			return
		}
	}
	m.parks(c, timed)
}

func (m *model) acquire() {
	c := new(call)
	timed := m.start(c, m.semaphore.Acquire)
	if m.permits == 0 {
		m.parks(c, timed)
		return
	}
	m.permits--
	m.ends(c, 0, nil)
}

func (m *model) release() {
	m.semaphore.Release()
	if i := slices.IndexFunc(m.parked, func(c *call) bool { return c.sources == nil }); i >= 0 {
		m.ends(m.parked[i], 0, nil)
	} else {
		m.permits++
	}
}

func (m *model) kill() {
	if len(m.parked) > 0 {
		c := m.parked[rapid.IntRange(0, len(m.parked)-1).Draw(m.t, "victim")]
		c.kill()
		m.ends(c, 0, hub.ErrKilled)
	}
}

func (m *model) close(i int) {
	m.conduits[i].Close()
	m.closed[i] = true
	for _, c := range slices.Clone(m.parked) {
		if slices.Contains(c.sources, i) {
			m.ends(c, 0, syncshim.ErrClosed)
		}
	}
}

// start runs fn at a random venue, sometimes under a timeout that ends any wait.
func (m *model) start(c *call, fn func() error) (timed bool) {
	timed = rapid.IntRange(0, 4).Draw(m.t, "timed") == 4
	c.job = m.venues.start(rapid.IntRange(0, 2).Draw(m.t, "venue"), func() error {
		if timed {
			return greenlet.Timeout(0, fn)
		}
		return fn()
	})
	return timed
}

// oldest returns the first putter, or getter, parked on a conduit.
func (m *model) oldest(conduit int, putter bool) *call {
	for _, c := range m.parked {
		if (c.puts != 0) == putter && slices.Contains(c.sources, conduit) {
			return c
		}
	}
	return nil
}

func (m *model) parks(c *call, timed bool) {
	if timed {
		m.ends(c, 0, hub.ErrTimeout)
		return
	}
	m.parked = append(m.parked, c)
	want := 0
	for _, c := range m.parked {
		want += max(1, len(c.sources))
	}
	until(func() bool {
		if len(c.done) > 0 {
			m.t.Fatalf("a call on %v ended, and should have parked", c.sources)
		}
		waiting := m.semaphore.Waiting()
		for _, conduit := range m.conduits {
			waiting += conduit.Waiting()
		}
		return waiting == want
	})
}

func (m *model) ends(c *call, item int, want error) {
	m.parked = slices.DeleteFunc(m.parked, func(other *call) bool { return other == c })
	if err := <-c.done; !errors.Is(err, want) || c.got != item {
		m.t.Fatalf("a call on %v gave %d, %v; want %d, %v", c.sources, c.got, err, item, want)
	}
}
