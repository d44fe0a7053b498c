//go:build amd64 || arm64

package sim_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/sim"
)

func TestWhoRunsDuringASync(t *testing.T) {
	needsADisk(t)
	spawn := func(fn func()) { greenlet.Spawn(func() error { fn(); return nil }) }
	goStatement := func(fn func()) { go fn() }
	for name, test := range map[string]struct {
		syncer, other func(func())
		runs          bool
	}{
		"a greenlet waits for a greenlet":     {spawn, spawn, false},
		"a goroutine runs beside a greenlet":  {spawn, goStatement, true},
		"a greenlet runs beside a goroutine":  {goStatement, spawn, true},
		"a goroutine runs beside a goroutine": {goStatement, goStatement, true},
	} {
		search(t, func() error {
			f := orPanic(os.Create("/f"))
			test.syncer(func() {
				ran := make(chan struct{}, 1)
				test.other(func() { ran <- struct{}{} })
				succeed(f.Sync())
				if (len(ran) > 0) != test.runs {
					t.Errorf("not so: %s", name)
				}
			})
			time.Sleep(time.Second)
			return nil
		}, sim.WithSeeds(5))
	}
}

func TestWhatWaitsForTheDeviceTakesTime(t *testing.T) {
	needsADisk(t)
	search(t, func() error {
		f, b := mapNew("/f", 1, readWrite)
		write := func(flag int) error {
			_, err := orPanic(os.OpenFile("/f", os.O_WRONLY|flag, 0)).WriteString("x")
			return err
		}
		for name, call := range map[string]func() error{
			"O_SYNC":          func() error { return write(unix.O_SYNC) },
			"O_DSYNC":         func() error { return write(unix.O_DSYNC) },
			"fdatasync":       func() error { return unix.Fdatasync(int(f.Fd())) },
			"syncfs":          func() error { return unix.Syncfs(int(f.Fd())) },
			"sync_file_range": func() error { return unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_AFTER) },
			"msync":           func() error { return unix.Msync(b, unix.MS_SYNC) },
		} {
			start := time.Now()
			if err := call(); err != nil || time.Since(start) == 0 {
				t.Errorf("%s took %v: %v", name, time.Since(start), err)
			}
		}
		return nil
	}, sim.WithSeeds(1))
}

func TestOnlyTheStrictDiskLosesAnOldRename(t *testing.T) {
	needsADisk(t)
	replace := func() {
		mapNew("/old", 1, readWrite)
		succeed(os.Rename("/old", "/new"))
		time.Sleep(time.Minute)
	}
	renamed := func() string {
		_, err := os.Stat("/new")
		return fmt.Sprint(err == nil)
	}
	var trace strings.Builder
	strict := afterCrashes(t, replace, renamed, sim.WithTrace(&trace))
	ext4 := afterCrashes(t, replace, renamed, sim.WithDisk(sim.Ext4Disk))
	if !slices.Equal(strict, []string{"false", "true"}) || !slices.Equal(ext4, []string{"true"}) {
		t.Errorf("the rename stayed: %v on the strict disk, and %v on ext4", strict, ext4)
	}
	if !strings.Contains(trace.String(), "db: lost the rename of /old to /new, made at ") {
		t.Errorf("no event tells of the loss:\n%s", &trace)
	}
}

func TestAnUnknownDiskModelIsRefused(t *testing.T) {
	if err := sim.Run(1, func() error { return nil }, sim.WithDisk(7)); !strings.Contains(fmt.Sprint(err), "no disk model 7") {
		t.Error(err)
	}
}

func TestEachLifeHasItsOwnDevice(t *testing.T) {
	needsADisk(t)
	devices := map[uint64]bool{}
	boot := func() error {
		var stat unix.Stat_t
		err := unix.Stat("/", &stat)
		devices[stat.Dev] = true
		return err
	}
	search(t, func() error {
		sim.NewHost("a", boot)
		b := sim.NewHost("b", boot)
		time.Sleep(time.Second)
		b.Restart()
		time.Sleep(time.Second)
		return nil
	}, sim.WithSeeds(2))
	if len(devices) != 6 {
		t.Errorf("six lives had the devices %v", devices)
	}
}
