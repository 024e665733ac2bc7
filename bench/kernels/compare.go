package main

import (
	"encoding/binary"
	"fmt"
	"math"
)

// differ allows floats the error that OpenCL's bounds, contraction and the
// order of a sum can bring, measured against the largest value.
func (r result) differ(got, want []byte) error {
	size, tolerance := map[result]int{exact: 1, floats: 4, doubles: 8}[r], map[result]float64{floats: 1e-5, doubles: 1e-13}[r]
	at := func(data []byte, i int) float64 {
		switch r {
		case floats:
			return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[i:])))
		case doubles:
			return math.Float64frombits(binary.LittleEndian.Uint64(data[i:]))
		}
		return float64(data[i])
	}
	largest := 0.0
	for i := 0; i < len(want); i += size {
		largest = max(largest, math.Abs(at(want, i)))
	}
	if largest == 0 {
		return fmt.Errorf("all %d bytes are zero", len(want))
	}
	for i := 0; i < len(want); i += size {
		if g, w := at(got, i), at(want, i); !(math.Abs(g-w) <= tolerance*largest) {
			return fmt.Errorf("at byte %d: got %v, want %v", i, g, w)
		}
	}
	return nil
}
