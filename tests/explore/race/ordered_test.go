//go:build linux && race

package race

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// ordered has a program for each of Go's means of synchronisation. None has a race.
var ordered = map[string]func(){
	"Mutex": func() {
		var mu sync.Mutex
		n := 0
		thrice(func() {
			mu.Lock()
			defer mu.Unlock()
			time.Sleep(time.Millisecond)
			n++
		})
	},
	"RWMutex": func() {
		var mu sync.RWMutex
		n := 0
		thrice(func() {
			mu.RLock()
			use(n)
			mu.RUnlock()
			mu.Lock()
			n++
			mu.Unlock()
		})
	},
	"channel": func() {
		token := make(chan bool, 1)
		n := 0
		thrice(func() {
			token <- true
			n++
			<-token
		})
		handOver(func(c chan bool) { c <- true }, func(c chan bool) { <-c })
		handOver(func(c chan bool) { <-c }, func(c chan bool) { c <- true })
		handOver(func(c chan bool) { close(c) }, func(c chan bool) { <-c })
	},
	"WaitGroup": func() {
		var a, b int
		together(func() { a++ }, func() { b++ })
		use(a + b)
	},
	"Once": func() {
		var once sync.Once
		n := 0
		thrice(func() {
			once.Do(func() { n++ })
			use(n)
		})
	},
	"Cond": func() {
		arrived := sync.NewCond(new(sync.Mutex))
		n := 0
		thrice(func() {
			arrived.L.Lock()
			defer arrived.L.Unlock()
			n++
			arrived.Broadcast()
			for n < 3 {
				arrived.Wait()
			}
		})
	},
	"atomics": func() {
		var set atomic.Bool
		handOver(func(chan bool) { set.Store(true) }, func(chan bool) {
			for !set.Load() {
				time.Sleep(time.Millisecond)
			}
		})
	},
	"Map and Pool": func() {
		var shared sync.Map
		pool := sync.Pool{New: func() any { return new(int) }}
		thrice(func() {
			n := pool.Get().(*int)
			*n++
			pool.Put(n)
			shared.Store(new(1), true)
			for key := range shared.Range {
				use(*key.(*int))
			}
		})
	},
	"context": func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		handOver(func(chan bool) { cancel() }, func(chan bool) { <-ctx.Done() })
		brief, cancelBrief := context.WithTimeout(context.Background(), time.Second)
		defer cancelBrief()
		thrice(func() {
			n := 1
			done := make(chan bool)
			context.AfterFunc(brief, func() { done <- n == 1 })
			<-done
			check(context.Cause(context.WithoutCancel(brief)))
		})
	},
	"timers": func() {
		ticker := time.NewTicker(time.Millisecond)
		defer ticker.Stop()
		thrice(func() {
			n := 0
			done := make(chan bool)
			timer := time.AfterFunc(time.Hour, func() { done <- n > 0 })
			for range 2 {
				n++
				timer.Reset(time.Millisecond)
				<-done
				<-ticker.C
			}
		})
	},
	"iterator": func() {
		thrice(func() {
			next, stop := iter.Pull(func(yield func(int) bool) {
				time.Sleep(time.Millisecond)
				yield(1)
			})
			next()
			stop()
		})
	},
	"sockets": func() {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		near := must(net.Dial("tcp", listener.Addr().String()))
		defer near.Close()
		far := must(listener.Accept())
		defer far.Close()
		handOver(func(chan bool) { must(near.Write([]byte{1})) }, func(chan bool) { must(far.Read(make([]byte, 1))) })
		thrice(func() {
			check(far.SetDeadline(time.Now().Add(time.Second)))
			if _, err := far.Read(make([]byte, 1)); err == nil {
				panic("a read outlived its deadline")
			}
		})
	},
	"HTTP": func() {
		var mu sync.Mutex
		n := 0
		handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			n++
			fmt.Fprint(w, n)
		})
		server := httptest.NewServer(handler)
		defer server.Close()
		thrice(func() {
			get(server.Client(), server.URL)
			get(http.DefaultClient, server.URL)
		})
	},
	"pipe": func() {
		r, w, err := os.Pipe()
		check(err)
		defer r.Close()
		defer w.Close()
		handOver(func(chan bool) { must(w.Write([]byte{1})) }, func(chan bool) { must(r.Read(make([]byte, 1))) })
	},
	"files": func() {
		dir := must(os.MkdirTemp("", "race"))
		defer os.RemoveAll(dir)
		file := must(os.Create(filepath.Join(dir, "log")))
		defer file.Close()
		thrice(func() {
			must(file.WriteString("line\n"))
			check(file.Sync())
			must(os.ReadFile(file.Name()))
			must(os.ReadDir(dir))
		})
	},
}

func thrice(fn func()) { together(fn, fn, fn) }

// handOver writes a variable before give, and reads it on another goroutine after take.
func handOver(give, take func(chan bool)) {
	c := make(chan bool)
	n := 0
	together(func() {
		n++
		give(c)
	}, func() {
		take(c)
		use(n)
	})
}

func get(client *http.Client, url string) {
	response := must(client.Get(url))
	defer response.Body.Close()
	must(io.ReadAll(response.Body))
}

func searchAll(t *testing.T, programs map[string]func()) {
	t.Helper()
	needPatch(t)
	for name, program := range programs {
		t.Run(name, func(t *testing.T) {
			if err := sim.Search(asMain(program), sim.WithPreemption(), sim.WithSeeds(40)); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestGosSynchronisationGivesNoReport(t *testing.T) { searchAll(t, ordered) }

func TestSubjectIsOrdered(t *testing.T) {
	subject(t)
	synctest.Test(t, func(*testing.T) {
		n := 0
		time.AfterFunc(time.Second, func() { n++ })
		time.Sleep(time.Second)
		synctest.Wait()
		use(n)
	})
	for _, name := range slices.Sorted(maps.Keys(ordered)) {
		n := 0
		t.Run(name, func(t *testing.T) {
			t.Cleanup(func() { n++ })
			t.Parallel()
			use(n)
			ordered[name]()
			thrice(func() { t.Log(t.Name(), t.Failed(), t.Context().Err()) })
		})
		t.Cleanup(func() { use(n) })
	}
}

// The command also switches inside the standard library, and simulates package testing.
func TestTheCommandGivesNoReport(t *testing.T) {
	output, passed := exploreSubject(t, "TestSubjectIsOrdered", "all", "")
	contains(t, output, "seeds 12", "--- PASS")
	if !passed {
		t.Fatal(output)
	}
}
