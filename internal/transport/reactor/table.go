package reactor

import "github.com/greenhub/greenhub/poller"

const slotsPerPage = 64

// table finds a token's Handler. A token is a serial number above a descriptor's
// own, so an event fetched for a closed descriptor cannot reach the next one to have
// its number. Empty pages are dropped, which gives a burst's memory back.
type table struct {
	pages  []*page // by descriptor
	spare  *page   // saves an allocation for each connection that comes and goes alone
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
	if i := fd / slotsPerPage; i < len(t.pages) {
		if p := t.pages[i]; p != nil && p.serials[fd%slotsPerPage] == uint32(token>>32) {
			return p.handlers[fd%slotsPerPage]
		}
	}
	return nil
}

func (t *table) set(token poller.Token, h Handler) {
	i, slot := descriptor(token)/slotsPerPage, descriptor(token)%slotsPerPage
	for len(t.pages) <= i {
		t.pages = append(t.pages, nil)
	}
	if t.pages[i] == nil {
		if t.pages[i], t.spare = t.spare, nil; t.pages[i] == nil {
			t.pages[i] = new(page)
		}
	}
	p := t.pages[i]
	if p.handlers[slot] == nil { // or else its descriptor was closed behind our back
		p.used++
		t.len++
	}
	p.handlers[slot], p.serials[slot] = h, uint32(token>>32)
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
	if p.used--; p.used == 0 {
		t.pages[i], t.spare = nil, p
	}
	return true
}
