// Package kernel answers the Linux system calls of a simulated program, from its
// host's disk and the in-memory network. What it does not know, it refuses.
package kernel
