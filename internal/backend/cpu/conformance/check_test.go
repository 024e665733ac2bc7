package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/zeoffload/zeoffload/device"
	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/testing/runner"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
	"github.com/zeoffload/zeoffload/plugin"
)

// small launches a kernel as testdata/checks/bugs.cl says.
func small(kernel string, groups int) runner.Job {
	return row(kernel, groups, 8, runner.Arg{Buffer: make([]byte, 64)}, runner.Arg{Buffer: make([]byte, 64)}, runner.Arg{Value: bytesOf[uint32](16)}, runner.Arg{Local: 32})
}

// expectError takes patterns in which * stands for an address or a name.
func expectError(t *testing.T, err error, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `\S*`)).MatchString(fmt.Sprint(err)) {
			t.Errorf("the error lacks %q:\n%v", pattern, err)
		}
	}
}

func TestChecksSayWhatWhoAndWhere(t *testing.T) {
	source := strings.Split(string(testenv.Fixture(t, "checks/bugs.cl")), "\n")
	for _, level := range []string{"O0", "O2"} {
		p := checked.build(t, testenv.Fixture(t, "checks/bugs."+level+".spv"))
		for _, c := range []struct {
			kernel string
			groups int // one where each group has the fault
			mark   string
			want   []string
		}{
			{"buffer_end", 2, "", []string{"out of bounds: write of 4 bytes at 0x", "work-item (15,0,0), local id (7,0,0) in group (1,0,0)", "0 bytes past the end of the device buffer of 64 bytes"}},
			{"buffer_start", 2, "", []string{"out of bounds: read of 4", "work-item (0,0,0)", "4 bytes before the device buffer of 64"}},
			{"other_buffer", 1, "", []string{"out of bounds: read of 4"}},
			{"global_end", 2, "", []string{"out of bounds: write", "work-item (15,0,0)", `0 bytes past the end of the variable "table" of 64`}},
			{"global_by_pointer", 2, "set", []string{"out of bounds: write", "work-item (15,0,0)", `0 bytes past the end of the variable "table"`}},
			{"local_end", 1, "", []string{"out of bounds: write", "work-item (7,0,0)", `0 bytes past the end of the local variable "*own" of 32`}},
			{"local_argument", 1, "", []string{"out of bounds: write", "work-item (7,0,0)", "0 bytes past the end of the local memory of argument 3 of 32"}},
			{"private_end", 2, "", []string{"out of bounds: read", "work-item (15,0,0)", "0 bytes past the end of the private variable \"own\" of 64"}},
			{"private_by_pointer", 2, "set", []string{"out of bounds: write", "work-item (15,0,0)", "0 bytes past the end of the private variable \"own\" of 60"}},
			{"after_return", 1, "", []string{"read of 4", "in no private variable of a function that is running"}},
			{"constant_write", 1, "set", []string{"write to a constant", `4 bytes into the constant "primes" of 16`}},
			{"misaligned", 1, "", []string{"misaligned access: read", "not a multiple of 16", "4 bytes into the device buffer"}},
			{"by_zero", 2, "", []string{"integer division by zero", "work-item (11,0,0)"}},
			{"some_wait", 1, "", []string{"divergent barrier: only 5 of the group's 8", "work-item (3,0,0)"}},
			{"wait_apart", 1, "", []string{"divergent barrier", "work-item (3,0,0), local", "work-item (0,0,0) waits in"}},
			{"read_race", 1, "", []string{"race on local memory: read", "work-item (1,0,0), local", "work-item (0,0,0) wrote it"}},
			{"late_write", 1, "", []string{"race on local memory: write", "work-item (5,0,0), local", "work-item (4,0,0) read it", "20 bytes into the local memory of argument 3"}},
			{"write_race", 1, "", []string{"race on local memory: write", "work-item (0,0,0) wrote it"}},
			{"count_race", 1, "", []string{"race on local memory: write", "work-item (1,0,0), local"}},
			{"through_table", 1, "", []string{"null pointer: write of 4"}},
		} {
			t.Run(level+"/"+c.kernel, func(t *testing.T) {
				if c.mark == "" {
					c.mark = c.kernel
				}
				line := 1 + slices.IndexFunc(source, func(text string) bool { return strings.HasSuffix(text, "// in "+c.mark) })
				_, err := runner.Once(p, small(c.kernel, c.groups))
				expectError(t, err, append(c.want, `kernel "`+c.kernel+`"`, fmt.Sprintf("bugs.cl:%d", line))...)
			})
		}
	}
}

func TestChecksKnowFreedMemoryFromTheHosts(t *testing.T) {
	p, err := plugin.Open(plugin.WithCheck())
	testenv.Check(t, err)
	defer func() { testenv.Check(t, p.Close()) }()
	d, err := p.Device(plugin.CPU)
	testenv.Check(t, err)
	images, err := image.Parse(testenv.Fixture(t, "checks/bugs.O2.spv"))
	testenv.Check(t, err)
	program, err := d.Load(images[0])
	testenv.Check(t, err)
	write := func(address uint64) error {
		job := small("through_table", 1)
		job.Args[1].Buffer = bytesOf(address)
		_, err := runner.Once(runner.Loaded(d, program), job)
		return err
	}

	m, err := d.Alloc(device.SharedMemory, 100)
	testenv.Check(t, err)
	address := m.Address()
	testenv.Check(t, write(address+96))
	testenv.Check(t, m.Free())
	expectError(t, write(address+96), "use after free: write of 4", "96 bytes into the shared buffer of 100 bytes at *, which has been freed")

	host := make([]uint32, 1<<16)
	expectError(t, write(uint64(uintptr(unsafe.Pointer(&host[0])))), "not device memory: write of 4", "host pointer")
	runtime.KeepAlive(host)
	if host[0] != 0 {
		t.Error("the host's memory was written")
	}
}

func TestChecksFollowTheHeapAndTheConstructors(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	testenv.Check(t, err)
	defer log.Close()
	defer func(saved *os.File) { os.Stderr = saved }(os.Stderr)
	os.Stderr = log
	p := checked.build(t, testenv.Fixture(t, "checks/runtime.spv"))
	warnings, err := os.ReadFile(log.Name())
	testenv.Check(t, err)
	if text := string(warnings); strings.Count(text, "warning") != 1 ||
		!regexp.MustCompile(`constructor "too_early\(\)" reads the variable "limit" .* before constructor "set_limit\(\)"`).MatchString(text) {
		t.Errorf("want one warning, about limit; got:\n%s", text)
	}
	for kernel, want := range map[string][]string{
		"heap_end":         {"out of bounds: write", "work-item (15,0,0)", "0 bytes past the end of the heap block of 64"},
		"after_return":     {"read of 4", "in no private variable of a function that is running"},
		"heap_freed":       {"use after free: read", "0 bytes into the heap block of 64"},
		"heap_freed_twice": {"second free of the heap block of 64"},
	} {
		_, err := runner.Once(p, small(kernel, 2))
		expectError(t, err, want...)
	}
}
