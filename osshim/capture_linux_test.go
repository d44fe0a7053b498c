package osshim_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
)

func TestStderrThatAGreenletDrainsParksOnlyWhenFull(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	_, standIn := blockingPipe(t)
	original := os.Stderr
	os.Stderr = standIn
	stderr := osshim.Stderr()
	os.Stderr = original
	testkit.Run(t, func(t *testing.T) {
		eachPipe(t, func(r, w *osshim.File) {
			check(t, w.Control(func(fd uintptr) { check(t, syscall.Dup3(int(fd), int(standIn.Fd()), 0)) }))
			fits, overflows := string(noise(40<<10)), string(noise(1<<20))
			reader := greenlet.Spawn(func() error {
				wantRead(t, r, fits+overflows)
				return nil
			})
			hubtest.AssertNoSwitch(t, func() { write(t, stderr, fits) })
			write(t, stderr, overflows)
			check(t, reader.Join())
		})
	})
}
