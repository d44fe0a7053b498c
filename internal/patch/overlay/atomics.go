package overlay

import (
	"fmt"
	"strings"
)

// In the simulation's patch each function of sync/atomic has a body in Go, with a point. It gets another
// symbol, since the assembly and the runtime define the old one. The compiler knows these functions by
// name, and calls that body only under -race, or with intrinsics turned off, as greenhub explore has them.

// An atomicFunction is one such as AddInt32.
type atomicFunction struct{ operation, operand string }

func (f atomicFunction) String() string { return f.operation + f.operand }

var (
	atomicIntegers    = []string{"Int32", "Int64", "Uint32", "Uint64", "Uintptr"}
	atomicOperations  = []string{"Load", "Store", "Swap", "CompareAndSwap"}
	integerOperations = []string{"Load", "Store", "Swap", "CompareAndSwap", "Add", "And", "Or"}
)

func atomicFunctions() (all []atomicFunction) {
	for _, operation := range atomicOperations {
		all = append(all, atomicFunction{operation, "Pointer"})
	}
	for _, operand := range atomicIntegers {
		for _, operation := range integerOperations {
			all = append(all, atomicFunction{operation, operand})
		}
	}
	return all
}

// atomicEdits free the functions' names. The methods of the package's types have points of their own,
// and go on calling the functions directly.
func atomicEdits() (edits []edit) {
	callDirectly := func(file, method string, f atomicFunction) {
		edits = append(edits, edit{"sync/atomic/" + file, method, redirect, fmt.Sprintf("%s -> %[1]sUnpatched", f)})
	}
	for _, f := range atomicFunctions() {
		files := []string{"doc.go"}
		if strings.HasSuffix(f.operand, "64") {
			files = []string{"doc_32.go", "doc_64.go"}
		}
		for _, file := range files {
			edits = append(edits, edit{"sync/atomic/" + file, f.String(), wrap, ""})
		}
		receiver := strings.Replace(f.operand, "Pointer", "Pointer[T]", 1)
		callDirectly("type.go", receiver+"."+f.operation, f)
	}
	for _, operation := range atomicOperations {
		callDirectly("type.go", "Bool."+operation, atomicFunction{operation, "Uint32"})
		callDirectly("value.go", "Value."+operation, atomicFunction{"Load", "Pointer"})
		if operation != "Load" {
			callDirectly("value.go", "Value."+operation, atomicFunction{"Store", "Pointer"})
			callDirectly("value.go", "Value."+operation, atomicFunction{"CompareAndSwap", "Pointer"})
		}
	}
	callDirectly("value.go", "Value.Swap", atomicFunction{"Swap", "Pointer"})
	// This intrinsic's body only panics, and it is inlined into packages that are built without intrinsics.
	return append(edits, edit{"crypto/internal/constanttime/constant_time.go", "boolToUint8", prepend, "if b { return 1 }; return 0"})
}

// atomicsSource returns the file that declares the functions anew.
func atomicsSource() []byte {
	const declarations = `
//go:linkname %[1]sUnpatched sync/atomic.%[1]s

//go:linkname %[1]s sync/atomic.green%[1]s
func %[1]s%[2]s {
	greenBefore(addr)
	%[3]s
}
`
	source := []byte("package atomic\n\nimport \"unsafe\"\n")
	for _, f := range atomicFunctions() {
		signature, call := f.forwarding()
		source = fmt.Appendf(source, declarations, f, signature, call)
	}
	return source
}

// forwarding returns f's signature, and the statement that passes its arguments on.
func (f atomicFunction) forwarding() (signature, call string) {
	switch f.operation {
	case "Load":
		signature, call = "(addr *T) T", "return F(addr)"
	case "Store":
		signature, call = "(addr *T, value T)", "F(addr, value)"
	case "CompareAndSwap":
		signature, call = "(addr *T, old, value T) bool", "return F(addr, old, value)"
	default:
		signature, call = "(addr *T, value T) T", "return F(addr, value)"
	}
	operand := strings.Replace(strings.ToLower(f.operand), "pointer", "unsafe.Pointer", 1)
	return strings.ReplaceAll(signature, "T", operand), strings.ReplaceAll(call, "F", f.String()+"Unpatched")
}
