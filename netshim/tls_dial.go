package netshim

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// DialTLS is [Dial] followed by a client handshake. If cfg is nil or has no ServerName, the
// certificate is checked against the host in address. A kill or timeout of the caller ends it,
// leaving nothing open.
func DialTLS(network, address string, cfg *tls.Config) (*TLSConn, error) {
	var d Dialer
	return d.DialTLS(context.Background(), network, address, cfg)
}

// DialTLS is the package's [DialTLS] with d's options. Both ctx and d's time limits cover the
// handshake too, and none of them affects the connection afterwards.
func (d *Dialer) DialTLS(ctx context.Context, network, address string, cfg *tls.Config) (*TLSConn, error) {
	dialer := *d
	dialer.Timeout = 0
	dialer.Deadline = d.deadline()
	raw, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := TLSClient(raw, withServerName(cfg, address))
	if err := c.handshakeBy(ctx, dialer.Deadline); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return c, nil
}

func (c *TLSConn) handshakeBy(ctx context.Context, deadline time.Time) error {
	if err := c.SetDeadline(deadline); err != nil {
		return err
	}
	err := c.HandshakeContext(ctx)
	if err == nil {
		return c.SetDeadline(time.Time{})
	}
	if failure, ok := err.(*net.OpError); ok && failure.Timeout() { //nolint:errorlint // only the connection's own errors are respelled
		return c.opError("dial", dialCause(failure.Err))
	}
	return err
}

func withServerName(cfg *tls.Config, address string) *tls.Config {
	if cfg == nil {
		cfg = new(tls.Config)
	}
	host, _, err := net.SplitHostPort(address)
	if cfg.ServerName != "" || err != nil {
		return cfg
	}
	cfg = cfg.Clone()
	cfg.ServerName = host
	return cfg
}
