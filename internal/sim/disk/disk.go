// Package disk is the file system of one simulated host: files that behave as
// Linux's do for the superuser, and that a crash damages as a power cut would.
//
// A disk starts as a private view of the real file system, to which it never
// writes. All else follows from its random source and its clock. Errors are
// [syscall.Errno] values. A disk and its files are not safe for concurrent use.
package disk

import (
	"math"
	"math/rand/v2"
	"syscall"
	"time"
)

// Disk is one host's file system.
type Disk struct {
	random  *rand.Rand
	now     func() time.Time
	elapsed func() time.Duration
	record  func(Event)
	wait    func(time.Duration)
	model   Model
	salt    uint64 // for the order of directories
	fail    func(op Op, path string) syscall.Errno

	root     *inode
	inodes   uint64             // how many have been made
	files    map[*File]struct{} // the open ones
	capacity int64              // negative for no limit
	used     int64              // the sum of the charges of the files that are linked or open

	cached []*inode // those with a cache, oldest first
	buffer []byte   // for what is on its way into one

	steps    uint64 // how many changes have been made
	journal  journal
	dirty    map[*inode]struct{} // changed since they were synced, and still linked or open
	changes  []*nameChange       // those that are not committed, and perhaps others; oldest first
	trimmed  uint64              // what the journal had committed when changes was last trimmed
	lastMove *nameChange         // the latest that gave a directory another parent
}

// Config is what a disk needs of its simulation.
type Config struct {
	Random  *rand.Rand
	Now     func() time.Time     // the wall clock, for the times of files
	Elapsed func() time.Duration // since the run began
	Record  func(Event)
	// Wait lets time pass, in which others may use the disk. It does not return after a Kill or a Crash.
	Wait  func(time.Duration)
	Model Model
}

// New returns a disk with no limit and no failures.
func New(c Config) *Disk {
	d := &Disk{
		random: c.Random, now: c.Now, elapsed: c.Elapsed, record: c.Record, wait: c.Wait,
		model: c.Model, salt: c.Random.Uint64(),
		capacity: -1, files: map[*File]struct{}{}, dirty: map[*inode]struct{}{},
	}
	d.importRoot()
	return d
}

// Now reads the disk's clock.
func (d *Disk) Now() time.Time { return d.now() }

// SetCapacity limits the bytes that files may hold beyond what was imported.
// Holes and names take no room. A negative number lifts the limit.
func (d *Disk) SetCapacity(bytes int64) {
	d.takeAllStores()
	d.capacity = bytes
}

// Space returns the capacity and the free room, in bytes.
func (d *Disk) Space() (total, free int64) {
	d.chargeStores()
	return d.space()
}

func (d *Disk) space() (total, free int64) {
	total = d.capacity
	if total < 0 {
		total = math.MaxInt64 / 2
	}
	return total, max(total-d.used, 0)
}

// Op is a kind of operation that can be made to fail.
type Op string

// The kinds of operation.
const (
	OpOpen     Op = "open"
	OpRead     Op = "read" // of a file or a directory
	OpWrite    Op = "write"
	OpSync     Op = "sync"
	OpTruncate Op = "truncate" // and allocate
	OpRename   Op = "rename"   // the path is the new name
	OpRemove   Op = "remove"
	OpMkdir    Op = "mkdir"
	OpLink     Op = "link" // hard or symbolic; the path is the new name
)

// SetFailure makes the disk consult fail before each valid operation, with an
// absolute path free of symbolic links. Unless fail returns 0, the operation returns
// that error. It has no effect, except that a sync may lose data. Nil ends the failures.
func (d *Disk) SetFailure(fail func(op Op, path string) syscall.Errno) {
	d.takeAllStores()
	d.fail = fail
}

// attempt returns the error with which an operation is to fail, if any.
func (d *Disk) attempt(op Op, path string) error {
	if d.fail == nil {
		return nil
	}
	if errno := d.fail(op, path); errno != 0 {
		d.note(path, "fail %s %s: %v", op, path, errno)
		return errno
	}
	return nil
}
