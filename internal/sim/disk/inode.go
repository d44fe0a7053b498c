package disk

import (
	"path"
	"time"
)

// The types of file, as in Linux's st_mode.
const (
	TypeDevice  = 0o020000
	TypeDir     = 0o040000
	TypeRegular = 0o100000
	TypeSymlink = 0o120000
	TypeSocket  = 0o140000
	TypeMask    = 0o170000

	permissions = 0o7777
)

// Attributes are the part of a file that is neither its name nor its content.
type Attributes struct {
	Mode                        uint32    // type and permissions; the latter are not enforced
	UID, GID                    uint32    // at first those of root, as whom every process runs
	Accessed, Modified, Changed time.Time // reading does not alter Accessed
}

// attrChange is a change of attributes that was asked for.
type attrChange struct {
	stamp
	attrs Attributes // afterwards
}

// inode is a file of any type. A field named syncedX holds the part of x that survives any crash.
type inode struct {
	number             uint64
	attrs, syncedAttrs Attributes
	attrChanges        []attrChange // since it was synced
	// The steps of its last change, of its creation or last truncation, and up to which it was last synced.
	changedStep, truncatedStep, syncedStep uint64

	links, opens int
	locks        []heldLock
	// The latest name. A directory has no other, and the root is its own parent.
	parent *inode
	name   string
	// source is the real file from which content or entries have yet to be imported.
	source string

	target string // of a symbolic link
	random bool   // whether a device yields random bytes, or nothing

	data, syncedData   content
	writes             []dataChange // with the backlog, lead from syncedData to data, unless some have failed
	backlog            backlog
	compactAt          int  // how many unsynced changes it takes for the next compaction
	emptied            bool // it has been truncated to nothing since it was last closed
	failure            failure
	cache              Cache          // nil unless it has been mapped since it was opened
	touched            map[int64]bool // the offsets of pages that a mapping has touched while there was room
	imported, reserved int64          // bytes that can be stored without taking more room

	// While there is a source, a nil entry hides the real file of that name.
	entries, syncedEntries map[string]*inode
	lastChange             map[string]*nameChange // for each name, unless that is committed
}

func (d *Disk) newInode(mode uint32, now time.Time) *inode {
	d.inodes++
	attrs := Attributes{Mode: mode, Accessed: now, Modified: now, Changed: now}
	n := &inode{number: d.inodes, attrs: attrs, syncedAttrs: attrs}
	if n.is(TypeDir) {
		n.entries = map[string]*inode{}
		n.syncedEntries = map[string]*inode{}
		n.lastChange = map[string]*nameChange{}
	}
	return n
}

// is reports whether n exists and has the type.
func (n *inode) is(fileType uint32) bool { return n != nil && n.attrs.Mode&TypeMask == fileType }

func (n *inode) path() string {
	if n.parent == n {
		return "/"
	}
	return path.Join(n.parent.path(), n.name)
}

// contains reports whether dir is n or lies under it.
func (n *inode) contains(dir *inode) bool {
	for dir != n && dir.parent != dir {
		dir = dir.parent
	}
	return dir == n
}

// covered returns how many bytes n can store without taking more room.
func (n *inode) covered() int64 { return max(n.data.stored, n.reserved, n.imported) }

// charge returns the room that n takes.
func (n *inode) charge() int64 { return n.covered() - n.imported }

// changed notes that the latest step changed the attributes or the links of n.
func (d *Disk) changed(n *inode) {
	n.attrs.Changed = d.now()
	n.changedStep = d.steps
	d.dirty[n] = struct{}{}
}

// modified notes a change to the content or the entries of n.
func (d *Disk) modified(n *inode) {
	d.changed(n)
	n.attrs.Modified = n.attrs.Changed
}

// release frees the room of n if its last link or opening has just gone.
func (d *Disk) release(n *inode) {
	if n.links > 0 || n.opens > 0 {
		return
	}
	d.used -= n.charge()
	delete(d.dirty, n) // so that its memory goes once its removal is committed
}
