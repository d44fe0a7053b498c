package main

import (
	"errors"
	"io"

	"github.com/greenhub/greenhub/netshim"
)

// A Protocol is what a connection speaks.
type Protocol int

const (
	overTCP Protocol = iota
	overTLS
	overHTTP
	overHTTPS
	protocols
)

func (p Protocol) String() string { return [protocols]string{"tcp", "tls", "http", "https"}[p] }
func (p Protocol) secure() bool   { return p == overTLS || p == overHTTPS }
func (p Protocol) web() bool      { return p == overHTTP || p == overHTTPS }

// protocol gives what listener n speaks, and so connection n.
func (c Config) protocol(n uint64) Protocol { return c.Protocols[n%uint64(len(c.Protocols))] }

// A secureSocket makes a TLS connection follow a script as a TCP one does.
type secureSocket struct {
	*netshim.TLSConn
	raw socket
}

func secure(c *netshim.TLSConn) socket { return secureSocket{c, c.NetConn().(socket)} }

func (s secureSocket) SetWriteBuffer(bytes int) error { return s.raw.SetWriteBuffer(bytes) }

// SetLinger closes the socket too, or a closing alert would come before the reset.
func (s secureSocket) SetLinger(seconds int) error {
	return errors.Join(s.raw.SetLinger(seconds), s.raw.Close())
}

// Read leaves an end that comes with the last bytes to the next call.
func (s secureSocket) Read(p []byte) (int, error) {
	n, err := s.TLSConn.Read(p)
	if n > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}
