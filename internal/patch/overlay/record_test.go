package overlay

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A point release may change any declaration, and that is for this project's CI to notice.
// So neither a user's build nor a user's go test looks at the records.
var (
	compare = flag.Bool("compare", false, "compare Go's source with the hashes in testdata")
	rewrite = flag.Bool("record", false, "record the hashes of Go's source in testdata")
)

const recordCommand = "go test ./internal/patch/overlay -run TestGoSource -record"

// A declaration is named by its file under GOROOT/src, and as an edit names it.
type declaration struct{ file, name string }

func (d declaration) String() string { return d.file + " " + d.name }

// watched returns the declarations that either patch depends on, each with the reason.
func watched() map[declaration]string {
	reasons := map[declaration]string{}
	for _, kind := range slices.Backward(Kinds) { // so that an edit which both have is put down to Base
		for _, e := range kind.edits() {
			name := e.decl
			if e.how == retype {
				name, _, _ = strings.Cut(name, ".")
			}
			reasons[declaration{e.file, name}] = fmt.Sprintf("the %s patch edits it", kind)
		}
	}
	for _, group := range imitated {
		for name := range strings.FieldsSeq(group.decls) {
			reasons[declaration{group.file, name}] = group.why
		}
	}
	return reasons
}

// A record is the hashes of the watched declarations in one version of Go.
type record struct {
	version string
	hashes  map[declaration]string // without those that it does not declare
}

func recordPath(release string) string { return filepath.Join("testdata", release+".txt") }

func takeRecord(t *testing.T, tc Toolchain) record {
	t.Helper()
	r := record{version: tc.GOVERSION, hashes: map[declaration]string{}}
	byFile := map[string]map[string]string{}
	for d := range watched() {
		if byFile[d.file] == nil {
			source, err := os.ReadFile(filepath.Join(tc.GOROOT, "src", d.file))
			if os.IsNotExist(err) {
				continue
			}
			byFile[d.file] = must(hashDeclarations(d.file, must(source, err)))
		}
		if hash, declared := byFile[d.file][d.name]; declared {
			r.hashes[d] = hash
		}
	}
	return r
}

// String returns the version, and then a line for each declaration.
func (r record) String() string {
	var lines []string
	for d, hash := range r.hashes {
		lines = append(lines, fmt.Sprintln(d, hash))
	}
	slices.Sort(lines)
	return r.version + "\n" + strings.Join(lines, "")
}

func readRecord(t *testing.T, release string) record {
	t.Helper()
	text, err := os.ReadFile(recordPath(release))
	if err != nil {
		t.Fatalf("%v\nWith GOTOOLCHAIN set to a version of %s, run: %s", err, release, recordCommand)
	}
	first, rest, _ := strings.Cut(string(text), "\n")
	r := record{version: first, hashes: map[declaration]string{}}
	for line := range strings.Lines(rest) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			t.Fatalf("%s: %q is not a file, a name and a hash", recordPath(release), line)
		}
		r.hashes[declaration{fields[0], fields[1]}] = fields[2]
	}
	return r
}

// differences returns a line for each declaration that is not in now as it is in r.
func (r record) differences(now record) (lines []string) {
	reasons := watched()
	for d, reason := range reasons {
		switch {
		case now.hashes[d] == "":
			lines = append(lines, fmt.Sprintf("%s is gone (%s)", d, reason))
		case r.hashes[d] == "":
			lines = append(lines, fmt.Sprintf("%s is not recorded (%s)", d, reason))
		case r.hashes[d] != now.hashes[d]:
			lines = append(lines, fmt.Sprintf("%s has changed (%s)", d, reason))
		}
	}
	for d := range r.hashes {
		if reasons[d] == "" {
			lines = append(lines, fmt.Sprintf("%s is recorded, but the patch no longer depends on it", d))
		}
	}
	slices.Sort(lines)
	return lines
}

// toolchainFor returns the go command's own toolchain if that is of the release, and otherwise
// the version in the release's record, which it may have to download.
func toolchainFor(t *testing.T, release string) Toolchain {
	t.Helper()
	own := findToolchain(t)
	if version.Lang(own.GOVERSION) == release {
		return own
	}
	return findToolchain(t, "GOTOOLCHAIN="+readRecord(t, release).version)
}

func findToolchain(t *testing.T, env ...string) (tc Toolchain) {
	t.Helper()
	query := exec.CommandContext(t.Context(), "go", "env", "-json")
	query.Env = append(os.Environ(), "GOROOT=") // go test may have set it to its own
	query.Env = append(query.Env, env...)
	err := json.Unmarshal(outputOf(t, query), &tc)
	if err != nil {
		t.Fatal(err)
	}
	tc.GOVERSION, _, _ = strings.Cut(tc.GOVERSION, " ") // experiments may follow
	return tc
}

// outputOf returns what a command that must succeed prints.
func outputOf(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return output
}

func TestGoSourceIsAsRecorded(t *testing.T) {
	if !*compare && !*rewrite {
		t.Skip("another point release may differ; give -compare to run it")
	}
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			now := takeRecord(t, toolchainFor(t, release))
			if *rewrite {
				write(t, recordPath(release), now.String())
			}
			recorded := readRecord(t, release)
			if lines := recorded.differences(now); len(lines) > 0 {
				t.Errorf("%s differs from what was recorded of %s:\n\t%s\n"+
					"Check that the patch is right for each, as docs/contributing/new-go.md describes. Then run:\n\t%s",
					now.version, recorded.version, strings.Join(lines, "\n\t"), recordCommand)
			}
		})
	}
}

func TestDifferencesAreNamed(t *testing.T) {
	tc := Toolchain{GOROOT: t.TempDir()}
	proc := filepath.Join(tc.GOROOT, "src/runtime/proc.go")
	write(t, proc, "package runtime; func ready() {}; func park_m() {}; func gopark() {}; func newproc1() {}; func other() {}")
	before := takeRecord(t, tc)
	before.hashes[declaration{"os/file.go", "Open"}] = "0"
	write(t, proc, "package runtime; func ready() { f() }; func park_m() { f() }; func gopark() {}; func execute() {}; func other() { f() }")

	got := strings.Join(before.differences(takeRecord(t, tc)), "\n")
	for _, want := range []string{
		"runtime/proc.go ready has changed (the base patch edits it)",
		"runtime/proc.go park_m has changed (a hand-off",
		"runtime/proc.go newproc1 is gone",
		"runtime/proc.go execute is not recorded",
		"time/time.go Now is gone (the simulation patch edits it)",
		"os/file.go Open is recorded, but",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the differences lack %q", want)
		}
	}
	for _, unwanted := range []string{"proc.go gopark ", "proc.go other "} {
		if strings.Contains(got, unwanted) {
			t.Errorf("the differences name %s", unwanted)
		}
	}
}
