//go:build linux

package patched

import (
	"bytes"
	"context"
	cryptorand "crypto/rand"
	"encoding/gob"
	"encoding/json"
	"expvar"
	"fmt"
	"html/template"
	"io"
	"log"
	"log/slog"
	"math/rand"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unique"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim/server"
)

// lostUpdates has greenlets in two hubs each read their hub's balance, make the call
// and write the balance back, while a plain goroutine makes the call too.
func lostUpdates(t *testing.T, call func(i int)) int64 {
	const greenlets, rounds = 4, 400
	var lost, numbers atomic.Int64
	var hubs, plain sync.WaitGroup
	var done atomic.Bool
	plain.Go(func() {
		for !done.Load() {
			call(int(numbers.Add(1)))
		}
	})
	for range 2 {
		hubs.Go(func() {
			run(t, func() {
				var group sync.WaitGroup
				balance := 0
				for range greenlets {
					group.Go(func() {
						for range rounds {
							before := balance
							call(int(numbers.Add(1)))
							balance = before + 1
							runtime.Gosched()
						}
					})
				}
				group.Wait()
				lost.Add(int64(greenlets*rounds - balance))
			}, hub.WithStallThreshold(0))
		})
	}
	hubs.Wait()
	done.Store(true)
	plain.Wait()
	return lost.Load()
}

func TestStandardLibraryLosesNoUpdate(t *testing.T) {
	needPatch(t)
	file := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer file.Close()
	logger, structured := log.New(file, "", log.LstdFlags), slog.New(slog.NewJSONHandler(file, nil))
	page := template.Must(template.New("").Parse("{{.}}"))
	newType := func(i int) reflect.Value { return reflect.New(reflect.ArrayOf(i%500, reflect.TypeFor[int8]())) }
	long := strings.Repeat("x", 8<<10)
	var table sync.Map
	var pool sync.Pool
	var counters expvar.Map
	var mux http.ServeMux
	var own sync.Mutex
	var shared sync.RWMutex
	t.Setenv("GREENHUB_TEST_VALUE", "")
	for name, call := range map[string]func(i int){
		"log":           func(i int) { logger.Print(i) },
		"slog":          func(i int) { structured.Info("paid", "i", i) },
		"fmt.Fprintln":  func(int) { must(fmt.Fprintln(file, long)) },
		"sync.Map":      func(i int) { table.Store(i%2, i); table.Delete(i % 3) },
		"sync.Pool":     func(int) { pool.Put(pool.Get()) },
		"reflect":       func(i int) { reflect.FuncOf(nil, []reflect.Type{newType(i).Type()}, false) },
		"encoding/json": func(i int) { must(json.Marshal(newType(i).Interface())) },
		"encoding/gob":  func(i int) { check(gob.NewEncoder(io.Discard).EncodeValue(newType(i))) },
		"crypto/rand":   func(int) { must(cryptorand.Read(make([]byte, 256))) },
		"math/rand":     func(int) { must(rand.Read(make([]byte, 256))) }, //nolint:staticcheck // it is the one with a lock
		"environment":   func(i int) { check(os.Setenv("GREENHUB_TEST_VALUE", strconv.Itoa(i%9))); os.Environ() },
		"expvar":        func(i int) { counters.Add(strconv.Itoa(i%9), 1); counters.Delete("1"); _ = counters.String() },
		"html/template": func(i int) { check(page.Execute(io.Discard, i)) },
		"unique":        func(i int) { unique.Make(i) },
		"mime":          func(int) { check(mime.AddExtensionType(".green", "text/green")) },
		"ServeMux": func(i int) {
			mux.Handle("/"+strconv.Itoa(i), &mux)
			mux.Handler(&http.Request{URL: &url.URL{Path: "/"}})
		},
		"context": func(int) {
			_, cancel := context.WithTimeout(t.Context(), time.Hour)
			cancel()
		},
		"a library's Mutex": func(int) {
			own.Lock()
			defer own.Unlock()
			must(file.WriteString("line\n"))
		},
		"a library's RWMutex": func(i int) {
			lock := []sync.Locker{&shared, shared.RLocker()}[i%2]
			lock.Lock()
			defer lock.Unlock()
			must(file.WriteString("line\n"))
		},
	} {
		equal(t, name+": updates lost", lostUpdates(t, call), 0)
	}
}

