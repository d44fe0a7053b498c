//go:build linux

package sim_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// saveAndCrash has a host replace a file, and checks after each crash that it is the new one. Many
// steps come between the crash and the failure, as a real program's do.
func saveAndCrash(syncs bool) error {
	saved := false
	db := sim.NewHost("db", func() error {
		if saved {
			for range 100 {
				time.Sleep(time.Microsecond)
			}
			if data, _ := os.ReadFile("/state"); string(data) != "new" {
				return errors.New("the state is not the new one")
			}
			return nil
		}
		err := os.WriteFile("/state", []byte("old"), 0o600)
		syscall.Sync()
		if syncs {
			err = errors.Join(err, replaceState())
		} else {
			err = errors.Join(err, overwriteState())
		}
		saved = true
		return err
	})
	time.Sleep(time.Second) // for db to save
	return sim.Chaos(time.Second, sim.Crashes(time.Second/10, db))
}

// replaceState syncs all but the directory. On ext4 the last sync saves the rename too.
func replaceState() error {
	f, err := os.Create("/next")
	if err != nil {
		return err
	}
	_, err = f.WriteString("new")
	return errors.Join(err, f.Sync(), os.Rename("/next", "/state"), f.Sync())
}

// overwriteState syncs nothing.
func overwriteState() error {
	f, err := os.OpenFile("/state", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString("new")
	return err
}

func TestAFailureShowsWhatTheDiskLostAndWhetherItNeedsTheStrictOne(t *testing.T) {
	needPreemption(t)
	for _, c := range []struct {
		syncs      bool
		loss, says string
	}{
		{true, "lost the rename of /next to /state", "it needs the strict disk"},
		{false, "to /state", "it does not need the strict disk"},
	} {
		failure, failed := errors.AsType[*sim.Failure](sim.Search(func() error { return saveAndCrash(c.syncs) }))
		if !failed {
			t.Fatalf("no seed failed, with syncs=%v", c.syncs)
		}
		text := failure.Error()
		for _, want := range []string{"crash db", c.loss, c.says} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in\n%s", want, text)
			}
		}
		if failure.NeedsStrictDisk != c.syncs || strings.Contains(text, "run greenlet") {
			t.Errorf("NeedsStrictDisk is %v, in\n%s", failure.NeedsStrictDisk, text)
		}
	}
}

func TestAFailureShowsTheLastLinesThatHostsLogged(t *testing.T) {
	needPreemption(t)
	err := sim.Search(func() error {
		db := sim.NewHost("db", nil)
		db.Restart()
		return db.Do(func() error {
			for i := range 20 {
				time.Sleep(time.Second)
				fmt.Fprintln(os.Stderr, "line", i)
			}
			return errNotYet
		})
	})
	if text := fmt.Sprint(err); !strings.Contains(text, "at 20s: db logs: line 19") || strings.Contains(text, "line 4\n") {
		t.Error(text)
	}
}

func TestTheEndOfARunStopsALoopOfSyncsButNotACleanUp(t *testing.T) {
	needPreemption(t)
	cleanedUp := false
	expect(t, sim.Run(1, func() error {
		sim.NewHost("looping", func() error {
			for {
				syscall.Sync()
			}
		})
		sim.NewHost("tidy", func() error {
			err := timeshim.Sleep(time.Hour)
			syscall.Sync()
			cleanedUp = true
			return err
		})
		return timeshim.Sleep(time.Millisecond)
	}), nil)
	if !cleanedUp {
		t.Error("the clean-up was cut short")
	}
}

func TestEachGreenletHasItsOwnTimeToSyncAsARunEnds(t *testing.T) {
	needPreemption(t)
	const many = 2000 // they take longer than a killed greenlet may sync for
	syncs := 0
	expect(t, sim.Run(1, func() error {
		sim.NewHost("db", func() error {
			greenlet.Spawn(func() error { // it is killed once its parent has ended
				err := timeshim.Sleep(time.Hour)
				syscall.Sync()
				return errors.Join(err, greenlet.Shield(func() error {
					for ; syncs < many; syncs++ {
						syscall.Sync()
					}
					return nil
				}))
			})
			_ = timeshim.Sleep(time.Hour)
			for {
				syscall.Sync()
			}
		})
		return timeshim.Sleep(time.Millisecond)
	}), nil)
	if syncs != many {
		t.Errorf("the clean-up made %d of %d syncs", syncs, many)
	}
}

func TestASearchEndsWithTheRunThatFailedAndTracesNoOther(t *testing.T) {
	needPreemption(t)
	var trace strings.Builder
	var last error
	err := sim.Search(func() error {
		db := sim.NewHost("db", nil)
		expect(t, db.Do(func() error { return os.WriteFile("/state", nil, 0o600) }), nil)
		time.Sleep(time.Minute)
		db.Restart()
		last = db.Do(func() error { return os.Remove("/state") })
		sim.Logf("found %v", last)
		return last
	}, sim.WithTrace(&trace))
	failure, failed := errors.AsType[*sim.Failure](err)
	if !failed || !failure.NeedsStrictDisk {
		t.Fatal(err)
	}
	expect(t, last, os.ErrNotExist)
	if runs := strings.Count(trace.String(), "found "); runs != int(failure.Seed) {
		t.Errorf("%d runs are traced, for %d seeds", runs, failure.Seed)
	}
}
