package main

import (
	"sync"

	"github.com/greenhub/greenhub/bench/contender/site"
)

// A cache holds receipts by their order's ID.
type cache interface {
	get(id string) (site.Receipt, bool)
	put(site.Receipt)
}

// recent is a cache that drops its oldest receipt to make room.
type recent struct {
	receipts map[string]site.Receipt
	ids      []string // a ring, in order of arrival
	oldest   int
}

func newRecent(size int) *recent {
	return &recent{receipts: map[string]site.Receipt{}, ids: make([]string, size)}
}

func (r *recent) get(id string) (site.Receipt, bool) {
	receipt, ok := r.receipts[id]
	return receipt, ok
}

func (r *recent) put(receipt site.Receipt) {
	delete(r.receipts, r.ids[r.oldest])
	r.receipts[receipt.ID] = receipt
	r.ids[r.oldest] = receipt.ID
	r.oldest = (r.oldest + 1) % len(r.ids)
}

// locked is a cache that threads can share.
type locked struct {
	mu    sync.Mutex
	cache *recent
}

func (l *locked) get(id string) (site.Receipt, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cache.get(id)
}

func (l *locked) put(receipt site.Receipt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cache.put(receipt)
}
