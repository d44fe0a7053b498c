package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

const stallingProgram = `package main

import (
	"time"

	"github.com/greenhub/greenhub/hub"
	"port/helper"
)

func main() {
	_ = hub.Run(func() error {
		time.Sleep(1)
		helper.Wait()
		return nil
	})
}
`

func TestVet(t *testing.T) {
	testkit.Slow(t, "analyses the standard library")
	enterUserModule(t)
	here := must(os.Getwd())
	write(t, "helper/helper.go", "package helper\n\nfunc Wait() { select {} }\n")
	program := write(t, "stalls/main.go", stallingProgram)
	const own, imported = "main.go:12:3: time.Sleep stalls the hub", "main.go:13:3: helper.Wait: at helper.go:3"

	t.Run("reports", func(t *testing.T) {
		run(t, "go", "vet", "-vettool="+greenhub, "./stalls").want(t, 1, own, imported)
		run(t, "go", "tool", "greenhub", "vet", "./stalls").want(t, 1, own, imported)
		t.Chdir(t.TempDir())
		run(t, greenhub, "-C", here, "vet", "./stalls").want(t, 1, own, imported)
	})
	t.Run("exit codes", func(t *testing.T) {
		run(t, greenhub, "vet", "./helper").want(t, 0)
		run(t, greenhub, "vet", "-nonesuch").want(t, 2, "not defined: -nonesuch")
	})
	t.Run("patched", func(t *testing.T) {
		write(t, "spins/main.go", strings.NewReplacer(
			"port/helper", "github.com/greenhub/greenhub/greenlet",
			"helper.Wait()", "for range 3 { greenlet.Yield() }").Replace(stallingProgram))
		if got := run(t, greenhub, "vet", "-patched", "./spins").want(t, 1, "ignores the error").stderr; strings.Contains(got, "stalls") {
			t.Errorf("a native wait was reported:\n%s", got)
		}
	})
	t.Run("fix", func(t *testing.T) {
		run(t, greenhub, "vet", "-fix", "-diff", "./stalls").want(t, 1, "+\t\tif err := timeshim.Sleep(1); err != nil {")
		if string(must(os.ReadFile(program))) != stallingProgram {
			t.Error("-diff changed the file")
		}
		if got := run(t, greenhub, "vet", "-fix", "./stalls").want(t, 1, "helper.Wait").stderr; strings.Count(got, "stalls the hub") != 1 {
			t.Errorf("after the fix:\n%s", got)
		}
	})
}

func TestVetPassesTheExamples(t *testing.T) {
	testkit.Slow(t, "analyses the standard library")
	// Looking at each file voids go test's cached result when one changes.
	err := filepath.WalkDir("../../examples", func(path string, _ fs.DirEntry, _ error) error {
		_, err := os.Stat(path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := run(t, greenhub, "vet", "../../examples/..."); got != (outcome{}) {
		t.Errorf("got %+v", got)
	}
}

func TestVetFindsAStallPlantedInAnExample(t *testing.T) {
	testkit.Slow(t, "analyses the standard library")
	const example = "../../examples/hello/main.go"
	source := string(must(os.ReadFile(example)))
	source = strings.Replace(source, "func greet(conn net.Conn) error {", "func greet(conn net.Conn) error {\n\ttime.Sleep(1)", 1)
	planted := write(t, filepath.Join(t.TempDir(), "main.go"), source)
	overlay := write(t, filepath.Join(t.TempDir(), "overlay.json"), `{"Replace": {"`+example+`": "`+planted+`"}}`)
	run(t, greenhub, "vet", "-overlay", overlay, filepath.Dir(example)).want(t, 1, "time.Sleep stalls the hub", "greenlet.Spawn → greet")
}
