package runtime

import (
	"internal/stringslite"
	"unsafe"
)

// greenInitHub initialises monkey/all, and what it needs, before any other package.
// The rest are then initialised by a greenlet, and their goroutines are greenlets.
func greenInitHub(tasks []*initTask) { greenInitFirst(tasks, greenAllPackage, nil) }

// greenInitFirst initialises the package with the given path, after those of greenFirstPackages and
// needed that precede it. It reports whether that is among tasks.
func greenInitFirst(tasks []*initTask, path string, needed []string) bool {
	for i, wanted := range tasks {
		if wanted.greenPackage() != path {
			continue
		}
		for _, t := range tasks[:i] {
			if earlier := t.greenPackage(); greenIsUnder(earlier, greenFirstPackages) || greenIsUnder(earlier, needed) {
				doInit1(t)
			}
		}
		doInit1(wanted)
		return true
	}
	return false
}

// greenPackage returns the path of t's package.
func (t *initTask) greenPackage() string {
	if t.nfns == 0 {
		return ""
	}
	first := *(*uintptr)(add(unsafe.Pointer(t), unsafe.Sizeof(*t)))
	return funcpkgpath(findfunc(first))
}

func greenIsUnder(path string, folders []string) bool {
	for _, folder := range folders {
		if rest, ok := stringslite.CutPrefix(path, folder); ok && (rest == "" || rest[0] == '/') {
			return true
		}
	}
	return false
}
