package runtime

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/native"
)

// keyOrder gives a map's keys an order that owes nothing to hashes or heap addresses.
type keyOrder struct {
	serials serials
	random  func() uint64
}

// NoteKey is told of a key that has pointers, as it is inserted. typ has the key's type.
func (o *keyOrder) NoteKey(typ any, key unsafe.Pointer) {
	o.number(reflect.NewAt(reflect.TypeOf(typ), key).Elem())
}

func (o *keyOrder) number(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Chan, reflect.UnsafePointer:
		if p := v.UnsafePointer(); o.serials.of(p) == 0 && native.PatchSimulator().InHeap(p) {
			o.serials.add(p)
		}
	case reflect.Interface:
		o.number(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			o.number(v.Field(i))
		}
	case reflect.Array:
		for i := range v.Len() {
			o.number(v.Index(i))
		}
	default:
	}
}

// Order sorts the n keys, and then shuffles them.
func (o *keyOrder) Order(typ any, keys unsafe.Pointer, n int) {
	list := reflect.SliceAt(reflect.TypeOf(typ), keys, n)
	if list.Type().Elem().Kind() == reflect.String { // by far the commonest
		slices.Sort(unsafe.Slice((*string)(keys), n))
	} else {
		sort.Slice(list.Interface(), func(i, j int) bool { return o.compare(list.Index(i), list.Index(j)) < 0 })
	}
	swap := reflect.Swapper(list.Interface())
	for i := 1; i < n; i++ {
		swap(i, int(o.random()%uint64(i+1)))
	}
}

func (o *keyOrder) compare(a, b reflect.Value) (order int) {
	switch a.Kind() {
	case reflect.String:
		return strings.Compare(a.String(), b.String())
	case reflect.Bool:
		return compareBools(a.Bool(), b.Bool())
	case reflect.Float32, reflect.Float64:
		return cmp.Compare(a.Float(), b.Float())
	case reflect.Complex64, reflect.Complex128:
		x := a.Complex()
		y := b.Complex()
		return cmp.Or(cmp.Compare(real(x), real(y)), cmp.Compare(imag(x), imag(y)))
	case reflect.Pointer, reflect.Chan, reflect.UnsafePointer:
		// The address decides only among globals, and keys from before the run.
		bySerial := cmp.Compare(o.serials.of(a.UnsafePointer()), o.serials.of(b.UnsafePointer()))
		return cmp.Or(bySerial, cmp.Compare(a.Pointer(), b.Pointer()))
	case reflect.Interface:
		return o.compareDynamic(a.Elem(), b.Elem())
	case reflect.Struct:
		for i := 0; order == 0 && i < a.NumField(); i++ {
			order = o.compare(a.Field(i), b.Field(i))
		}
	case reflect.Array:
		for i := 0; order == 0 && i < a.Len(); i++ {
			order = o.compare(a.Index(i), b.Index(i))
		}
	default:
		if a.CanInt() {
			return cmp.Compare(a.Int(), b.Int())
		}
		return cmp.Compare(a.Uint(), b.Uint())
	}
	return order
}

func (o *keyOrder) compareDynamic(a, b reflect.Value) int {
	switch {
	case !a.IsValid() || !b.IsValid():
		return compareBools(a.IsValid(), b.IsValid())
	case a.Type() == b.Type():
		return o.compare(a, b)
	}
	byName := strings.Compare(a.Type().String(), b.Type().String())
	return cmp.Or(byName, o.compare(reflect.ValueOf(a.Type()), reflect.ValueOf(b.Type())))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
