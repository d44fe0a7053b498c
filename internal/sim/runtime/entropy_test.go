package runtime

import "testing"

func TestOnlyAModuleWithItsOwnEntropyIsRefused(t *testing.T) {
	for _, c := range []struct {
		module            string
		fipsMode, refused bool
	}{
		{"latest", true, false},
		{"v1.0.0", true, false},
		{"v1.26.0", false, false},
		{"v1.26.0", true, true},
		{"v1.99.0", true, true},
	} {
		if err := checkEntropy(c.module, c.fipsMode); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
