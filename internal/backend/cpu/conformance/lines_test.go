package conformance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// marked returns the file and the line that a source in testdata/lines marks with a name.
func marked(t *testing.T, file, name string) string {
	t.Helper()
	return fmt.Sprintf("%s:%d", file, testenv.MarkedLine(t, testenv.Path("testdata", "lines", file), name))
}

// faulty launches a kernel as faults.cl says.
func faulty(kernel string) runner.Job {
	return row(kernel, 4, 16, runner.Arg{Buffer: make([]byte, 4*64)}, runner.Arg{Buffer: make([]byte, 8*64)}, runner.Arg{Value: bytesOf[uint32](0)})
}

func expectPlace(t *testing.T, err error, fault, place string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, fault) || !strings.HasSuffix(text, "\n  at "+place) {
		t.Errorf("want %q at %s; got: %v", fault, place, err)
	}
}

const badAccess = "invalid memory access"

func TestFaultsGiveTheirLine(t *testing.T) {
	faults := map[string]string{
		"store": badAccess, "load": badAccess, "gather": badAccess, "scatter": badAccess, "lifted": badAccess, "atomic": badAccess,
		"after_barrier": badAccess, "callee": badAccess, "copy": badAccess, "print": "bad string",
		"division": "division by zero", "unreachable": "unreachable", "recursion": "stack overflow", "large": "stack overflow",
	}
	for _, level := range []string{"O0", "O2"} {
		for _, m := range []mode{widest, scalar, plain} {
			t.Run(level+"/"+string(m), func(t *testing.T) {
				p := m.build(t, testenv.Fixture(t, "lines/faults."+level+".spv"))
				if m == widest && strings.Contains(p.Log(), `"gather" runs one work-item`) {
					t.Errorf("the kernels are not vectorized:\n%s", p.Log())
				}
				for kernel, fault := range faults {
					_, err := runner.Once(p, faulty(kernel))
					expectPlace(t, err, fault, marked(t, "faults.cl", kernel))
				}
				_, err := runner.Once(p, faulty("overwritten")) // the walk of its stack must not end the process
				expectError(t, err, badAccess)
			})
		}
	}
}

// pointers is how many the kernel of merged.cl has.
const pointers = 12

// withBadPointer launches that kernel.
func withBadPointer(bad int) runner.Job {
	offsets := make([]uint64, pointers)
	buffer := runner.Arg{Buffer: make([]byte, 4*64)}
	offsets[bad] = 1 << 58
	return row("merged", 1, 64, buffer, buffer, runner.Arg{Buffer: bytesOf(offsets...)}, runner.Arg{Value: bytesOf[uint32](0)})
}

func TestAFaultNeverGetsOnlyAnotherLine(t *testing.T) {
	for _, level := range []string{"O0", "O2"} {
		for _, m := range []mode{widest, bit128, scalar} {
			t.Run(level+"/"+string(m), func(t *testing.T) {
				p := m.build(t, testenv.Fixture(t, "lines/merged."+level+".spv"))
				told := 0
				for bad := range pointers {
					_, err := runner.Once(p, withBadPointer(bad))
					expectError(t, err, badAccess)
					_, places, found := strings.Cut(fmt.Sprint(err), "\n  at ")
					if want := marked(t, "merged.cl", strconv.Itoa(bad)); slices.Contains(strings.Split(places, " or "), want) {
						told++
					} else if found {
						t.Errorf("the fault is at %s, not at %s", want, places)
					}
				}
				if merged := 2; told < pointers-merged { // LLVM makes one store of the last two
					t.Errorf("only %d of %d faults have a line", told, pointers)
				}
			})
		}
	}
}

func loadOnCPU(t *testing.T, data []byte) (*plugin.Device, *plugin.Program) {
	t.Helper()
	p, err := plugin.Open()
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, p.Close()) })
	d, err := p.Device(plugin.CPU)
	testenv.Check(t, err)
	images, err := image.Parse(data)
	testenv.Check(t, err)
	program, err := d.Load(images[0])
	testenv.Check(t, err)
	return d, program
}

func TestLinesAreKeptInTheCacheAndInANativeBinary(t *testing.T) {
	code := testenv.Fixture(t, "lines/faults.O2.spv")
	loadOnCPU(t, code)
	d, cached := loadOnCPU(t, code)
	if !strings.Contains(cached.BuildLog(), "loaded from the cache") {
		t.Errorf("the second load was not from the cache:\n%s", cached.BuildLog())
	}
	_, err := runner.Once(runner.Loaded(d, cached), faulty("load"))
	expectPlace(t, err, badAccess, marked(t, "faults.cl", "load"))

	native, err := cached.NativeBinary()
	testenv.Check(t, err)
	t.Setenv(settings.CC, "no-such-compiler")
	_, err = runner.Once(runner.Loaded(loadOnCPU(t, native)), faulty("copy"))
	expectPlace(t, err, badAccess, marked(t, "faults.cl", "copy"))
}

func TestAKernelThatIsStoppedGivesItsLine(t *testing.T) {
	d, program := loadOnCPU(t, testenv.Fixture(t, "lines/faults.O2.spv"))
	kernel, err := program.Kernel("forever")
	testenv.Check(t, err)
	flag, err := device.Upload(d, device.DeviceMemory, []uint32{0})
	testenv.Check(t, err)
	queue, err := d.NewQueue()
	testenv.Check(t, err)
	one := device.Dim{X: 1, Y: 1, Z: 1}
	// On a busy machine, the first tries may stop it before it has started.
	for wait := 20 * time.Millisecond; wait < 10*time.Second && !strings.Contains(fmt.Sprint(err), ", at "); wait *= 2 {
		testenv.Check(t, queue.Launch(kernel, device.Grid{Groups: one, GroupSize: one}, device.Pointer(flag), device.Pointer(flag), device.Raw(bytesOf[uint32](0))))
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		err = queue.WaitOrAbort(ctx)
		cancel()
	}
	expectError(t, err, "stopped before it had finished, at "+marked(t, "faults.cl", "forever")+":")
}

func TestFileNamesAreOnlyText(t *testing.T) {
	for _, c := range []struct {
		name   string
		quoted bool
	}{
		{"a \"b\" \\ %s ??/ é.cl", false},
		{"x\"\n.error \"read\"\n#error read\n\xff\x1b[2J", true},
		{"../a//k.cl", false},
	} {
		src, err := spirv.Parse(testenv.Fixture(t, "lines/merged.O2.spv"))
		testenv.Check(t, err)
		e := src.Edit()
		id := e.String(c.name)
		for in := range e.All {
			if in.Op == spirv.OpLine {
				in.Args[0] = uint32(id)
			}
		}
		if c.quoted {
			c.name = strconv.Quote(c.name)
		}
		want := strings.Replace(marked(t, "merged.cl", "6"), "merged.cl", c.name, 1)
		for _, m := range []mode{scalar, plain, checked} {
			_, err := runner.Once(m.build(t, e.Bytes()), withBadPointer(6))
			if strings.Count(fmt.Sprint(err), " at "+want) != 1 {
				t.Errorf("%s: want a fault at %s; got: %v", m, want, err)
			}
		}
	}
}

func TestChecksNamePrivateVariables(t *testing.T) {
	for _, level := range []string{"O0", "O2"} {
		_, err := runner.Once(checked.build(t, testenv.Fixture(t, "lines/faults."+level+".spv")), faulty("private_end"))
		expectError(t, err, `0 bytes past the end of the private variable "weights" of 16 bytes`, " at "+marked(t, "faults.cl", "private_end")+"\n")
	}
}
