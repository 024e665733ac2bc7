package repair_test

import (
	"testing"

	"github.com/zeoffload/zeoffload/internal/prepare"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// The CPU device's conformance tests check the numbers that a repaired query gives.
func TestAnImageQueryGetsItsOffsetOnlyOnce(t *testing.T) {
	repaired := func(code []byte) []byte {
		changed, err := prepare.Edit(code, repair.ImageQueries)
		testenv.Check(t, err)
		return changed
	}
	once := repaired(testenv.Fixture(t, "textures/plane.llvm.O0.spv"))
	if once == nil {
		t.Fatal("LLVM's query was not repaired")
	}
	if repaired(once) != nil || repaired(testenv.Fixture(t, "textures/plane.khronos.O0.spv")) != nil {
		t.Error("a query that has its offset was given another")
	}
}
