//go:build unix

package disk

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// machine is a disk, used from a directory of its own that has been synced.
type machine struct {
	*Disk
	t      *testing.T
	events []string
	losses []Event
	clock  time.Duration
	during func() // what happens in the next wait for the device
}

const home = "/dev/home/" // the real machine is not consulted under /dev

func boot(t *testing.T, seed uint64) *machine { return bootModel(t, seed, Strict) }

func bootModel(t *testing.T, seed uint64, model Model) *machine {
	m := &machine{t: t}
	now := func() time.Time { return time.Unix(int64(len(m.events)), 0) }
	m.Disk = New(Config{
		Random:  rand.New(rand.NewPCG(seed, 0)),
		Now:     now,
		Elapsed: func() time.Duration { return m.clock },
		Record:  m.record,
		Wait:    m.wait,
		Model:   model,
	})
	m.must(m.Mkdir(Path{Name: home}, 0o755))
	m.Sync()
	return m
}

func (m *machine) record(e Event) {
	m.events = append(m.events, e.Text)
	if e.Loss {
		m.losses = append(m.losses, e)
	}
}

func (m *machine) wait(d time.Duration) {
	m.clock += d
	if during := m.during; during != nil {
		m.during = nil
		during()
	}
}

func in(name string) Path {
	if !filepath.IsAbs(name) {
		name = home + name
	}
	return Path{Name: name}
}

func (m *machine) must(err error) {
	if err != nil {
		m.t.Helper()
		m.t.Fatal(err)
	}
}

func (m *machine) open(name string, o Options) *File {
	m.t.Helper()
	f, err := m.Open(in(name), o)
	m.must(err)
	return f
}

// append returns the file open.
func (m *machine) append(name, data string) *File {
	m.t.Helper()
	f := m.open(name, Options{Read: true, Write: true, Create: true, Append: true})
	_, err := f.Write([]byte(data))
	m.must(err)
	return f
}

func (m *machine) sync(name string) { m.must(m.open(name, Options{Read: true}).Sync()) }

func (m *machine) read(name string) string {
	f := m.open(name, Options{Read: true})
	defer f.Close()
	b := make([]byte, f.Stat().Size)
	_, err := f.Read(b)
	m.must(err)
	return string(b)
}

// short abbreviates whole sectors.
var short = strings.NewReplacer(sector("a"), "A", sector("b"), "B", sector("\x00"), "_")

// tree lists what lies under a directory.
func (m *machine) tree(dir string) (list []string) {
	m.must(m.open(dir, Options{Read: true}).ReadDir(func(e Entry) bool {
		if name := dir + e.Name; e.Type == TypeRegular {
			list = append(list, name+"="+short.Replace(m.read(name)))
		} else if e.Name[0] != '.' {
			list = append(append(list, name+"/"), m.tree(name+"/")...)
		}
		return true
	}))
	slices.SortStableFunc(list, func(a, b string) int { return strings.Compare(strings.TrimSuffix(a, "/"), strings.TrimSuffix(b, "/")) })
	return list
}

func sector(s string) string { return strings.Repeat(s, sectorSize) }

