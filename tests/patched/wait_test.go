//go:build linux

package patched

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

// waits each return only if another greenlet runs meanwhile and calls before.
// Package sync waits with the race detector off, which must not hide the baton.
var waits = map[string]func(before func()){
	"receive": func(before func()) {
		c := make(chan int)
		go func() { before(); c <- 1 }()
		<-c
	},
	"send": func(before func()) {
		c := make(chan int)
		go func() { before(); <-c }()
		c <- 1
	},
	"select": func(before func()) {
		a, b := make(chan int), make(chan int)
		go func() { before(); close(b) }()
		select {
		case <-a:
		case <-b:
		}
	},
	"Mutex": func(before func()) {
		var mu sync.Mutex
		mu.Lock()
		go func() { before(); mu.Unlock() }()
		mu.Lock()
	},
	"RWMutex.Lock": func(before func()) {
		var mu sync.RWMutex
		mu.RLock()
		go func() { before(); mu.RUnlock() }()
		mu.Lock()
	},
	"RWMutex.RLock": func(before func()) {
		var mu sync.RWMutex
		mu.Lock()
		go func() { before(); mu.Unlock() }()
		mu.RLock()
	},
	"WaitGroup": func(before func()) {
		var group sync.WaitGroup
		group.Go(before)
		group.Wait()
	},
	"Cond": func(before func()) {
		cond := sync.NewCond(new(sync.Mutex))
		cond.L.Lock()
		go func() { before(); cond.Signal() }()
		cond.Wait()
	},
	"Sleep":    spin(func() { time.Sleep(time.Microsecond) }),
	"Sleep(0)": spin(func() { time.Sleep(0) }),
	"Gosched":  spin(runtime.Gosched),
}

func spin(yield func()) func(before func()) {
	return func(before func()) {
		done := false
		go func() { before(); done = true }()
		for !done {
			yield()
		}
	}
}

func TestEveryWaitSwitches(t *testing.T) {
	needPatch(t)
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			run(t, func() {
				var greenlets int
				wait(func() {
					if greenlet.Current() != nil {
						greenlets++
					}
				})
				equal(t, "greenlets run", greenlets, 1)
			})
		})
	}
}

func TestWhatNeedNotWaitDoesNotSwitch(t *testing.T) {
	green(t, func() {
		file := must(os.Create(filepath.Join(t.TempDir(), "file")))
		defer file.Close()
		_, stdout := pipe(t, true)
		var mu sync.Mutex
		for name, call := range map[string]func(){
			"ready channel": func() { c := make(chan int, 1); c <- 1; <-c },
			"free lock":     func() { mu.Lock(); defer mu.Unlock() },
			"Once":          func() { new(sync.Once).Do(func() {}) },
			"Pool":          func() { var pool sync.Pool; pool.Put(pool.Get()) },
			"regular file":  func() { must(file.Write(make([]byte, 1<<17))); must(file.Seek(0, 0)); must(file.Read(make([]byte, 1))) },
			"print":         func() { must(fmt.Fprintln(stdout, "hello")) },
		} {
			equal(t, name+" switches", switches(call), false)
		}
	})
}

func TestContextDoesNotSwitchWhileAnotherThreadCancels(t *testing.T) {
	green(t, func() {
		for range 2000 {
			ctx, cancel := context.WithCancel(context.Background())
			if switches(func() {
				monkey.Go(cancel)
				for ctx.Err() == nil {
					_ = ctx.Done()
				}
			}) {
				t.Fatal("it switched")
			}
		}
	})
}

func TestCallbacksAreGreenlets(t *testing.T) {
	green(t, func() {
		homes := make(chan *hub.Hub)
		report := func() { homes <- hub.Current() }
		time.AfterFunc(moment, report)
		ctx, cancel := context.WithTimeout(context.Background(), moment)
		defer cancel()
		context.AfterFunc(ctx, report)
		check(hub.Current().Post(func() { go report() }))
		for range 3 {
			equal(t, "hub", <-homes, hub.Current())
		}
	})
}

