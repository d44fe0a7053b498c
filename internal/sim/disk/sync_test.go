//go:build unix

package disk

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// failSync makes one sync of f fail.
func (m *machine) failSync(f *File) {
	m.SetFailure(func(Op, string) syscall.Errno { return syscall.EIO })
	defer m.SetFailure(nil)
	if err := f.Sync(); err != syscall.EIO {
		m.t.Fatalf("the sync gave %v", err)
	}
}

func TestWhatASyncCovers(t *testing.T) {
	gap := strings.Repeat("_", pageSize/sectorSize-1)
	for name, test := range map[string]struct {
		work func(*machine)
		want []string
	}{
		"not a write that comes meanwhile": {func(m *machine) {
			m.during = func() { m.overwrite("old", sector("b"), 0) }
			m.must(m.append("old", sector("a")).Sync())
		}, []string{"old=AA", "old=BA"}},
		"not a name that comes meanwhile": {func(m *machine) {
			m.append("p", "")
			m.during = func() { m.append("q", "") }
			m.sync("")
		}, []string{"old=A p=", "old=A p= q="}},
		"nor does a sync of everything": {func(m *machine) {
			m.append("p", "x")
			m.during = func() { m.overwrite("p", "y", 0) }
			m.Sync()
		}, []string{"old=A p=x", "old=A p=y"}},
		"a later sync that ends first stands": {func(m *machine) {
			m.during = func() { m.must(m.overwrite("old", sector("b"), sectorSize).Sync()) }
			m.must(m.append("old", sector("a")).Sync())
		}, []string{"old=AB"}},
		"a synchronous write covers only its own pages": {func(m *machine) {
			m.overwrite("old", sector("b"), 0)
			_, err := m.open("old", Options{Write: true, SyncData: true}).Pwrite([]byte(sector("b")), pageSize)
			m.must(err)
		}, []string{"old=A" + gap + "B", "old=B" + gap + "B"}},
		"a truncation that it covers undoes writes that it does not": {func(m *machine) {
			f := m.overwrite("old", sector("b"), sectorSize)
			m.must(f.Truncate(sectorSize))
			m.must(f.Truncate(2 * sectorSize))
			m.must(f.SyncData(span(pageSize, 1)))
		}, []string{"old=A_"}},
		"after a failure, a second try need not": {func(m *machine) {
			f := m.overwrite("old", sector("b"), 0)
			m.failSync(f)
			m.must(f.Sync())
			if m.read("old") != sector("b") {
				m.t.Fatal("the write cannot be read before the crash")
			}
		}, []string{"old=A", "old=B"}},
		"unless the data is written again": {func(m *machine) {
			m.failSync(m.overwrite("old", sector("b"), 0))
			m.must(m.overwrite("old", sector("b"), 0).Sync())
		}, []string{"old=B"}},
	} {
		if got := outcomes(t, Strict, test.work); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestEachOpenFileHearsOfAFailureOnce(t *testing.T) {
	m := boot(t, 0)
	writer := m.append("f", "x")
	other := m.open("f", Options{Read: true})
	m.failSync(writer)
	late := m.open("f", Options{Read: true})
	got := []error{writer.Sync(), other.Sync(), other.Sync(), late.Sync()}
	if want := []error{nil, syscall.EIO, nil, nil}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Whatever was forgotten or left out on the way, a last sync must save just what can be read.
func TestASyncSavesWhatCanBeRead(t *testing.T) {
	for seed := range uint64(10) {
		m := boot(t, seed)
		r := rand.New(rand.NewPCG(seed, 1))
		f := m.append("f", "")
		f.SetAppend(false)
		for i := range 3000 {
			m.clock += time.Second
			switch r.IntN(200) {
			case 0, 1, 2:
				m.must(f.Truncate(r.Int64N(5 * pageSize)))
			case 3:
				m.must(f.SyncData(span(r.Int64N(5*pageSize), 1)))
			default:
				m.overwrite("f", strings.Repeat(strconv.Itoa(i), 1+r.IntN(200)), r.Int64N(5*pageSize)).Close()
			}
		}
		want := m.read("f")
		m.Sync()
		if synced := f.node.syncedData; !synced.equal(f.node.data) {
			t.Fatalf("seed %d: the synced content differs", seed)
		}
		m.Crash()
		if m.read("f") != want {
			t.Fatalf("seed %d: the crash changed the file", seed)
		}
	}
}

func TestASyncOfOnePageLeavesOtherPagesWritesUnvisited(t *testing.T) {
	const pages = 100
	m := boot(t, 0)
	m.append("f", strings.Repeat("x", pages*pageSize))
	f := m.open("f", Options{Write: true, SyncData: true})
	for page := range int64(pages) {
		_, err := f.Pwrite([]byte("y"), page*pageSize)
		m.must(err)
		want := int(pages-1-page) * pageSize / sectorSize
		if n := f.node; len(n.writes) != 0 || n.unsynced() != want {
			t.Fatalf("after page %d the next sync would visit %d of %d writes, want 0 of %d", page, len(n.writes), n.unsynced(), want)
		}
	}
}

func TestMemoryDoesNotGrowWithTime(t *testing.T) {
	block := strings.Repeat("x", 2000)
	for name, round := range map[string]func(m *machine, i int){
		"overwriting": func(m *machine, _ int) { m.overwrite("f", block, 0).Close() },
		"rewriting": func(m *machine, _ int) {
			m.open("f", Options{Write: true, Truncate: true}).Close()
			m.append("f", block).Close()
		},
		"replacing": func(m *machine, _ int) {
			m.append("new", block).Close()
			m.must(m.Rename(in("new"), in("f"), true))
		},
		"removing": func(m *machine, i int) {
			m.append(strconv.Itoa(i), block).Close()
			m.must(m.Unlink(in(strconv.Itoa(i))))
		},
		"changing modes": func(m *machine, _ int) {
			f := m.open("f", Options{})
			m.must(f.Chmod(0o600))
			f.Close()
		},
		"crashing": func(m *machine, _ int) {
			m.overwrite("f", block, 0)
			m.Crash()
		},
	} {
		m := boot(t, 0)
		m.Disk.record = func(Event) {}
		m.append("f", block)
		m.Sync()
		const rounds = 3000
		var heap [2]runtime.MemStats
		for half := range heap {
			for i := range rounds {
				m.clock += time.Second
				round(m, half*rounds+i)
			}
			runtime.GC()
			runtime.ReadMemStats(&heap[half])
		}
		if grown := int64(heap[1].HeapAlloc - heap[0].HeapAlloc); grown > 100*rounds {
			t.Errorf("%s: %d more bytes after %d more rounds", name, grown, rounds)
		}
		runtime.KeepAlive(m)
	}
}

func TestOnlySoMuchOfRemovedFilesIsKept(t *testing.T) {
	m := boot(t, 0)
	large := strings.Repeat("x", mostRemovedBytes/2)
	m.append("kept", "")
	for range 4 {
		m.append("f", large).Close()
		m.must(m.Unlink(in("f")))
		m.clock += commitAge
	}
	m.append("last", "")
	var held int64
	for _, c := range m.changes {
		held += c.removedBytes()
	}
	if held != mostRemovedBytes || m.changes[0].to != home+"kept" {
		t.Errorf("%d bytes are held, and the oldest change that can be lost is %v", held, m.changes[0].naming)
	}
}