func TestCrashOutcomes(t *testing.T) {
	for name, test := range map[string]struct {
		work func(*machine)
		want []string // all that may happen: first with everything lost, last with everything kept
	}{
		"append": {func(m *machine) { m.append("old", sector("b")+sector("b")) },
			[]string{"old=A", "old=A_", "old=AB", "old=A__", "old=AB_", "old=A_B", "old=ABB"}},
		"truncate and write": {func(m *machine) {
			m.open("old", Options{Write: true, Truncate: true})
			m.append("old", sector("b"))
		}, []string{"old=A", "old=", "old=_", "old=B"}},
		"overwrite": {func(m *machine) {
			m.must(m.append("old", sector("a")).Sync())
			_, _ = m.open("old", Options{Write: true}).Write([]byte(sector("b") + sector("b")))
		}, []string{"old=AA", "old=AB", "old=BA", "old=BB"}},
		"synchronous write": {func(m *machine) {
			_, _ = m.open("old", Options{Write: true, Sync: true}).Write([]byte(sector("b")))
		}, []string{"old=B"}},
		"interrupted sync": {func(m *machine) {
			f := m.append("old", sector("b"))
			m.SetFailure(func(Op, string) syscall.Errno { return syscall.EINTR })
			_ = f.Sync()
			m.SetFailure(nil)
		}, []string{"old=A", "old=A_", "old=AB"}},
		"name not synced": {func(m *machine) { m.must(m.append("new", "x").Sync()) },
			[]string{"old=A", "new=x old=A"}},
		"remove": {func(m *machine) { m.must(m.Unlink(in("old"))) }, []string{"old=A", ""}},
		"replace, directory not synced": {func(m *machine) {
			m.must(m.append("new", "x").Sync())
			m.must(m.Rename(in("new"), in("old"), true))
		}, []string{"old=A", "new=x old=A", "old=x"}},
		"replace, file not synced": {func(m *machine) {
			m.append("new", sector("b"))
			m.must(m.Rename(in("new"), in("old"), true))
			m.sync("")
		}, []string{"old=", "old=_", "old=B"}},
		"move to a new directory": {func(m *machine) {
			m.must(m.Mkdir(in("d"), 0o755))
			m.must(m.Rename(in("old"), in("d/f"), true))
		}, []string{"old=A", "d/ old=A", "d/ d/f=A"}},
		"move out and remove the directory": {func(m *machine) {
			m.must(m.Mkdir(in("d"), 0o755))
			m.must(m.Rename(in("old"), in("d/f"), true))
			m.Sync()
			m.must(m.Rename(in("d/f"), in("f"), true))
			m.must(m.Rmdir(in("d")))
		}, []string{"d/ d/f=A", "d/ f=A", "f=A"}},
		"swap a directory and its parent": {func(m *machine) {
			for _, dir := range []string{"p", "p/q", "p/q/r"} {
				m.must(m.Mkdir(in(dir), 0o755))
			}
			m.Sync()
			m.must(m.Rename(in("p/q"), in("q"), true))
			m.must(m.Rename(in("p"), in("q/r/p"), true))
		}, []string{"old=A p/ p/q/ p/q/r/", "old=A p/ q/ q/r/", "old=A q/ q/r/ q/r/p/"}},
		"move up out of a directory that moved": {func(m *machine) {
			m.must(m.Mkdir(in("d"), 0o755))
			m.must(m.Rename(in("old"), in("d/f"), true))
			m.Sync()
			m.must(m.Mkdir(in("c"), 0o755))
			m.must(m.Rename(in("d"), in("c/d"), true))
			m.must(m.Rename(in("c/d/f"), in("c/f"), true))
		}, []string{"d/ d/f=A", "c/ d/ d/f=A", "c/ c/d/ c/d/f=A", "c/ c/d/ c/f=A"}},
		"directory's name not synced": {func(m *machine) {
			m.must(m.Mkdir(in("d"), 0o755))
			m.must(m.append("d/f", "x").Sync())
			m.sync("d")
		}, []string{"old=A", "d/ d/f=x old=A"}},
	} {
		t.Run(name, func(t *testing.T) {
			const seeds = 500
			counts := map[string]int{}
			for seed := range uint64(seeds) {
				m := boot(t, seed)
				m.append("old", sector("a"))
				m.Sync()
				test.work(m)
				m.Crash()
				got := strings.Join(m.tree(""), " ")
				counts[got]++
				m.Crash()
				if strings.Join(m.tree(""), " ") != got {
					t.Fatalf("seed %d: a second crash turned %q into %q", seed, got, m.tree(""))
				}
			}
			never := func(outcome string) bool { return counts[outcome] == 0 }
			if len(counts) != len(test.want) || slices.ContainsFunc(test.want, never) ||
				min(counts[test.want[0]], counts[test.want[len(test.want)-1]]) < seeds/4 {
				t.Errorf("got %v, want each of %q, and the first and last often", counts, test.want)
			}
		})
	}
}

// shuffle moves synced files among directories that come, go and move, appends to
// them, and crashes. It checks that each file still has one name, and its synced bytes.
func shuffle(t *testing.T, seed uint64) []string {
	m, r := boot(t, seed), rand.New(rand.NewPCG(seed, 1))
	synced := map[byte]string{}
	for _, id := range []byte("123") {
		synced[id] = string(id)
		m.append(string(id), string(id))
	}
	m.Sync()
	pick := func() string {
		all := append(m.tree(""), "")
		name, _, _ := strings.Cut(all[r.IntN(len(all))], "=")
		return name
	}
	for range 3 {
		for range 40 {
			name, fresh := pick(), pick()+string(rune('p'+r.IntN(3)))
			isFile := name != "" && !strings.HasSuffix(name, "/")
			switch action := r.IntN(12); {
			case action < 2:
				_ = m.Mkdir(in(fresh), 0o755)
			case action < 4 && name != "":
				_ = m.Rmdir(in(name))
			case action < 9 && name != "":
				_ = m.Rename(in(name), in(fresh), !isFile)
			case action < 11 && isFile:
				m.append(name, strings.Repeat("x", r.IntN(700)))
			case action == 11:
				m.sync(name)
				if isFile {
					synced[m.read(name)[0]] = m.read(name)
				}
			}
		}
		m.Crash()
		var ids []byte
		var stored int64
		for _, entry := range m.tree("") {
			if name, _, isFile := strings.Cut(entry, "="); isFile {
				data := m.read(name)
				if !strings.HasPrefix(data, synced[data[0]]) {
					t.Fatalf("seed %d: %s lost synced bytes", seed, name)
				}
				ids, synced[data[0]] = append(ids, data[0]), data
				stored += m.open(name, Options{}).node.data.stored
			}
		}
		slices.Sort(ids)
		if string(ids) != "123" || m.used != stored {
			t.Fatalf("seed %d: files %q hold %d bytes of %d after\n%s", seed, ids, stored, m.used, strings.Join(m.events, "\n"))
		}
	}
	return append(m.events, m.tree("")...)
}

