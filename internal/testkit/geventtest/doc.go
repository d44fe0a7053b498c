// Package geventtest holds only tests. They replay programs recorded on gevent
// through greenhub's public API, and keep docs/porting.md true.
package geventtest
