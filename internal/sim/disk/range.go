package disk

import "math"

// Range is the bytes of a file from Start up to End.
type Range struct{ Start, End int64 }

// Whole is all that a file has or may ever have.
var Whole = Range{0, math.MaxInt64}

func span(offset int64, length int) Range { return Range{offset, offset + int64(length)} }

func (r Range) contains(offset int64) bool { return r.Start <= offset && offset < r.End }

func (r Range) overlaps(other Range) bool { return r.Start < other.End && other.Start < r.End }

// widen returns the whole units of a file that r touches.
func (r Range) widen(unit int64) Range {
	end := min(r.End, maxSize) + unit - 1
	return Range{r.Start - r.Start%unit, end - end%unit}
}
