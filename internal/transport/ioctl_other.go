//go:build unix && !linux

package transport

// inputQueueSize is FIONREAD, which x/sys lacks here.
const inputQueueSize = 0x4004667f
