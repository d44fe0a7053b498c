// Package kernels is a user's package, which knows nothing of greenhub. Each kernel is a small
// program with one bug. The test named Bug has it, and the one named Fixed has the cure.
package kernels

import (
	"os"
	"sync/atomic"
	"testing"
)

const (
	buggy = false
	fixed = true
)

// A settings is loaded in the background, from before the tests begin.
type settings struct {
	port   atomic.Int64
	loaded chan struct{}
}

func loadSettings() *settings {
	s := &settings{loaded: make(chan struct{})}
	go func() {
		s.port.Store(8080)
		close(s.loaded)
	}()
	return s
}

func (s *settings) check(t *testing.T, fixed bool) {
	if fixed {
		<-s.loaded
	}
	if s.port.Load() == 0 {
		t.Error("the settings are not loaded")
	}
}

var fromInit, fromTestMain *settings

func init() { fromInit = loadSettings() }

func TestMain(m *testing.M) {
	fromTestMain = loadSettings()
	os.Exit(m.Run())
}

func TestBugInit(t *testing.T)       { fromInit.check(t, buggy) }
func TestFixedInit(t *testing.T)     { fromInit.check(t, fixed) }
func TestBugTestMain(t *testing.T)   { fromTestMain.check(t, buggy) }
func TestFixedTestMain(t *testing.T) { fromTestMain.check(t, fixed) }
