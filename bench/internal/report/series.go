package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A Series holds one value for each round.
type Series []float64

// Over divides round by round. A machine's speed drifts, so samples taken
// together compare better than medians do. A round in which base is zero or
// missing has no ratio, and is left out.
func (s Series) Over(base Series) Series {
	var ratios Series
	for i := range min(len(s), len(base)) {
		if base[i] != 0 {
			ratios = append(ratios, s[i]/base[i])
		}
	}
	return ratios
}

// Median is NaN for an empty series.
func (s Series) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// String gives "median (min..max)", or a dash for an empty series.
func (s Series) String() string {
	if len(s) == 0 {
		return "-"
	}
	return fmt.Sprintf("%s (%s..%s)", Rounded(s.Median()), Rounded(slices.Min(s)), Rounded(slices.Max(s)))
}

// Rounded formats a value, without the decimals that a large one does not need.
func Rounded(value float64) string {
	decimals := 0
	switch size := math.Abs(value); {
	case size < 10:
		decimals = 2
	case size < 100:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
