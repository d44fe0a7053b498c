package main

import (
	"container/list"
	"time"

	"github.com/greenhub/greenhub/timeshim"
)

// A store is the data that all clients share. Only the greenlets of one hub
// touch it and none of its methods blocks, so it needs no lock.
type store struct {
	entries map[string]*entry
	blocked map[string]*list.List // of *popper, longest wait first; never empty
}

// An entry is a string, or a list if it has items.
type entry struct {
	key     string
	value   []byte
	items   [][]byte        // the head of the list comes last
	expiry  *timeshim.Timer // nil if the entry lives for ever
	expires time.Time       // meaningful only with an expiry
}

func (e *entry) isList() bool { return len(e.items) > 0 }

func (e *entry) stopExpiry() {
	if e.expiry != nil {
		e.expiry.Stop()
		e.expiry = nil
	}
}

func newStore() *store {
	return &store{entries: map[string]*entry{}, blocked: map[string]*list.List{}}
}

// lookup returns the entry for key, or nil. It checks the time itself, because
// an expiry that is due may still be waiting for its turn to run.
func (s *store) lookup(key []byte) *entry {
	e := s.entries[string(key)]
	if e != nil && e.expiry != nil && !timeshim.Now().Before(e.expires) {
		s.remove(e)
		return nil
	}
	return e
}

// set replaces whatever key holds, and keeps value. A lifetime of zero means
// for ever.
func (s *store) set(key, value []byte, lifetime time.Duration) *entry {
	e := s.entries[string(key)]
	if e == nil {
		e = &entry{key: string(key)}
		s.entries[e.key] = e
	}
	e.stopExpiry()
	e.value = value
	e.items = nil
	if lifetime > 0 {
		e.expires = timeshim.Now().Add(lifetime)
		// Through lookup, since the key may be set again after the timer has
		// fired and before this function runs.
		e.expiry = timeshim.AfterFunc(lifetime, func() { s.lookup([]byte(e.key)) })
	}
	return e
}

func (s *store) remove(e *entry) {
	e.stopExpiry()
	delete(s.entries, e.key)
}

// pop takes the head of a list. A list ends with its last item.
func (s *store) pop(e *entry) []byte {
	head := len(e.items) - 1
	item := e.items[head]
	e.items[head] = nil
	e.items = e.items[:head]
	if head == 0 {
		s.remove(e)
	}
	return item
}
