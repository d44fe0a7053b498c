// Package patched tests the patched runtime. Under the go command its driver
// builds the greenhub command, and runs the other tests through that.
package patched
