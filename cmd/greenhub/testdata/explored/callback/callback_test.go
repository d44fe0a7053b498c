package callback

import "testing"

func TestCalledBack(t *testing.T) {
	if !isCalledBack() {
		t.Error("C has not called back")
	}
}
