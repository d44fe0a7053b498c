package netshim

import (
	"cmp"
	"math"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

// These are the same defaults as package net's.
const (
	defaultKeepAlivePeriod = 15 * time.Second
	defaultKeepAliveCount  = 9
)

// keepAliveConfig merges the two keep-alive fields of a Dialer or ListenConfig.
func keepAliveConfig(idle time.Duration, config net.KeepAliveConfig) net.KeepAliveConfig {
	if config.Enable {
		return config
	}
	return net.KeepAliveConfig{Enable: idle >= 0, Idle: idle}
}

// SetKeepAlive says whether the system probes an idle connection.
func (c *TCPConn) SetKeepAlive(on bool) error { return c.setFlag(transport.KeepAlive, on) }

// SetKeepAlivePeriod sets how long the connection idles before the first probe, rounded up to
// seconds. Zero means 15 s, and a negative value changes nothing.
func (c *TCPConn) SetKeepAlivePeriod(d time.Duration) error {
	return c.setPeriod(transport.KeepAliveIdle, d)
}

// SetKeepAliveConfig sets all the keep-alive options. A zero field means the default (15 s idle,
// 15 s apart, 9 probes), and a negative one changes nothing.
func (c *TCPConn) SetKeepAliveConfig(config net.KeepAliveConfig) error {
	if err := c.SetKeepAlive(config.Enable); err != nil {
		return err
	}
	if err := c.setPeriod(transport.KeepAliveIdle, config.Idle); err != nil {
		return err
	}
	if err := c.setPeriod(transport.KeepAliveInterval, config.Interval); err != nil {
		return err
	}
	if config.Count < 0 {
		return nil
	}
	return c.set(transport.KeepAliveCount, cmp.Or(config.Count, defaultKeepAliveCount))
}

func (c *TCPConn) setPeriod(option transport.Option, d time.Duration) error {
	if d < 0 {
		return nil
	}
	seconds := (cmp.Or(d, defaultKeepAlivePeriod)-1)/time.Second + 1
	return c.set(option, int(min(seconds, math.MaxInt32)))
}
