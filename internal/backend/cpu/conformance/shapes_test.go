package conformance

import (
	"fmt"
	"os"
	"testing"

	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// mirrors has two kernels in which each work-item takes the global id along x of its opposite in the group,
// through work-group memory. The second adds a variable of the module, in which the kernel "count" counts its work-items.
func mirrors() []byte {
	a := &assembly{}
	a.declare("%word = OpTypePointer CrossWorkgroup %i32\n%counted = OpVariable %word CrossWorkgroup %zero")
	a.kernel("count", func(params) { a.op("AtomicIAdd", "i32", "%counted %one %zero %one") })
	for _, name := range []string{"mirror", "mirror_and_count"} {
		a.kernel(name, func(p params) {
			width := a.builtin("WorkgroupSize", 0)
			items := a.op("IMul", "i64", width, a.builtin("WorkgroupSize", 1))
			own := a.op("IAdd", "i64", a.op("IMul", "i64", a.builtin("LocalInvocationId", 1), width), a.builtin("LocalInvocationId", 0))
			a.do("OpStore", a.at(p.scratch, "i32", own), a.op("UConvert", "i32", a.builtin("GlobalInvocationId", 0)))
			a.do("OpControlBarrier %two %two", a.constant("i32", 0x110))
			value := a.op("Load", "i32", a.at(p.scratch, "i32", a.op("ISub", "i64", a.plus(items, -1), own)))
			if name == "mirror_and_count" {
				value = a.op("IAdd", "i32", value, a.op("Load", "i32", "%counted"))
			}
			a.do("OpStore", a.at(p.out, "i32", a.op("IAdd", "i64", a.op("IMul", "i64", a.builtin("WorkgroupId", 0), items), own)), value)
		})
	}
	return a.bytes()
}

func launchMirror(t *testing.T, program runner.Program, kernel string, groups, width, height int) []uint32 {
	t.Helper()
	args := []runner.Arg{{Buffer: make([]byte, 4*groups*width*height)}, {Buffer: make([]byte, 4)}, {Value: bytesOf[uint32](0)}, {Local: 4 * width * height}}
	got, err := runner.Once(program, runner.Job{Kernel: kernel, Groups: [3]int{groups, 1, 1}, GroupSize: [3]int{width, height, 1}, Args: args})
	testenv.Check(t, err)
	return wordsOf(got)
}

func expectMirrored(t *testing.T, got []uint32, width, height, added int) {
	t.Helper()
	for i, word := range got {
		if want := i/(width*height)*width + width - 1 - i%width + added; int(word) != want {
			t.Fatalf("in groups of %d by %d, element %d is %d; want %d", width, height, i, word, want)
		}
	}
}

// Each build leaves a folder in the dump.
func TestALargeLaunchOfNarrowGroupsHasItsKernelBuiltAgain(t *testing.T) {
	dump := t.TempDir()
	t.Setenv(settings.DumpDir, dump)
	program := bit128.build(t, mirrors())
	launchMirror(t, program, "count", 5, 1, 1)
	for _, c := range []struct {
		about, kernel                string
		groups, width, height, added int
		builds                       int // so far
	}{
		{"a small launch", "mirror", 3, 2, 16, 0, 1},
		{"wide rows", "mirror", 256, 16, 2, 0, 1},
		{"a large launch", "mirror", 256, 2, 16, 0, 2},
		{"the same shape", "mirror", 3, 2, 16, 0, 2},
		{"another shape", "mirror", 1024, 1, 7, 0, 3},
		{"a kernel that uses a variable", "mirror_and_count", 256, 2, 16, 5, 3},
	} {
		expectMirrored(t, launchMirror(t, program, c.kernel, c.groups, c.width, c.height), c.width, c.height, c.added)
		folders, err := os.ReadDir(dump)
		testenv.Check(t, err)
		if len(folders) != c.builds {
			t.Errorf("after %s there have been %d builds; want %d", c.about, len(folders), c.builds)
		}
	}
}

func TestNarrowGroupsRunIfTheCompilerHasGone(t *testing.T) {
	program := widest.build(t, mirrors())
	t.Setenv(settings.CC, "/nonexistent")
	expectMirrored(t, launchMirror(t, program, "mirror", 512, 2, 5), 2, 5, 0)
}

// One launch builds the shape, and the others meanwhile run the first build.
func TestLaunchesOfOneShapeMayRace(t *testing.T) {
	program := widest.build(t, mirrors())
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			expectMirrored(t, launchMirror(t, program, "mirror", 512, 2, 6), 2, 6, 0)
		})
	}
}
