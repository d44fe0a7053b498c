package overlay

// edit is one change to one declaration of the standard library. No edit adds a
// line, so tracebacks keep Go's own line numbers. Code that says "runtime." gets the
// import that it needs, or loses the prefix inside that package.
//
// Edits apply in order. So of two prepends to a function the later comes first in it,
// and of two finishes or added fields the later comes last.
type edit struct {
	file string // under GOROOT/src
	decl string // a function, Type.method, a constant, a struct type or Type.field
	how  change
	code string
}

type change int

const (
	prepend  change = iota // put code at the start of the function
	finish                 // put code at its end
	wrap                   // add "Unpatched" to the function's name; a file in _std takes the old one
	addField               // put code at the end of the struct, where it moves no other field
	retype                 // make code the field's type
	redefine               // make code the constant's value
	redirect               // code is "old -> new": the function's calls of old become calls of new
)

const (
	hidden       = "runtime.GreenHide(); defer runtime.GreenReveal()"
	withoutBaton = "defer runtime.GreenAcquire(runtime.GreenRelease())"
)