func TestSyncedDataSurvivesAndSeedsRepeat(t *testing.T) {
	for seed := range uint64(60) {
		if !slices.Equal(shuffle(t, seed), shuffle(t, seed)) {
			t.Fatalf("seed %d gave two results", seed)
		}
	}
}

func TestCrashDropsLocksAndOpenFiles(t *testing.T) {
	m := boot(t, 0)
	before := m.append("f", "x")
	m.Sync()
	m.must(before.SetLock(Lock{Flock, Exclusive, Whole}))
	if err := m.append("f", "").SetLock(Lock{Flock, Shared, Whole}); err != syscall.EAGAIN {
		t.Errorf("a second lock: %v", err)
	}
	m.Crash()
	m.must(m.append("f", "").SetLock(Lock{Flock, Exclusive, Whole}))
	if _, err := before.Write([]byte("y")); err != syscall.EBADF {
		t.Errorf("a write from before the crash: %v", err)
	}
}

func TestKillKeepsWritesReadableAndUnsynced(t *testing.T) {
	lost := 0
	for seed := range uint64(20) {
		m := boot(t, seed)
		before := m.append("f", "x")
		m.sync("")
		m.must(before.SetLock(Lock{Flock, Exclusive, Whole}))
		m.Kill()
		m.must(m.append("f", "").SetLock(Lock{Flock, Exclusive, Whole}))
		if _, err := before.Write([]byte("y")); err != syscall.EBADF || m.read("f") != "x" {
			t.Fatalf("after a kill a write gives %v, and the file holds %q", err, m.read("f"))
		}
		m.Crash()
		if m.read("f") != "x" {
			lost++
		}
	}
	if lost == 0 {
		t.Error("no crash lost what the killed process wrote")
	}
}

func TestCapacity(t *testing.T) {
	m := boot(t, 0)
	m.SetCapacity(1000)
	expect := func(f *File, offset int64, size, want int, wantErr error) {
		t.Helper()
		if n, err := f.Pwrite(make([]byte, size), offset); n != want || err != wantErr {
			t.Fatalf("writing %d bytes at %d: %d, %v; want %d, %v", size, offset, n, err, want, wantErr)
		}
	}
	f, g := m.open("f", Options{Write: true, Create: true}), m.open("g", Options{Write: true, Create: true})
	expect(f, 0, 1500, 1000, nil)
	expect(f, 1000, 1, 0, syscall.ENOSPC)
	expect(f, 0, 1000, 1000, nil)
	m.must(f.Truncate(1 << 60))
	m.must(f.Truncate(900))
	expect(g, 1<<50, 200, 100, nil)
	m.must(g.Truncate(0))
	m.must(m.Unlink(in("f")))
	if err := g.Allocate(0, 800, true); err != syscall.ENOSPC {
		t.Fatalf("allocating what an open file holds: %v", err)
	}
	f.Close()
	m.must(g.Allocate(0, 800, true))
	expect(m.append("h", ""), 0, 500, 200, nil)
	expect(g, 0, 900, 800, nil)
}

