package inspect

import (
	"reflect"
	"testing"

	"github.com/petermattis/goid"
)

func TestOurDependenciesAreNotBlamed(t *testing.T) {
	if location := locate(reflect.ValueOf(goid.Get).Pointer()); location != "" {
		t.Errorf("%s counts as the user's code", location)
	}
}
