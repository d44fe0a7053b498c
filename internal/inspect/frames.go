package inspect

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

// A report points to the user's code. So each frame of a stack is put down to the library,
// to its platform, or else to the user.

var modulePath = strings.TrimSuffix(reflect.TypeFor[Inspector]().PkgPath(), "internal/inspect")

// publicPackages and the packages under internal make up the library. A test holds the list to the tree.
var publicPackages = []string{
	"cluster", "greenlet", "hub", "hub/hubdebug", "hub/hubtest", "monkey", "monkey/all",
	"monkey/required", "netshim", "netshim/server", "osshim", "poller", "sim", "syncshim", "timeshim",
}

// IsLibrary reports whether f is in one of the library's packages.
func IsLibrary(f traceback.Frame) bool {
	name, inModule := strings.CutPrefix(f.Function, modulePath)
	if !inModule {
		return false
	}
	pkg, _, _ := strings.Cut(name, ".")
	return strings.HasPrefix(pkg, "internal/") || slices.Contains(publicPackages, pkg)
}

// isPlatform reports whether f is in Go's library, or in a module that this one is built on.
func isPlatform(f traceback.Frame) bool {
	inSys := strings.HasPrefix(f.Function, "golang.org/x/sys/")
	inGoid := strings.HasPrefix(f.Function, "github.com/petermattis/goid.")
	return f.Standard() || inSys || inGoid
}

// isUsers reports whether f is outside both the library and its platform.
func isUsers(f traceback.Frame) bool { return !IsLibrary(f) && !isPlatform(f) }

// usersLocation returns the file:line of the innermost of frames that is the user's, if any.
func usersLocation(frames []traceback.Frame) string {
	if i := slices.IndexFunc(frames, isUsers); i >= 0 {
		return frames[i].Location
	}
	return ""
}

// locate returns where the function at pc begins, if it is the user's.
func locate(pc uintptr) string {
	fn := runtime.FuncForPC(pc)
	if fn == nil {
		return ""
	}
	file, line := fn.FileLine(pc)
	f := traceback.Frame{Function: fn.Name(), Location: fmt.Sprintf("%s:%d", file, line)}
	if isUsers(f) {
		return f.Location
	}
	return ""
}
