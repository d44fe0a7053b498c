package osshim_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOutput(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		if got := must(osshim.Command("cmd", "/c", "echo", "hello").Output()); strings.TrimSpace(string(got)) != "hello" {
			t.Errorf("Output = %q, want hello", got)
		}
	})
}

// TestEchoLine is the child of the next test.
func TestEchoLine(t *testing.T) {
	if os.Getenv("OSSHIM_ECHO") == "" {
		t.Skip("only a child runs this")
	}
	must(io.Copy(os.Stdout, os.Stdin))
}

func TestPipesParkAndATimeoutEndsTheChild(t *testing.T) {
	t.Setenv("OSSHIM_ECHO", "1")
	testkit.Run(t, func(t *testing.T) {
		cmd := osshim.Command(os.Args[0], "-test.run=^TestEchoLine$")
		in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
		must(0, cmd.Start())
		reader := greenlet.Async(func() (string, error) { return out.ReadString('\n') })
		must(0, greenlet.Yield())
		must(io.WriteString(in, "ping\n"))
		if got := must(reader.Get()); got != "ping\n" {
			t.Errorf("read %q, want ping", got)
		}
		if err := greenlet.Timeout(time.Millisecond, cmd.Wait); !errors.Is(err, hub.ErrTimeout) || cmd.ProcessState == nil {
			t.Errorf("Wait = %v with state %v, want a timeout and a reaped child", err, cmd.ProcessState)
		}
	})
}

func TestFileRoundTrip(t *testing.T) {
	path := filepath.Join(os.TempDir(), "osshim-"+time.Now().Format("150405.000000"))
	defer os.Remove(path)
	testkit.Run(t, func(t *testing.T) {
		must(0, osshim.WriteFile(path, []byte("kept"), 0o600))
		if got := must(osshim.ReadFile(path)); string(got) != "kept" {
			t.Errorf("read %q, want kept", got)
		}
	})
}
