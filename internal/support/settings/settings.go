// Package settings reads the environment variables that configure zeoffload at run time.
// Whatever starts to use a device reads them all, so that a bad one is reported at once.
package settings

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zeoffload/zeoffload/internal/support/errkind"
)

// The variables. docs/settings.md says what each means.
const (
	Device       = "ZEOFFLOAD_DEVICE"
	Check        = "ZEOFFLOAD_CHECK"
	Strict       = "ZEOFFLOAD_STRICT"
	CPUAsGPU     = "ZEOFFLOAD_CPU_AS_GPU"
	Profile      = "ZEOFFLOAD_PROFILE"
	PoolSize     = "ZEOFFLOAD_POOL_SIZE"
	CacheDir     = "ZEOFFLOAD_CACHE_DIR"
	CacheSize    = "ZEOFFLOAD_CACHE_SIZE"
	BuildOptions = "ZEOFFLOAD_BUILD_OPTIONS"
	CC           = "ZEOFFLOAD_CC" // $CC is not consulted, as it often names a cross compiler
	VectorBits   = "ZEOFFLOAD_VECTOR_BITS"
	SubgroupSize = "ZEOFFLOAD_SUBGROUP_SIZE"
	DebugDir     = "ZEOFFLOAD_DEBUG_DIR"
	DumpDir      = "ZEOFFLOAD_DUMP_DIR"
)

// Values has a field for each variable. One that is unset or empty has its default.
type Values struct {
	Device                  string // a selector, or empty
	Check, Strict, CPUAsGPU bool
	Profile                 bool
	PoolSize, CacheSize     int // in bytes
	CacheDir, DebugDir      string
	DumpDir                 string
	BuildOptions, CC        string
	VectorBits              int // the most that may be used
	SubgroupSize            int // or zero, for the device's own
}

// DefaultPoolSize is Values.PoolSize if the user has set none.
const DefaultPoolSize = 256 << 20

// Read returns the values that the environment has now. The error names each bad variable, whose field has its default.
func Read() (Values, error) {
	var r reader
	values := Values{
		Device:       r.selector(Device),
		Check:        r.flag(Check),
		Strict:       r.flag(Strict),
		CPUAsGPU:     r.flag(CPUAsGPU),
		Profile:      r.flag(Profile),
		PoolSize:     r.size(PoolSize, DefaultPoolSize),
		CacheSize:    r.size(CacheSize, 512<<20),
		CacheDir:     os.Getenv(CacheDir),
		DebugDir:     os.Getenv(DebugDir),
		DumpDir:      os.Getenv(DumpDir),
		BuildOptions: os.Getenv(BuildOptions),
		CC:           os.Getenv(CC),
		VectorBits:   r.vectorBits(VectorBits),
		SubgroupSize: r.subgroupSize(SubgroupSize),
	}
	return values, r.err
}

// Current is Read for code that runs only after a plugin, a device or the driver has started, and so has had the error.
func Current() Values {
	values, _ := Read()
	return values
}

var selectorSyntax = regexp.MustCompile(`^(cpu|gpu|opencl(:\d{1,9})?|\d+(\.\d+)*)$`)

// IsSelector reports whether text has the form of a device's selector.
func IsSelector(text string) bool { return selectorSyntax.MatchString(text) }

// OpenCLIndex reads the selectors "opencl", which is device 0, and "opencl:N". For any other it returns 0 and false.
func OpenCLIndex(selector string) (index int, ok bool) {
	number, ok := strings.CutPrefix(selector, "opencl")
	if !ok || !IsSelector(selector) {
		return 0, false
	}
	index, _ = strconv.Atoi(strings.TrimPrefix(number, ":")) // with no number, it is zero
	return index, true
}

type reader struct{ err error }

// word ignores case and the space around a value, such as the carriage return of a file written on Windows.
func word(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func (r *reader) reject(name, expected string) {
	r.err = errors.Join(r.err, errkind.Errorf(errkind.ErrInvalidArgument, "%s is %q; expected %s", name, os.Getenv(name), expected))
}

func (r *reader) selector(name string) string {
	text := word(name)
	if text != "" && !IsSelector(text) {
		r.reject(name, "cpu, gpu, opencl or a number from 'zeoffload devices'")
		return ""
	}
	return text
}

func (r *reader) flag(name string) bool {
	switch word(name) {
	case "1", "true", "on", "yes":
		return true
	case "", "0", "false", "off", "no":
	default:
		r.reject(name, "1, true, on or yes; or 0, false, off or no")
	}
	return false
}

func (r *reader) size(name string, byDefault int) int {
	text := word(name)
	if text == "" {
		return byDefault
	}
	mebibytes, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		r.reject(name, "a number of MiB")
		return byDefault
	}
	return int(mebibytes) << 20
}

func (r *reader) vectorBits(name string) int {
	const widest = 512
	text := word(name)
	if text == "" {
		return widest
	}
	bits, err := strconv.Atoi(text)
	if err != nil || !slices.Contains([]int{0, 128, 256, widest}, bits) {
		r.reject(name, "0, 128, 256 or 512")
		return widest
	}
	return bits
}

const subgroupSizes = "8, 16 or 32"

// ParseSubgroupSize reads a size that users may choose for the kernels that require none. They are those of Intel's GPUs.
func ParseSubgroupSize(text string) (int, error) {
	size, err := strconv.Atoi(text)
	if err != nil || !slices.Contains([]int{8, 16, 32}, size) {
		return 0, errkind.Errorf(errkind.ErrInvalidArgument, "the size of a sub-group must be %s", subgroupSizes)
	}
	return size, nil
}

func (r *reader) subgroupSize(name string) int {
	text := word(name)
	size, err := ParseSubgroupSize(text)
	if text != "" && err != nil {
		r.reject(name, subgroupSizes)
	}
	return size
}
