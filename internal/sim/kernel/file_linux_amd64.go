package kernel

import "golang.org/x/sys/unix"

// linkCount is the type of Stat_t's Nlink.
type linkCount = uint64

// legacyPathCall answers the calls that newer architectures dropped.
func (p *process) legacyPathCall(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_OPEN:
		return p.openFile(c.name(0), c.int(1), c.int(2))
	case unix.SYS_CREAT:
		return p.openFile(c.name(0), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, c.int(1))
	case unix.SYS_MKDIR:
		return 0, p.mkdir(c.name(0), c.int(1))
	case unix.SYS_UNLINK:
		return 0, p.unlink(c.name(0), 0)
	case unix.SYS_RMDIR:
		return 0, p.unlink(c.name(0), unix.AT_REMOVEDIR)
	case unix.SYS_RENAME:
		return 0, p.rename(c.name(0), c.name(1), 0)
	case unix.SYS_LINK:
		return 0, p.link(c.name(0), c.name(1), 0)
	case unix.SYS_SYMLINK:
		return 0, p.symlink(c.string(0), c.name(1))
	case unix.SYS_READLINK:
		return p.readlink(c.name(0), c.bytes(1))
	case unix.SYS_STAT:
		return 0, p.stat(c.name(0), pointer[unix.Stat_t](c, 1), 0)
	case unix.SYS_LSTAT:
		return 0, p.stat(c.name(0), pointer[unix.Stat_t](c, 1), unix.AT_SYMLINK_NOFOLLOW)
	case unix.SYS_ACCESS:
		return 0, p.access(c.name(0), c.int(1), 0)
	case unix.SYS_CHMOD:
		return 0, p.chmod(c.name(0), c.int(1), 0)
	case unix.SYS_CHOWN:
		return 0, p.chown(c.name(0), c.int(1), c.int(2), 0)
	case unix.SYS_LCHOWN:
		return 0, p.chown(c.name(0), c.int(1), c.int(2), unix.AT_SYMLINK_NOFOLLOW)
	case unix.SYS_UTIMES:
		return 0, p.utimes(c.name(0), pointer[[2]unix.Timeval](c, 1))
	case unix.SYS_FUTIMESAT:
		return 0, p.utimes(c.nameAt(0), pointer[[2]unix.Timeval](c, 2))
	}
	return 0, errNotFile
}

func (p *process) utimes(n name, t *[2]unix.Timeval) error {
	if t == nil {
		return p.chtimes(n, nil, 0)
	}
	return p.chtimes(n, &[2]unix.Timespec{{Sec: t[0].Sec, Nsec: t[0].Usec * 1e3}, {Sec: t[1].Sec, Nsec: t[1].Usec * 1e3}}, 0)
}
