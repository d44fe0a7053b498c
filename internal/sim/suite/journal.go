package suite

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"time"
)

// State is how far the search of one test has come.
type State string

// The states. Every one but Searching is final.
const (
	Searching    State = "searching"
	Passed       State = "passed"
	Failed       State = "failed"
	Skipped      State = "skipped"
	NotSimulated State = "not simulated"
)

// An Entry is one line of the journal, by which test binaries tell the command what go test would hide.
type Entry struct {
	Package, Test string
	State         State
	Seeds         int           // how many have run
	Failures      int           // how many of those have failed
	Reason        string        // why it is not simulated
	Took          time.Duration // real time, in a final state
}

// Entries yields those that the lines of a journal hold.
func Entries(lines []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for line := range bytes.Lines(lines) {
			var e Entry
			if json.Unmarshal(line, &e) == nil && !yield(e) {
				return
			}
		}
	}
}

// journal is a test binary's end of that file.
type journal struct{ file *os.File }

// openJournal waits until no other test binary is searching, since each uses every core.
func openJournal(path string) (journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return journal{}, err
	}
	return journal{file}, lockUntilExit(file)
}

// write fails once the command has removed the file, as it does to stop the search.
func (j journal) write(e Entry) error {
	if _, err := os.Stat(j.file.Name()); err != nil {
		return errors.New("interrupted")
	}
	return json.NewEncoder(j.file).Encode(e)
}
