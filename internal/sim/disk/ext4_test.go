//go:build unix

package disk

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// outcomes returns every tree that a crash leaves after work, which begins with one synced file.
func outcomes(t *testing.T, model Model, work func(*machine)) []string {
	seen := map[string]bool{}
	for seed := range uint64(200) {
		m := bootModel(t, seed, model)
		m.append("old", sector("a")).Close()
		m.Sync()
		work(m)
		m.Crash()
		seen[strings.Join(m.tree(""), " ")] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func (m *machine) overwrite(name, data string, offset int64) *File {
	f := m.open(name, Options{Write: true})
	_, err := f.Pwrite([]byte(data), offset)
	m.must(err)
	return f
}

func TestExt4Outcomes(t *testing.T) {
	create := func(m *machine, name string) { m.append(name, "").Close() }
	for name, test := range map[string]struct {
		work func(*machine)
		want []string
	}{
		"names are in order": {func(m *machine) { create(m, "p"); create(m, "q") },
			[]string{"old=A", "old=A p=", "old=A p= q="}},
		"a size follows its data": {func(m *machine) { m.append("old", sector("b")); m.append("old", sector("b")) },
			[]string{"old=A", "old=AB", "old=ABB"}},
		"an append tears only where a page ends": {func(m *machine) { m.append("old", strings.Repeat(sector("b"), 9)) },
			[]string{"old=A", "old=ABBBBBBB", "old=ABBBBBBBBB"}},
		"a size follows earlier names": {func(m *machine) { create(m, "p"); m.append("old", sector("b")) },
			[]string{"old=A", "old=A p=", "old=AB p="}},
		"a name does not wait for data": {func(m *machine) { m.append("old", sector("b")); create(m, "p") },
			[]string{"old=A", "old=A p=", "old=AB", "old=AB p="}},
		"a truncation is in order with names": {func(m *machine) {
			m.must(m.open("old", Options{Write: true}).Truncate(0))
			create(m, "p")
		}, []string{"old=", "old= p=", "old=A"}},
		"a sync commits every name": {func(m *machine) { create(m, "p"); m.must(m.append("q", "x").Sync()) },
			[]string{"old=A p= q=x"}},
		"unless its file is unchanged": {func(m *machine) { create(m, "p"); m.sync("old") },
			[]string{"old=A", "old=A p="}},
		"or only its data counts, and was overwritten": {func(m *machine) {
			create(m, "p")
			m.must(m.overwrite("old", sector("b"), 0).SyncData(Whole))
		}, []string{"old=B", "old=B p="}},
		"the journal commits before the data is written": {func(m *machine) {
			m.append("p", sector("b"))
			m.clock += commitAge
		}, []string{"old=A p=", "old=A p=B"}},
		"but not at once": {func(m *machine) { create(m, "p"); m.clock += commitAge - 1 },
			[]string{"old=A", "old=A p="}},
		"data is written back": {func(m *machine) {
			m.append("p", sector("b"))
			m.overwrite("old", sector("b"), 0)
			m.clock += writeBackAge
		}, []string{"old=B p=B"}},
		"replace by rename": {func(m *machine) {
			m.append("new", sector("b"))
			m.must(m.Rename(in("new"), in("old"), true))
		}, []string{"new= old=A", "new=B old=A", "old=A", "old=B"}},
		"a rename that replaces nothing": {func(m *machine) {
			m.append("new", sector("b"))
			m.must(m.Rename(in("new"), in("p"), true))
			m.sync("")
		}, []string{"old=A p=", "old=A p=B"}},
		"replace by truncation": {func(m *machine) {
			m.open("old", Options{Write: true, Truncate: true})
			m.append("old", sector("b")).Close()
			m.clock += commitAge
		}, []string{"old=B"}},
	} {
		if got := outcomes(t, Ext4, test.work); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// churn makes a few random changes and crashes. It returns the tree, with the files' modes.
func (m *machine) churn(r *rand.Rand) (tree []string) {
	name := func() string { return string(rune('p' + r.IntN(3))) }
	for range 12 {
		switch f := m.open(name(), Options{Write: true, Create: true}); r.IntN(9) {
		case 0, 1:
			_, _ = f.Pwrite([]byte(strings.Repeat(name(), 1+r.IntN(700))), r.Int64N(5000))
		case 2:
			m.must(f.Truncate(r.Int64N(3) * 700))
			f.Close()
		case 3:
			m.must(f.Sync())
		case 4:
			m.must(f.SyncData(span(r.Int64N(5000), 1)))
		case 5:
			_ = m.Rename(in(name()), in(name()), true)
		case 6:
			_ = m.Unlink(in(name()))
		case 7:
			m.must(f.Chmod(uint32(r.IntN(8))))
		case 8:
			m.clock += time.Duration(r.IntN(30)) * time.Second
		}
	}
	m.Crash()
	for _, entry := range m.tree("") {
		name, _, _ := strings.Cut(entry, "=")
		tree = append(tree, entry, string(rune(m.open(name, Options{}).Stat().Mode)))
	}
	return tree
}

func TestModelsDifferOnlyByWhatIsStrictOnly(t *testing.T) {
	isStrictOnly := func(e Event) bool { return e.StrictOnly }
	alike := 0
	const seeds = 3000
	for seed := range uint64(seeds) {
		strict := bootModel(t, seed, Strict)
		ext4 := bootModel(t, seed, Ext4)
		sameTree := slices.Equal(strict.churn(rand.New(rand.NewPCG(seed, 1))), ext4.churn(rand.New(rand.NewPCG(seed, 1))))
		story := strings.Join(strict.events, "\n")
		switch {
		case strict.random.Uint64() != ext4.random.Uint64():
			t.Fatalf("seed %d: the models drew differently:\n%s", seed, story)
		case slices.ContainsFunc(ext4.losses, isStrictOnly):
			t.Fatalf("seed %d: ext4 had the losses %v", seed, ext4.losses)
		case slices.ContainsFunc(strict.losses, isStrictOnly):
		case !sameTree || !slices.Equal(strict.events, ext4.events):
			t.Fatalf("seed %d: the models differ, though no loss says so:\n%s", seed, story)
		case len(strict.losses) > 0:
			alike++
		}
	}
	if alike == 0 {
		t.Error("no crash had losses that both models share")
	}
}

func TestALostRenameIsToldInFull(t *testing.T) {
	want := Event{
		Text: "lost the rename of /dev/home/a to /dev/home/b, made at 12.3s and never synced",
		Path: "/dev/home/b", Loss: true, StrictOnly: true,
	}
	for seed := range uint64(20) {
		m := boot(t, seed)
		m.append("a", "")
		m.Sync()
		m.clock = 12300 * time.Millisecond
		m.must(m.Rename(in("a"), in("b"), true))
		m.clock = time.Minute
		m.Crash()
		if len(m.losses) > 0 {
			if !slices.Equal(m.losses, []Event{want}) {
				t.Errorf("got %+v", m.losses)
			}
			return
		}
	}
	t.Error("no crash lost the rename")
}
