package runtime

// greenTree is a map from words, for code that holds a lock of the runtime's. The bits of
// a key's hash choose its path, so the tree stays shallow with no rebalancing. A value
// never moves.
type greenTree[V any] struct {
	root  *greenNode[V]
	spare *greenNode[V] // so that a key that comes and goes allocates once
}

type greenNode[V any] struct {
	key      uintptr
	children [2]*greenNode[V]
	value    V
}

// greenHash spreads keys, even consecutive ones, over its high bits.
func greenHash(key uintptr) uint64 { return uint64(key) * 0x9e3779b97f4a7c15 }

// link returns the pointer to key's node, which is nil if there is none.
func (t *greenTree[V]) link(key uintptr) **greenNode[V] {
	link := &t.root
	path := greenHash(key) << greenBucketBits // the keys of one bucket agree in the bits before
	for *link != nil && (*link).key != key {
		link = &(*link).children[path>>63]
		path <<= 1
	}
	return link
}

// find returns key's value, or nil.
func (t *greenTree[V]) find(key uintptr) *V {
	if node := *t.link(key); node != nil {
		return &node.value
	}
	return nil
}

// obtain returns key's value, which is zero if it is new.
func (t *greenTree[V]) obtain(key uintptr) *V {
	link := t.link(key)
	if *link == nil {
		node := t.spare
		t.spare = nil
		if node == nil {
			node = new(greenNode[V])
		}
		node.key = key
		*link = node
	}
	return &(*link).value
}

// remove deletes key, which must be there.
func (t *greenTree[V]) remove(key uintptr) { t.unlink(t.link(key)) }

// unlink deletes a node. Any leaf below it shares its path, and so can take its place.
func (t *greenTree[V]) unlink(link **greenNode[V]) {
	node := *link
	leafLink := link
	for {
		children := &(*leafLink).children
		if children[0] != nil {
			leafLink = &children[0]
		} else if children[1] != nil {
			leafLink = &children[1]
		} else {
			break
		}
	}
	leaf := *leafLink
	*leafLink = nil
	if leaf != node {
		leaf.children = node.children
		*link = leaf
	}
	*node = greenNode[V]{}
	t.spare = node
}

// retain deletes the keys that keep refuses.
func (t *greenTree[V]) retain(keep func(key uintptr, value *V) bool) { t.retainAt(&t.root, keep) }

func (t *greenTree[V]) retainAt(link **greenNode[V], keep func(uintptr, *V) bool) {
	node := *link
	if node == nil {
		return
	}
	t.retainAt(&node.children[0], keep)
	t.retainAt(&node.children[1], keep)
	if !keep(node.key, &node.value) {
		t.unlink(link)
	}
}

// contains reports whether some key matches.
func (t *greenTree[V]) contains(match func(key uintptr) bool) bool { return t.root.contains(match) }

func (n *greenNode[V]) contains(match func(key uintptr) bool) bool {
	if n == nil {
		return false
	}
	return match(n.key) || n.children[0].contains(match) || n.children[1].contains(match)
}
