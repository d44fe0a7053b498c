package disk

import (
	"cmp"
	"slices"
)

// backlog holds the writes to a file that a sync of other pages has passed over. Their sizes are on the
// disk, and only their data is not. They are kept by page, so that the next such sync need not visit them.
type backlog struct {
	pages map[int64][]dataChange
	count int
}

func (b *backlog) add(w dataChange) {
	if b.pages == nil {
		b.pages = map[int64][]dataChange{}
	}
	page := w.page()
	b.pages[page] = append(b.pages[page], w)
	b.count++
}

// take removes the writes to the pages that r touches, and returns them in no order.
func (b *backlog) take(r Range) (taken []dataChange) {
	takePage := func(page int64) {
		taken = append(taken, b.pages[page]...)
		delete(b.pages, page)
	}
	// Visit the range or the map, whichever is smaller.
	r = r.widen(pageSize)
	if (r.End-r.Start)/pageSize > int64(len(b.pages)) {
		for page := range b.pages {
			if r.contains(page * pageSize) {
				takePage(page)
			}
		}
	} else {
		for at := r.Start; at < r.End; at += pageSize {
			takePage(at / pageSize)
		}
	}
	b.count -= len(taken)
	if b.count == 0 {
		b.pages = nil
	}
	return taken
}

// unsynced returns how many changes to the content of n a crash could lose.
func (n *inode) unsynced() int { return len(n.writes) + n.backlog.count }

// recall moves the backlog of a range into n.writes. It must precede a look at the writes to that range.
func (n *inode) recall(r Range) {
	taken := n.backlog.take(r)
	if len(taken) == 0 {
		return
	}
	for _, w := range taken {
		w.size = n.syncedData.size
		w.resizes = false
		n.writes = append(n.writes, w)
	}
	slices.SortFunc(n.writes, func(a, b dataChange) int {
		return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.sector, b.sector))
	})
}
