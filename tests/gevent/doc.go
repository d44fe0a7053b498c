// Package gevent holds only tests. They replay programs recorded on gevent
// through greenhub's public API, and keep docs/porting.md true.
package gevent
