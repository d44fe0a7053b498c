package runtime

import (
	"internal/stringslite"
	"unsafe"
)

// greenInitHub initialises monkey/all, and what it needs, before any other package.
// The rest are then initialised by a greenlet, and their goroutines are greenlets.
func greenInitHub(tasks []*initTask) {
	for i, all := range tasks {
		if all.greenPackage() != greenAllPackage {
			continue
		}
		for _, t := range tasks[:i] {
			if greenComesFirst(t.greenPackage()) {
				doInit1(t)
			}
		}
		doInit1(all)
	}
}

// greenPackage returns the path of t's package.
func (t *initTask) greenPackage() string {
	if t.nfns == 0 {
		return ""
	}
	first := *(*uintptr)(add(unsafe.Pointer(t), unsafe.Sizeof(*t)))
	return funcpkgpath(findfunc(first))
}

func greenComesFirst(path string) bool {
	for _, first := range greenFirstPackages {
		if rest, ok := stringslite.CutPrefix(path, first); ok && (rest == "" || rest[0] == '/') {
			return true
		}
	}
	return false
}
