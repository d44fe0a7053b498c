// Package gevent holds only tests. They replay programs recorded on gevent
// through greenhub's public API, and keep docs/contributing/gevent-traces.md true.
package gevent
