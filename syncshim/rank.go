package syncshim

import (
	"cmp"
	"math"
	"reflect"
)

// rank stands for a priority of any ordered type, and sorts as it does. With it,
// Queue needs no second type parameter, and a put allocates no interface.
type rank struct {
	number int64
	text   string
}

func rankOf[P cmp.Ordered](priority P) rank {
	switch v := reflect.ValueOf(priority); {
	case v.CanInt():
		return rank{number: v.Int()}
	case v.CanUint():
		return rank{number: int64(v.Uint()) ^ math.MinInt64} // zero becomes the lowest
	case v.CanFloat():
		return rank{number: floatRank(v.Float())}
	default:
		return rank{text: v.String()}
	}
}

// floatRank relies on the bits of a float's magnitude growing with it.
func floatRank(f float64) int64 {
	magnitude := int64(math.Float64bits(math.Abs(f)))
	switch {
	case math.IsNaN(f):
		return math.MinInt64
	case f < 0:
		return -magnitude
	default:
		return magnitude
	}
}

func (r rank) compare(other rank) int {
	if r.number != other.number {
		return cmp.Compare(r.number, other.number)
	}
	return cmp.Compare(r.text, other.text)
}
