package h1

const alphanumeric = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

// A byteSet checks the text that every request has, at one load a byte.
type byteSet [256]bool

func newByteSet(members string) *byteSet {
	set := new(byteSet)
	for _, b := range []byte(members) {
		set[b] = true
	}
	return set
}

func (set *byteSet) hasAll(text string) bool {
	for _, b := range []byte(text) {
		if !set[b] {
			return false
		}
	}
	return true
}