func TestFailures(t *testing.T) {
	m := boot(t, 0)
	f := m.append("f", "x")
	for want, do := range map[string]func() error{
		"open new":   func() error { _, err := m.Open(in("new"), Options{Write: true, Create: true}); return err },
		"read f":     func() error { _, err := f.Read(make([]byte, 1)); return err },
		"write f":    func() error { _, err := f.Write([]byte("y")); return err },
		"sync f":     f.Sync,
		"truncate f": func() error { return f.Truncate(0) },
		"rename new": func() error { return m.Rename(in("f"), in("new"), true) },
		"remove f":   func() error { return m.Unlink(in("f")) },
		"mkdir new":  func() error { return m.Mkdir(in("new"), 0o755) },
		"link new":   func() error { return m.Link(f, in("new")) },
	} {
		var got string
		m.SetFailure(func(op Op, path string) syscall.Errno {
			got += fmt.Sprint(op, " ", strings.TrimPrefix(path, home))
			return syscall.EIO
		})
		err := do()
		m.SetFailure(nil)
		if tree := m.tree(""); got != want || err != syscall.EIO || !slices.Equal(tree, []string{"f=x"}) {
			t.Errorf("%s: asked about %q, returned %v, and left %q", want, got, err, tree)
		}
	}
}

func TestImport(t *testing.T) {
	dir := t.TempDir() + "/"
	m := boot(t, 0)
	m.must(os.WriteFile(dir+"kept", []byte("real"), 0o644))
	m.must(os.WriteFile(dir+"gone", nil, 0o644))
	m.must(os.Symlink("kept", dir+"link"))
	m.SetCapacity(1)
	m.append(dir+"link", "!?")
	m.must(m.Unlink(in(dir + "link")))
	m.must(m.Unlink(in(dir + "gone")))
	m.Sync()
	m.Crash()
	if got := m.tree(dir); !slices.Equal(got, []string{dir + "kept=real!"}) {
		t.Errorf("the disk holds %q", got)
	}
	if got := m.open(dir+"kept", Options{}).Stat(); !got.Accessed.Equal(importTime) {
		t.Errorf("an imported file has %+v", got)
	}
	entries, _ := os.ReadDir(dir)
	if data, _ := os.ReadFile(dir + "kept"); len(entries) != 3 || string(data) != "real" {
		t.Errorf("the real directory holds %v and %q", entries, data)
	}
	for _, name := range []string{"/proc/self", "/sys/kernel", "/dev/tty"} {
		if _, err := m.Open(in(name), Options{}); err != syscall.ENOENT {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}

func TestDevices(t *testing.T) {
	draw := func(seed uint64, name string) string {
		b := make([]byte, 16)
		n, _ := boot(t, seed).append(name, "ignored").Read(b)
		return string(b[:n])
	}
	if a := draw(1, "/dev/urandom"); a != draw(1, "/dev/urandom") || a == draw(2, "/dev/urandom") {
		t.Error("/dev/urandom does not follow the seed")
	}
	if got := draw(1, "/dev/null"); got != "" {
		t.Errorf("/dev/null holds %q", got)
	}
}

func BenchmarkAppendWithoutSync(b *testing.B) {
	d := New(Config{Random: rand.New(rand.NewPCG(0, 0)), Now: time.Now, Elapsed: func() time.Duration { return 0 }, Record: func(Event) {}})
	f, err := d.Open(Path{Name: "/dev/log"}, Options{Write: true, Create: true})
	for line := make([]byte, 100); err == nil && b.Loop(); {
		_, err = f.Write(line)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func TestADirectorysOrderFollowsTheSeed(t *testing.T) {
	list := func(m *machine) (names string) {
		m.must(m.open("", Options{Read: true}).ReadDir(func(e Entry) bool { names += e.Name; return true }))
		return names
	}
	orders := map[string]bool{}
	for seed := range uint64(60) {
		m := boot(t, seed)
		for _, name := range []string{"1", "2", "3"} {
			m.append(name, "")
		}
		orders[list(m)] = true
		if !orders[list(m)] {
			t.Fatalf("seed %d: the order changed", seed)
		}
	}
	if len(orders) != 6 {
		t.Errorf("got %v, want every order", orders)
	}
}

func TestSeekFindsDataAndHoles(t *testing.T) {
	m := boot(t, 0)
	f := m.append("f", "")
	m.overwrite("f", "x", pageSize+1)
	m.overwrite("f", "x", 3*pageSize)
	m.must(f.Truncate(5 * pageSize))
	for _, test := range []struct{ from, data, hole int64 }{
		{0, pageSize, 0},
		{pageSize + 9, pageSize + 9, 2 * pageSize},
		{2 * pageSize, 3 * pageSize, 2 * pageSize},
		{4 * pageSize, -1, 4 * pageSize},
		{5 * pageSize, -1, -1},
	} {
		for whence, want := range map[int]int64{seekData: test.data, seekHole: test.hole} {
			got, err := f.Seek(test.from, whence)
			if err == syscall.ENXIO {
				got = -1
			}
			if got != want {
				t.Errorf("Seek(%d, %d) = %d, %v; want %d", test.from, whence, got, err, want)
			}
		}
	}
}
