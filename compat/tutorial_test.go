//go:build linux

package compat

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/servers"
)

// What the tutorial shows in place of the test's own folder and address.
const (
	shownFolder  = "/home/you/tour"
	shownAddress = "127.0.0.1:8080"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(go|console)\n(.*?)```")
	// These differ from run to run: a moment, a measured time, a greenlet's number and Go's version.
	variable = regexp.MustCompile(`[\d/]{10} [\d:]{8}|(for |\()[\d.]+m?s\b|greenlet \d+ \(|go1\.[\d.]+`)
)

// A step is a command of the tutorial, and what it is said to print.
type step struct{ command, shown string }

// TestTutorial follows docs/tutorial.md in one shell, with this checkout as the library.
func TestTutorial(t *testing.T) {
	testkit.Slow(t, "builds the tutorial's programs")
	testkit.NeedProgram(t, "curl")
	database, dir := servers.Postgres(t), t.TempDir()
	address := net.JoinHostPort(servers.Loopback, servers.FreePort(t))
	page := strings.ReplaceAll(string(must(os.ReadFile("../docs/tutorial.md"))), shownAddress, address)

	var steps []step
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == "go" {
			saveProgram(t, dir, block[2])
		} else {
			steps = append(steps, parseSteps(block[2])...)
		}
	}
	proxies := "file://" + publishToProxy(t, "v0.2.0") + "," + strings.TrimSpace(string(runGo(t, "env", "GOPROXY")))
	outputs := runSteps(t, dir, steps, "DATABASE_URL="+database, "GOPROXY="+proxies, "GOSUMDB=off", "GOWORK=off")
	for i, s := range steps {
		if output := strings.ReplaceAll(outputs[i], dir, shownFolder); !s.shows(output) {
			t.Errorf("$ %s\nprinted:\n%s\nbut the tutorial shows:\n%s", s.command, output, s.shown)
		}
	}
}

// saveProgram writes source to the file that its first line names.
func saveProgram(t *testing.T, dir, source string) {
	heading, _, _ := strings.Cut(source, "\n")
	path := filepath.Join(dir, strings.TrimPrefix(heading, "// "))
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(source), 0o600))
}

func parseSteps(transcript string) (steps []step) {
	for line := range strings.Lines(transcript) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			steps = append(steps, step{command: strings.TrimSpace(command)})
		} else {
			steps[len(steps)-1].shown += line
		}
	}
	return steps
}

// runSteps returns what each step printed.
func runSteps(t *testing.T, dir string, steps []step, env ...string) (outputs []string) {
	const separator = "-- end of step --\n"
	var script strings.Builder
	for _, s := range steps {
		fmt.Fprintf(&script, "%s\nprintf -- '%s'\n", s.command, separator)
		if strings.HasPrefix(s.command, "go mod init") { // so that what other tests have compiled is reused
			fmt.Fprintf(&script, "go mod edit -replace %s=\"$CHECKOUT\"\n", modulePath)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 9*time.Minute)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-c", script.String())
	bash.Dir = dir
	bash.Env = append(append(os.Environ(), env...), "CHECKOUT="+must(filepath.Abs("..")))
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	output, err := bash.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.Split(string(output), separator)
}

// shows reports whether output is what s shows, in which an ellipsis stands for any text.
func (s step) shows(output string) bool {
	steady := func(text string) string { return variable.ReplaceAllString(text, "_") }
	pattern := regexp.QuoteMeta(steady(s.shown))
	pattern = regexp.MustCompile(`(?m)^\s*…\n|…`).ReplaceAllString(pattern, `(?s:.*)`)
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(steady(output))
}