func TestLostUpdatesAreCounted(t *testing.T) {
	needPatch(t)
	equal(t, "a call that switches loses some", lostUpdates(t, func(int) { runtime.Gosched() }) > 0, true)
}

// redirectStdout makes descriptor 1 a pipe, until restore.
func redirectStdout(t *testing.T) (r *os.File, restore func()) {
	r, w := pipe(t, true)
	saved := must(syscall.Dup(syscall.Stdout))
	check(syscall.Dup3(int(w.Fd()), syscall.Stdout, 0))
	check(w.Close())
	return r, func() {
		check(syscall.Dup3(saved, syscall.Stdout, 0))
		check(syscall.Close(saved))
	}
}

func TestPrintingToAFullPipeStallsAndIsReported(t *testing.T) {
	needPatch(t)
	r, restore := redirectStdout(t)
	stalls, switched := make(chan hub.Stall, 1), false
	var stall hub.Stall
	var reader sync.WaitGroup
	reader.Go(func() {
		stall = <-stalls
		must(io.Copy(io.Discard, r))
	})
	run(t, func() {
		switched = switches(func() { must(os.Stdout.Write(make([]byte, 1<<20))) })
	}, hub.WithStallThreshold(20*moment), hub.WithStallHook(func(s hub.Stall) { stalls <- s }))
	restore()
	reader.Wait()
	equal(t, "switches", switched, false)
	equal(t, "the cure speaks of printing", strings.Contains(stall.Cure, "printing"), true)
}

func TestLoggerOnAWriterThatParks(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		r, w := io.Pipe()
		for w, r := range map[io.WriteCloser]io.Reader{near: far, w: r} {
			logger, line := log.New(w, "", 0), strings.Repeat("x", 1<<20-1)
			go func() {
				var group sync.WaitGroup
				for range 16 {
					group.Go(func() { logger.Print(line) })
				}
				group.Wait()
				check(w.Close())
			}()
			equal(t, "bytes", must(io.Copy(io.Discard, r)), 16<<20)
		}
	})
}

func TestCleanupsAndFinalizersAreGreenlets(t *testing.T) {
	green(t, func() {
		homes := make(chan *hub.Hub)
		runtime.AddCleanup(new([64]byte), func(c chan *hub.Hub) { c <- hub.Current() }, homes)
		runtime.SetFinalizer(bytes.NewBufferString("pointer"), func(b *bytes.Buffer) (results [20]string) {
			equal(t, "argument", b.String(), "pointer")
			homes <- hub.Current()
			return results
		})
		runtime.SetFinalizer(bytes.NewBufferString("interface"), func(s fmt.Stringer) {
			equal(t, "argument", s.String(), "interface")
			homes <- hub.Current()
		})
		runtime.GC()
		for range 3 {
			equal(t, "hub", <-homes, hub.Current())
		}
	})
}

func TestCollectingLetsACleanupRun(t *testing.T) {
	green(t, func() {
		ran := false
		runtime.AddCleanup(new([64]byte), func(ran *bool) { *ran = true }, &ran)
		for !ran {
			runtime.GC()
		}
	})
}

// Package sync waits with the race detector off, and the baton may go from there
// straight to a greenlet that has yet to run.
func TestNewGreenletSeesWritesMadeAfterItsGoStatement(t *testing.T) {
	green(t, func() {
		var group sync.WaitGroup
		shared := 0
		group.Go(func() { shared *= 2 })
		shared = 21
		group.Wait()
		equal(t, "shared", shared, 42)
	})
}

func TestCleanupOutlivesItsHub(t *testing.T) {
	object, ran := new([64]byte), make(chan struct{})
	green(t, func() { runtime.AddCleanup(object, func(c chan struct{}) { close(c) }, ran) })
	object = nil
	runtime.GC()
	<-ran
}

func TestLocalDoesNotReachTheNextRequest(t *testing.T) {
	green(t, func() {
		var user greenlet.Local[string]
		s := httptest.NewServer(server.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must(io.WriteString(w, user.Get()))
			user.Set("the last")
		})))
		defer s.Close()
		for range 2 {
			equal(t, "user", fetch(s.Client(), s.URL), "")
		}
	})
}
