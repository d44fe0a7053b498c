package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// greenhub is the command under test.
var greenhub string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "greenhub-test-"))
	defer os.RemoveAll(dir)
	greenhub = filepath.Join(dir, "greenhub")
	// Unstamped, the binary stays the same from commit to commit, and so does what go vet has cached for it.
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", greenhub, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building greenhub: %v\n%s", err, output))
	}
	m.Run()
}

// must is for set-up that fails only on a broken machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func goEnvValue(name string) string {
	return strings.TrimSpace(string(must(exec.Command("go", "env", name).Output())))
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

// command allows time to compile the standard library on a loaded machine.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

type outcome struct {
	stdout, stderr string
	code           int
}

func run(t *testing.T, name string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := command(t, name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// want checks the exit code, and that the output has each phrase.
func (o outcome) want(t *testing.T, code int, phrases ...string) outcome {
	t.Helper()
	if o.code != code {
		t.Fatalf("exit code %d, want %d:\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.stdout+o.stderr, phrase) {
			t.Errorf("no %q in:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}
