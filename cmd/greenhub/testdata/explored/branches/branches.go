// Package branches has two blocks, of which a run takes one.
package branches

import "math/rand/v2"

func Toss() string {
	if rand.N(2) == 0 {
		return "heads"
	}
	return "tails"
}
