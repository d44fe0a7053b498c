package hub_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
)

type writerFunc func(line string)

func (w writerFunc) Write(p []byte) (int, error) { w(string(p)); return len(p), nil }

// writeLogTo gives write each line of the default logger, which holds its lock meanwhile.
func writeLogTo(t *testing.T, write writerFunc) {
	old := log.Writer()
	t.Cleanup(func() { log.SetOutput(old) })
	log.SetOutput(write)
}

func captureStderr(t *testing.T) (read func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	old := os.Stderr
	os.Stderr = file
	t.Cleanup(func() { os.Stderr = old; _ = file.Close() })
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

func TestWorkingLoggerGetsEachErrorOnceAndMayShareState(t *testing.T) {
	var got, want []string // unguarded, for the race detector to check
	writeLogTo(t, func(line string) { got = append(got, line[strings.LastIndex(line, "#"):len(line)-2]) })
	wantErr(t, hub.Run(func() error {
		for i := range 20 {
			want = append(want, fmt.Sprint("#", i))
			greenlet.Spawn(func() error { return fmt.Errorf("#%d", i) })
			got = slices.Clone(got)
			_ = greenlet.Yield()
		}
		return nil
	}, hub.WithStallThreshold(0)), nil)
	wantEqual(t, "logged", fmt.Sprint(got), fmt.Sprint(want))
}

func TestFailuresGetOutWhileAParkedGreenletHoldsTheLogger(t *testing.T) {
	stderr := captureStderr(t)
	var logged strings.Builder
	var holder hub.Waiter
	writeLogTo(t, func(line string) {
		if strings.HasSuffix(line, "park\n") {
			holder = hub.NewWaiter()
			_ = holder.Park("the test's write", nil)
		}
		logged.WriteString(line)
	})
	wantErr(t, hub.Run(func() error {
		greenlet.Spawn(func() error { log.Print("park"); return nil })
		greenlet.Spawn(func() error { return errBoom })
		greenlet.Spawn(func() error { panic("on fire") })
		for start := time.Now(); !strings.Contains(stderr(), "on fire") && time.Since(start) < hangLimit; {
			_ = greenlet.Yield()
		}
		holder.Wake()
		return nil
	}, hub.WithStallThreshold(0)), nil)
	for _, text := range []string{stderr(), logged.String()} {
		wantEqual(t, "errors", strings.Count(text, "boom"), 1)
		wantEqual(t, "panics", strings.Count(text, "on fire"), 1)
	}
}

func TestStallGetsOutWhileItsCulpritHoldsTheLogger(t *testing.T) {
	stderr := captureStderr(t)
	var first sync.Once
	writeLogTo(t, func(string) {
		first.Do(func() {
			for start := time.Now(); !strings.Contains(stderr(), "stalled") && time.Since(start) < hangLimit; {
			}
		})
	})
	wantErr(t, hub.Run(func() error { log.Print("stall"); return nil }, hub.WithStallThreshold(testThreshold)), nil)
	wantText(t, stderr(), `"main" has stalled its hub`)
}
