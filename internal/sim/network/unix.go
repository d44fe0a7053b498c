package network

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/transport"
)

// largestUnixMessage is what Linux's default send buffer takes.
const largestUnixMessage = 212960

// SocketFiles keeps the files of Unix sockets on the caller's host. A file's inode stands for it under any name.
type SocketFiles interface {
	Make(path string) (inode uint64, err error)
	Find(path string) (inode uint64, err error)
	Remove(path string)
}

// SetSocketFiles gives Unix sockets files. Without them a path is a name, which lasts as long as its socket.
func (w *World) SetSocketFiles(files SocketFiles) { w.socketFiles = files }

// isAbstract reports whether name is in Linux's abstract name space, where there are no files.
func isAbstract(name string) bool { return strings.HasPrefix(name, "@") }

// unixName writes an abstract name as package net shows it.
func unixName(path string) string {
	if rest, abstract := strings.CutPrefix(path, "\x00"); abstract {
		return "@" + rest
	}
	return path
}

// unixPort returns the port that name leads to. file is the method of SocketFiles that gives its inode.
func (b *Binding) unixPort(name string, file func(SocketFiles, string) (uint64, error)) (port, error) {
	const longestPath = 107
	files := b.host.world.socketFiles
	switch {
	case len(strings.TrimPrefix(name, "@")) > longestPath:
		return port{}, syscall.EINVAL
	case isAbstract(name): // each kind of socket has abstract names of its own
		return port{space: b.Protocol, name: name}, nil
	case files == nil:
		return port{space: transport.Unix, name: name}, nil
	}
	inode, err := file(files, name)
	return port{space: transport.Unix, inode: inode}, err
}

func (b *Binding) bindUnix(path string) error {
	name := unixName(path)
	if name == "" {
		name = b.host.freeName(b.Protocol)
	}
	p, err := b.unixPort(name, SocketFiles.Make)
	if err != nil {
		return err
	}
	return b.reserve(p, transport.Addr{Path: name})
}

// freeName returns an abstract name that no socket uses, in the form that Linux makes up.
func (h *Host) freeName(protocol transport.Protocol) string {
	for {
		h.lastName++
		name := fmt.Sprintf("@%05x", h.lastName)
		if len(h.ports[port{space: protocol, name: name}]) == 0 {
			return name
		}
	}
}

// findUnix returns the Binding of the open socket that b reaches at path.
func (b *Binding) findUnix(path string) (*Binding, error) {
	name := unixName(path)
	p, err := b.unixPort(name, SocketFiles.Find)
	if err != nil {
		return nil, err
	}
	found := b.host.ports[p]
	switch {
	case len(found) == 0 && p.inode == 0 && !isAbstract(name):
		return nil, syscall.ENOENT
	case len(found) == 0:
		return nil, syscall.ECONNREFUSED
	case found[0].Protocol != b.Protocol:
		return nil, syscall.EPROTOTYPE
	case found[0].listener == nil && found[0].packet == nil:
		return nil, syscall.ECONNREFUSED
	}
	return found[0], nil
}

// dialUnix connects at once, as Linux does.
func (b *Binding) dialUnix(path string) (*conn, error) {
	far, err := b.findUnix(path)
	if err != nil {
		return nil, err
	}
	c := b.connect(b.host, far.local)
	c.established = true
	far.listener.admit(c.peer)
	return c, nil
}

// openUnbound opens c, which reserves no name.
func (c *conn) openUnbound() { c.open(c, &Binding{Protocol: c.protocol, host: c.host}) }

// Pair implements transport.Pairer.
func (w *World) Pair(protocol transport.Protocol) (a, b transport.Stream, err error) {
	near, err := w.open(transport.Endpoint{Protocol: protocol})
	if err != nil {
		return nil, nil, err
	}
	defer near.Release()
	if protocol.IsDatagram() {
		far := w.NewBinding(protocol)
		defer far.Release()
		p, q := near.newPacket(), far.newPacket()
		p.peer = q
		q.peer = p
		return p, q, nil
	}
	c := near.connect(near.host, transport.Addr{})
	c.established = true
	c.peer.established = true
	c.peer.openUnbound()
	return c, c.peer, nil
}

// unlinkingListener is a listener of netshim's that has a file. Removing that is the library's
// doing and not the kernel's, so the file of a killed process stays.
type unlinkingListener struct {
	transport.Listener
	binding *Binding
	unlink  bool
}

func (l *unlinkingListener) SetUnlinkOnClose(unlink bool) {
	native.Reenter()
	l.unlink = unlink
}

func (l *unlinkingListener) Close() error {
	err := l.Listener.Close()
	if err == nil && l.unlink {
		l.binding.host.world.socketFiles.Remove(l.binding.local.Path)
	}
	return err
}

func (p *packet) connectUnix(path string) error {
	peer, err := p.unixReceiver(path)
	if err == nil {
		p.peer = peer
	}
	return os.NewSyscallError("connect", err)
}

// sendUnix hands d to its receiver. Nothing is lost: the sender waits for room.
func (p *packet) sendUnix(d Datagram) error {
	receiver, err := p.unixReceiver(d.To.Path)
	if err == nil && len(d.Payload) > largestUnixMessage {
		err = syscall.EMSGSIZE
	}
	if err != nil {
		return os.NewSyscallError("sendto", err)
	}
	err = p.await(transport.Write, "write", func() bool {
		full := !receiver.closed() && receiver.queue.Len() > 0 && !receiver.hasRoom(d, p.host)
		if full && !slices.Contains(receiver.heldSenders, p) {
			receiver.heldSenders = append(receiver.heldSenders, p)
		}
		return !full
	})
	switch {
	case err != nil:
		return err
	case receiver.closed():
		return os.NewSyscallError("sendto", syscall.ECONNREFUSED)
	}
	d.From = p.binding.local
	p.host.world.noteMessage(p.host, Message{From: p.host.Name, Kind: "datagram"}, d.Payload, "delivered")
	receiver.push(d)
	return nil
}

// unixReceiver returns the socket at path, or p's peer if that is empty.
func (p *packet) unixReceiver(path string) (*packet, error) {
	receiver := p.peer
	if path != "" {
		b, err := p.binding.findUnix(path)
		if err != nil {
			return nil, err
		}
		receiver = b.packet
	}
	switch {
	case receiver == nil:
		return nil, syscall.ENOTCONN
	case receiver.peer != nil && receiver.peer != p:
		return nil, syscall.EPERM
	}
	return receiver, nil
}

// wakeSenders must be called whenever p has more room, or has closed.
func (p *packet) wakeSenders() {
	senders := p.heldSenders
	p.heldSenders = nil
	for _, sender := range senders {
		sender.changed()
	}
}
