package disk

import (
	"fmt"
	"time"
)

// Event is a change to a disk, or a loss.
type Event struct {
	Text string
	Path string // of the file concerned, if it is one; for a rename, the new name
	// Loss marks what a crash or a failed sync has lost, and StrictOnly a loss
	// that a disk like ext4 would not have had.
	Loss, StrictOnly bool
}

// note records an event that is no loss.
func (d *Disk) note(path, format string, args ...any) {
	d.record(Event{Text: fmt.Sprintf(format, args...), Path: path})
}

// noteLoss records a loss.
func (d *Disk) noteLoss(path string, strictOnly bool, format string, args ...any) {
	d.record(Event{Text: fmt.Sprintf(format, args...), Path: path, Loss: true, StrictOnly: strictOnly})
}

// when returns the time of a change, for an event.
func (s stamp) when() time.Duration { return s.made.Round(time.Microsecond) }
