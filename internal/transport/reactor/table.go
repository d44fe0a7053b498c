package reactor

import "github.com/greenhub/greenhub/poller"

const slotsPerPage = 64

// table finds a token's Handler. A token has a serial number in its upper half and the descriptor in
// its lower half, so an event fetched for a closed descriptor cannot reach the next one to have
// its number. Empty pages are dropped, which gives a burst's memory back.
type table struct {
	pages  []*page // They are in the order of descriptors.
	spare  *page   // It saves an allocation for each connection that comes and goes alone.
	serial uint32
	len    int
}

type page struct {
	handlers [slotsPerPage]Handler
	serials  [slotsPerPage]uint32
	used     int
}

func descriptor(token poller.Token) int { return int(uint32(token)) }

func (t *table) newToken(fd int) poller.Token {
	t.serial++
	return poller.Token(t.serial)<<32 | poller.Token(fd)
}

func (t *table) get(token poller.Token) Handler {
	fd := descriptor(token)
	i := fd / slotsPerPage
	if i >= len(t.pages) {
		return nil
	}
	p := t.pages[i]
	slot := fd % slotsPerPage
	if p == nil || p.serials[slot] != uint32(token>>32) {
		return nil
	}
	return p.handlers[slot]
}

func (t *table) set(token poller.Token, h Handler) {
	i := descriptor(token) / slotsPerPage
	slot := descriptor(token) % slotsPerPage
	for len(t.pages) <= i {
		t.pages = append(t.pages, nil)
	}
	if t.pages[i] == nil {
		t.pages[i] = t.spare
		t.spare = nil
		if t.pages[i] == nil {
			t.pages[i] = new(page)
		}
	}
	p := t.pages[i]
	if p.handlers[slot] == nil { // A slot is in use only if its descriptor was closed behind our back.
		p.used++
		t.len++
	}
	p.handlers[slot] = h
	p.serials[slot] = uint32(token >> 32)
}

// delete reports whether token was there.
func (t *table) delete(token poller.Token) bool {
	if t.get(token) == nil {
		return false
	}
	i := descriptor(token) / slotsPerPage
	p := t.pages[i]
	p.handlers[descriptor(token)%slotsPerPage] = nil
	t.len--
	p.used--
	if p.used == 0 {
		t.pages[i] = nil
		t.spare = p
	}
	return true
}
