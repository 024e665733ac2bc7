package testenv

import (
	"runtime"
	"testing"
)

// Allocated returns how many bytes work allocates. The test must not be parallel.
func Allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// InProportion fails the test if a parser allocates far more than the size of its input.
func InProportion(t testing.TB, size int, parse func()) {
	t.Helper()
	const perByte, fixed = 400, 4 << 20
	if got := Allocated(parse); got > perByte*size+fixed {
		t.Fatalf("%d bytes of input made it allocate %d", size, got)
	}
}

// Linear fails the test if ten times the input allocates more than sixteen times the memory. The margin allows
// for slices that grow in steps. prepare makes an input of size n, and returns the work to measure.
func Linear(t testing.TB, n int, prepare func(n int) func()) {
	t.Helper()
	small, large := Allocated(prepare(n)), Allocated(prepare(10*n))
	if ratio := float64(large) / float64(small); ratio > 16 {
		t.Errorf("a size of %d allocates %d bytes, and ten times that %.1f times as many", n, small, ratio)
	}
}
