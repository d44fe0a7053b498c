//go:build linux

package stores

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// A store is an embedded database, set up so that a put is durable when it returns. get returns
// nil for a key with no value.
type store struct {
	put func(key, value []byte) error
	get func(key []byte) ([]byte, error)
}

// An opener opens the store in a directory, and makes it if there is none.
type opener func(dir string) (store, error)

const (
	directory  = "/data"
	keys       = 50
	smallTable = 64 << 10 // so that a short run has flushes, compactions and new files
)

var (
	errLost     = errors.New("an acknowledged write was lost")
	errInvented = errors.New("the store returned what was never written")
)

// ledger knows what a store may hold. It outlasts the host's crashes.
type ledger struct {
	// possible has, for each key, the value that was last acknowledged and those that were written since.
	possible [keys][][]byte
	written  map[string]bool // every value that was ever put
	puts     int
	checks   int
}

// crashWhileWriting writes to a store whose process is killed and whose host loses power, and checks
// every key after each boot. Unless early, the faults begin once the store has first been opened.
func crashWhileWriting(open opener, early bool) error {
	l := &ledger{written: make(map[string]bool)}
	for key := range l.possible {
		l.possible[key] = [][]byte{nil}
	}
	db := sim.NewHost("db", func() error { return l.serve(open) })
	if !early {
		if err := l.awaitCheck(); err != nil {
			return err
		}
	}
	const pace = 200 * time.Millisecond
	if err := sim.Chaos(time.Second, sim.Crashes(pace, db), sim.Kills(pace, db)); err != nil {
		return err
	}
	db.Kill()
	db.Restart()
	if err := l.awaitCheck(); err != nil {
		return err
	}
	sim.Logf("%d puts, and %d checks", l.puts, l.checks)
	db.Kill()
	return nil
}

func (l *ledger) awaitCheck() error {
	before := l.checks
	return sim.Eventually(time.Minute, func() error {
		if l.checks == before {
			return errors.New("the store has not opened")
		}
		return nil
	})
}

// serve is one life of the host.
func (l *ledger) serve(open opener) error {
	if err := os.Mkdir(directory, 0o700); err == nil || l.checks == 0 {
		syscall.Sync() // the directory is the installer's to make, and not the store's
	}
	s, err := open(directory)
	if err != nil {
		return fmt.Errorf("opening: %w", err)
	}
	if err := l.check(s); err != nil {
		return err
	}
	for {
		if err := l.write(s, sim.Rand().IntN(keys)); err != nil {
			return fmt.Errorf("writing: %w", err)
		}
		time.Sleep(time.Duration(sim.Rand().Int64N(int64(time.Millisecond))))
	}
}

func name(key int) []byte { return fmt.Appendf(nil, "key%02d", key) }

func (l *ledger) check(s store) error {
	for key, possible := range l.possible {
		got, err := s.get(name(key))
		if err != nil {
			return fmt.Errorf("reading: %w", err)
		}
		if len(got) > 0 && !l.written[string(got)] {
			return fmt.Errorf("%w\n%s has %d bytes, and %d of them are zero", errInvented, name(key), len(got), bytes.Count(got, []byte{0}))
		}
		if !slices.ContainsFunc(possible, func(value []byte) bool { return bytes.Equal(got, value) }) {
			return fmt.Errorf("%w\n%s is %.8q, and %.8q was acknowledged", errLost, name(key), got, possible[0])
		}
	}
	l.checks++
	return nil
}

func (l *ledger) write(s store, key int) error {
	const mostRepeats = 300 // so that a value can span several sectors
	l.puts++
	value := bytes.Repeat(fmt.Appendf(nil, "%07d;", l.puts), 1+sim.Rand().IntN(mostRepeats))
	l.written[string(value)] = true
	l.possible[key] = append(l.possible[key], value)
	if err := s.put(name(key), value); err != nil {
		return err
	}
	l.possible[key] = [][]byte{value}
	return nil
}
