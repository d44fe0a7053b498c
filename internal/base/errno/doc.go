// Package errno has the socket errors whose numbers differ on Windows, where package syscall's
// constants of the same names are inventions that no call returns.
package errno
