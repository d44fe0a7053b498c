package suite

import (
	"encoding/json"
	"os"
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
	Seeds         int    // how many have run
	Failures      int    // how many of those have failed
	Reason        string // why it is not simulated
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

func (j journal) write(e Entry) error { return json.NewEncoder(j.file).Encode(e) }
