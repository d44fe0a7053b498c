// Package patched tests the patched runtime. Under the go command its driver
// builds the greenhub command, and runs the other tests through that.
//
// They run on both patches. The tag basepatch leaves out those that import package sim,
// so that the command gives the rest the patch that a service gets.
package patched