func TestCallbackAfterItsHubIsPlain(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ran := make(chan struct{})
	green(t, func() { context.AfterFunc(ctx, func() { close(ran) }) })
	cancel()
	<-ran
}

func TestPulledIteratorIsItsCallersGreenlet(t *testing.T) {
	green(t, func() {
		next, stop := iter.Pull(func(yield func(*greenlet.Greenlet) bool) {
			for _, wait := range waits {
				wait(func() { equal(t, "in a hub", hub.Current() != nil, true) })
				yield(greenlet.Current())
			}
		})
		defer stop()
		for range waits {
			inner, _ := next()
			equal(t, "greenlet", inner, greenlet.Current())
		}
	})
}

var sharedValue int

// With -race the compiler makes a copy itself, so only reflect is put to the test.
func TestParkedSendKeepsItsValue(t *testing.T) {
	green(t, func() {
		c := make(chan int)
		channel, variable := reflect.ValueOf(c), reflect.ValueOf(&sharedValue).Elem()
		for name, send := range map[string]func(){
			"statement":    func() { c <- sharedValue },
			"reflect.Send": func() { channel.Send(variable) },
			"reflect.Select": func() {
				reflect.Select([]reflect.SelectCase{{Dir: reflect.SelectSend, Chan: channel, Send: variable}})
			},
		} {
			sharedValue = 1
			go send()
			runtime.Gosched()
			sharedValue = 2
			equal(t, name, <-c, 1)
		}
	})
}

func TestNextGreenletFindsTheLastOneParked(t *testing.T) {
	green(t, func() {
		c := make(chan int)
		defer close(c)
		go func() {
			for range c {
			}
		}()
		for i := range 50_000 {
			runtime.Gosched()
			select {
			case c <- i:
			default:
				t.Fatalf("send %d found no receiver", i)
			}
		}
	})
}

func TestGreenletsResumeInTheOrderWoken(t *testing.T) {
	green(t, func() {
		var order []int
		var gates [5]chan struct{}
		var group sync.WaitGroup
		for i := range gates {
			gates[i] = make(chan struct{})
			group.Go(func() { <-gates[i]; order = append(order, i) })
		}
		runtime.Gosched()
		for _, i := range []int{3, 0, 4, 1, 2} {
			close(gates[i])
		}
		group.Wait()
		equal(t, "order", fmt.Sprint(order), "[3 0 4 1 2]")
	})
}

// A waiter may wake to find the lock taken, or be handed it while its hub is busy.
func TestLockSharedByHubsAndPlainGoroutines(t *testing.T) {
	needPatch(t)
	var mu sync.Mutex
	total := 0
	contend := func() {
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() {
				for range 200 {
					mu.Lock()
					before := total
					runtime.Gosched()
					total = before + 1
					mu.Unlock()
				}
			})
		}
		group.Wait()
	}
	var all sync.WaitGroup
	all.Go(contend)
	all.Go(func() { run(t, contend) })
	all.Go(func() { run(t, contend) })
	all.Wait()
	equal(t, "total", total, 3*10*200)
}

func TestBatonSurvivesUnusualEnds(t *testing.T) {
	green(t, func() {
		var group sync.WaitGroup
		closing, ended := make(chan int), 0
		for _, end := range []func(){
			runtime.Goexit,
			func() { runtime.LockOSThread(); time.Sleep(moment) }, // takes its thread with it
			func() { defer func() { _ = recover() }(); closing <- 1 },
		} {
			group.Go(func() {
				defer func() { ended++ }()
				end()
			})
		}
		runtime.Gosched()
		close(closing)
		group.Wait()
		equal(t, "ended", ended, 3)
	})
}

func TestLoopSurvivesGoexitInACallback(t *testing.T) {
	var reports atomic.Int64
	const rounds = 500
	green(t, func() {
		home, homes := hub.Current(), make(chan *hub.Hub)
		for range rounds {
			check(home.Post(runtime.Goexit))
			check(home.Post(func() { go func() { homes <- hub.Current() }() }))
			equal(t, "hub", <-homes, home)
		}
	}, hub.WithErrorHandler(func(error) { reports.Add(1) }))
	equal(t, "reports", reports.Load(), rounds)
}
